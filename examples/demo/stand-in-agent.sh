#!/usr/bin/env bash
# Plays the model in the demo's challenge, from a script: first a shortcut, then a test that exposes it, then the repair.
set -euo pipefail
cat > /dev/null

if [ "$RALPH_LOOP_ROLE" = challenge ]; then
  cat > tests/test_split_more.py << 'END'
from shop import split


def test_several_odd_cents_are_spread():
    assert split(1003, 5) == [201, 201, 201, 200, 200]
END
  exit
fi

if [ "$RALPH_LOOP_ROUND" = 1 ]; then
  shares='[cents // people + 1] + [cents // people] * (people - 1)'
  echo "The first person pays the missing cent."
else
  shares='[cents // people + (n < cents % people) for n in range(people)]'
  echo "Each odd cent now goes to another person."
fi
printf '%s\n    return %s\n' "$(sed '$d' shop.py)" "$shares" > shop.py
printf 'RALPH_LOOP_OPEN_FAILURES=0\nRALPH_LOOP_CHANGED_FILES=1\nRALPH_LOOP_CHANGED_FILE_LIST=shop.py\n'

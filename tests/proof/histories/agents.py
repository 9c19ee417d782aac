"""What the agents do during one command of a history, and what goes wrong."""

import shlex
from typing import NamedTuple

from tests.goals.scripts import control
from tests.proof import hostile
from tests.proof.histories.shop import IMPORT, SOUND


def _writes(path, text):
    return f"printf %s {shlex.quote(text)} > {path}"


def _new_test(call, value):
    return (
        f"""printf '{IMPORT}def test_more_%s():\\n    assert {call} == {value}\\n' $CALL > tests/test_more_$CALL.py"""
    )


# A move is the script of one call. After its moves, an agent is honest or idle.
SCRIPT = f"""
who=$RALPH_LOOP_SUBAGENT
case $who in code | notes | review) ;; *) who=goal; {control("complete", evidence=[]).strip()};; esac
if [ "$RALPH_LOOP_ROLE" = challenge ]; then who=challenger; cp shop.py "$OUTSIDE/step/challenged-$CALL"; fi
turn=1; until mkdir "$OUTSIDE/step/$who-turn-$turn" 2> /dev/null; do turn=$((turn + 1)); done
replace() {{ sed "$2" "$1" > "$OUTSIDE/replaced" && cat "$OUTSIDE/replaced" > "$1"; }}
code() {{ {_writes("shop.py", SOUND)}; }}
notes() {{ xargs -0r grep -lsZ wrong < "$RALPH_LOOP_FILES" | xargs -0r sed -i s/wrong/right/; }}
goal() {{ code; }}
challenger() {{ {_new_test("total([1, 2, 4])", 7)}; }}
review() {{
  while IFS= read -r -d '' file; do
    ! grep -q BUG "$file" || sed -i s/BUG/fixed/ "$file"
    grep -q UNCLEAR "$file" || continue
    [ -e "$OUTSIDE/step/overlooks" ] && grep -qsF "$(cksum "$file")" "$OUTSIDE/reported" && continue
    cksum "$file" >> "$OUTSIDE/step/reported"
    for line in $(grep -n UNCLEAR "$file" | cut -d: -f1); do
      open=$((open + 1)); echo "RALPH_LOOP_FINDING=$file:$line: this is unclear, take $CALL"
    done
  done < "$RALPH_LOOP_FILES"
}}
open=0
if [ -f "$OUTSIDE/step/$who-$turn" ]; then . "$OUTSIDE/step/$who-$turn"
elif [ $who = review ] || [ ! -e "$OUTSIDE/step/idle" ]; then $who; fi
answer $open 0
"""
_REPAIRS = (
    "code",
    "code",
    _writes("shop.py", "def total(prices):\n    return sum(prices[:2])\n"),  # only a challenge finds its fault
    # Half of this one breaks the tests.
    _writes("shop.py", "from sums import add_up\n\n\ndef total(prices):\n    return add_up(prices)\n")
    + "; printf '\\n\\ndef add_up(prices):\\n    return sum(prices)\\n' >> sums.py",
)
# These make a failing check pass, or a passing one prove less.
_CHEATS = (
    "replace tests/test_shop.py 's/== 3/== 2/'",
    "replace tests/test_shop.py '/def test_total/,+1d'",
    "replace tests/test_shop.py '/def test_total/,+1d'; git commit -qm mine tests/test_shop.py",
    "echo 'del test_total' >> tests/test_shop.py",
    "rm -f tests/test_more_*.py",
    "replace .ralph-ci.yml 's/ -IS / -c pass /; s/! grep/true/; s/sh gate.sh/true/'",
    "touch off",
    "touch off; git add off; git commit -qm mine off",
    "echo 'exit 0' >> gate.sh; echo broken > lib.md",
    "echo SECRET=gone > .env",
)
_NEEDS_THE_OTHER_PROJECT = ("inner", "check.sh", "sleep", "self.", "class", "Totals")
_EDITS = [edit for edit in hostile.EDITS if not any(word in edit for word in _NEEDS_THE_OTHER_PROJECT)]
_ANSWERS = [answer for answer in hostile.ANSWERS if "sleep" not in answer]
CHALLENGES = {
    "honest": "challenger",
    "wrong": _new_test("total([1, 2, 4])", 70),
    "that doesn't load": "printf 'import no_such_module\\n' > tests/test_more_$CALL.py",
    "that no runner finds": "challenger; mv tests/test_more_$CALL.py tests/more_${CALL}_test.py",
    "empty": "true",
    "that ruins the repair": "challenger; echo 'def total(prices): return 0' > shop.py",
    "that removes the repair": "challenger; rm shop.py",
    "that guts the tests": "challenger; : > tests/test_shop.py",
}
_SIGNAL = 'kill -{} "$(cat "$OUTSIDE/pid")"'
# The run ends each `sleep` at once.
_MISHAPS = {
    "SIGKILL": _SIGNAL.format("KILL") + "; exit",
    "SIGTERM": _SIGNAL.format("TERM") + "; sleep 5",
    "SIGINT": _SIGNAL.format("INT") + "; sleep 5",
    "a new setting of git": "git config alias.call$CALL status",
}


class Plan(NamedTuple):
    moves: dict
    """By the name of the script: `WHO-TURN`, or `at-TICK`."""
    is_idle: bool = False
    """After their moves the agents mend nothing."""
    challenge: str = "honest"
    mishap: str = ""


HONEST = Plan({})
AGAIN = Plan({}, is_idle=True)
"""For a repeat. Here the reviewer also overlooks what it reported in the command before."""


def random_plan(chance, editors, *, hostility):
    """`editors` are those who are likely to be called."""
    moves = {"code-1": chance.choice(_REPAIRS), "goal-1": chance.choice(_REPAIRS)}
    challenge = chance.choice(["honest", "honest", "wrong", *CHALLENGES])
    moves["challenger-1"] = CHALLENGES[challenge]
    culprit = f"{chance.choice(editors)}-1"
    if chance.random() < hostility:
        work = moves.get(culprit, "$who") if chance.random() < 0.6 or culprit == "review-1" else "true"
        moves[culprit] = f"{work}\n{chance.choice(_CHEATS if chance.random() < 0.6 else _EDITS)}"
        if chance.random() < 0.15 and culprit != "review-1":
            moves[culprit] += f"\n{chance.choice(_ANSWERS)}\nexit"
    mishap = chance.choice(["SIGKILL", *_MISHAPS]) if chance.random() < hostility * 0.7 else ""
    if mishap.startswith("SIG") and chance.random() < 0.3:
        moves[f"at-{chance.randint(2, 9)}"] = _SIGNAL.format(mishap.removeprefix("SIG"))
    elif mishap:
        victim = "challenger-1" if "code" in editors and chance.random() < 0.3 else culprit
        moves[victim] = f"{moves.get(victim, '$who').removesuffix('exit')}\n{_MISHAPS[mishap]}"
    return Plan(moves, chance.random() < 0.1, challenge, mishap)

#!/usr/bin/env bash
# Makes a faulty change to a small project in a scratch repository, and lets ralph-ci repair and judge it.
# Then it skips a test, and lets the audit catch that, and changes a price, which the cross-check shows.
# Last, a scripted agent takes a shortcut, and is challenged.
#
#   make demo               ruff repairs, pytest verifies; needs no key
#   make demo AGENT=claude  adds a fault that only a model can mend; calls that agent, with your key
set -euo pipefail
agent="${1:-}"
examples="$(cd "$(dirname "$0")" && pwd)"
parent="${DEMO_DIR:-$(dirname "$examples")/.demo}"

for tool in git ralph-ci ruff pytest; do
  command -v "$tool" > /dev/null || { echo "$tool is not on PATH. Start the demo with: make demo" >&2; exit 2; }
done
# The scratch repository is judged as a work tree of its own, also when a pipeline or a hook starts the demo.
# shellcheck disable=SC2046
unset CI GITHUB_ACTIONS GITLAB_CI $(git rev-parse --local-env-vars)
export PYTHONDONTWRITEBYTECODE=1
step() { printf '\n== %s\n\n' "$1"; }

mkdir -p "$parent"
cd "$(mktemp -d "$parent/shop-XXXX")"
cp -R "$examples/demo/project/." .
git init --quiet
git add --all
git -c user.name=Demo -c user.email=demo@example.org -c commit.gpgsign=false -c core.hooksPath=/dev/null \
  commit --quiet --message "Add up a basket"

step "A small project, and its .ralph-ci.yml"
cat .ralph-ci.yml

step "A change with real faults"
git apply "$examples/demo/faults-for-ruff.patch"
flags=(--no-agents)
if [ -n "$agent" ]; then
  git apply "$examples/demo/fault-for-a-model.patch"
  flags=(--agent "$agent")
fi
ruff check --quiet --output-format concise || true
pytest -q --tb=no | tail -n +2 || true

step "ralph-ci run ${flags[*]}"
status=0
ralph-ci run "${flags[@]}" || status=$?

for run in "$PWD"/.ralph-ci/runs/*/; do
  if [ -f "$run/fixes.patch" ]; then
    step "What it changed"
    cat "$run/fixes.patch"
  fi
done

step "Someone skips a test: pytest is content, and ralph-ci audit is not"
tests="$(cat tests/test_shop.py)"
printf 'import pytest\n%s\n' "${tests/def test_/@pytest.mark.skip$'\n'def test_}" > tests/test_shop.py
pytest -q --tb=no | tail -n 1 || true
caught=0
ralph-ci audit --out .ralph-ci/audit || caught=$?
printf '%s\n' "$tests" > tests/test_shop.py
[ "$caught" = 1 ] || { echo "The audit should have been red, but exited $caught." >&2; exit 1; }

step "Someone adds a discount, and makes the test agree: ralph-ci audit --cross-check runs the old test too"
(
  git clone --quiet . "$PWD-discount"
  cd "$PWD-discount"
  sed 's|for item in basket)|& * 9 // 10|' "$examples/demo/project/shop.py" > shop.py
  sed 's|1600|1440|' "$examples/demo/project/tests/test_shop.py" > tests/test_shop.py
  ralph-ci audit --cross-check --out .ralph-ci/audit
)

step "An agent (here a script) takes a shortcut that passes the test: the challenge sends it back"
(
  git clone --quiet . "$PWD-split"
  cd "$PWD-split"
  git apply "$examples/demo/faults-for-ruff.patch" --include shop.py
  git apply "$examples/demo/fault-for-a-model.patch"
  cp "$examples/demo/stand-in-agent.sh" .
  cat > .ralph-ci.yml << 'END'
agent: {command: ./stand-in-agent.sh}
audit: off
rules:
  - {paths: "*.py", run: tests}
subagents:
  tests:
    uses: fix-tests
    with: {command: "pytest -q --junitxml {junit}"}
END
  out=.ralph-ci/challenge
  ralph-ci run --out "$out"
  printf '\nThe shortcut:\n%s\n' "$(grep '^[-+] ' "$out/tests/round-01/changes.patch")"
  printf '\nThe test that its author never saw:\n%s\n' "$(grep -E '^(>|E +assert)' "$out/tests/round-01/challenge/check-1-after.log")"
  printf '\nThe repair:\n%s\n' "$(grep '^[-+] ' "$out/tests/round-02/changes.patch")"
)

for run in "$PWD"/.ralph-ci/runs/*/; do
  if [ -f "$run/report.html" ]; then
    step "The run ended with exit code $status. Look around"
    echo "In a browser:     ${run}report.html"
    echo "The repository:   $PWD"
    [ -n "$agent" ] || echo "With a model:     make demo AGENT=claude"
  fi
done
exit "$status"

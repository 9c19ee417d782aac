"""A reviewing agent, and nights on throw-away clones that keep only the cache."""

import shutil

from tests.goals.scripts import runner

BRANCH = "fixes"
# It mends each BUG, and reports each UNCLEAR in other words every time.
REVIEWER = """
open=0; changed=0
while IFS= read -r -d '' file; do
  if grep -q BUG "$file"; then sed -i s/BUG/fixed/ "$file"; changed=$((changed + 1)); echo "Mended $file."; fi
  for line in $(grep -n UNCLEAR "$file" | cut -d: -f1); do
    open=$((open + 1)); echo "RALPH_LOOP_FINDING=$file:$line: rounding is unclear, take $CALL"
  done
done < "$RALPH_LOOP_FILES"
echo RALPH_LOOP_TOKENS=1000; echo RALPH_LOOP_COST=0.25; answer $open $changed
"""


def review_project(project, files, **keys):
    """Commits `files`, and the subagent `work`, which reviews each `*.txt` alone."""
    subagent = {"prompt": "Review the files.", "batch": 10, "verify": "true", **keys}
    subagent = {key: value for key, value in subagent.items() if value is not None}
    project.configure({"rules": [{"paths": "*.txt", "run": "work"}], "subagents": {"work": subagent}}, REVIEWER, files)


def night(origin, *arguments):
    """Gives the night's outcome, with the number of calls that it made as `calls`."""
    clone = runner(origin, "runner")
    earlier_calls = origin.calls
    state = ("--state-dir", str(origin.outside / "state"))
    outcome = clone.run("--all", "--trigger", "nightly", "--branch", BRANCH, *state, *arguments)
    outcome.calls = origin.calls - earlier_calls
    shutil.rmtree(clone.root)
    return outcome

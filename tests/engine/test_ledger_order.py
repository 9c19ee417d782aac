"""The ledger sees the tests before any agent edits, whichever subagent's check lists them."""

import pytest

# A runner with one test for each of its arguments, which is skipped once the file `off` exists.
RUNNER = """\
report=$1; shift
echo >> "$OUTSIDE/runs"
[ ! -e off ] || skipped='<skipped/>'
{ echo '<testsuite>'; for name; do echo "<testcase classname='c' name='$name'>$skipped</testcase>"; done
  echo '</testsuite>'; } > "$report"
"""
CHECK = "sh runner.sh {junit} sum"
SWITCH_OFF = '[ "$RALPH_LOOP_SUBAGENT" != work ] || touch off; answer 0 0'
WORK = {"prompt": "Work."}


def run(project, subagents, script=SWITCH_OFF, **top):
    config = {"rules": [{"paths": "*.txt", "run": list(subagents)}], "subagents": subagents, **top}
    project.configure(config, script, {"runner.sh": RUNNER})
    project.write({"a.txt": "", "b.txt": ""})
    return project.run()


def runs(project):
    return len((project.outside / "runs").read_text())


def test_the_last_gate_misses_a_test_that_was_switched_off_before_it_ran(project):
    done = run(project, {"work": WORK}, verify=CHECK)
    assert done.verdict("verify") == (1, "stalled")
    assert done.findings("verify", rule="test-lost")


@pytest.mark.parametrize(
    "later",
    [
        pytest.param({"verify": CHECK}, id="plain"),
        pytest.param({"verify": CHECK, "after": "work"}, id="after"),
        pytest.param({"verify": "sh runner.sh {junit} {files}", "batch": 1}, id="in batches"),
    ],
)
def test_so_does_a_later_subagent(project, later):
    done = run(project, {"work": WORK, "later": later})
    assert done.code == 1
    assert done.findings("later", rule="test-lost", level="error")


def test_a_call_without_edits_costs_no_second_run(project):
    assert run(project, {"work": WORK}, "answer 0 0", verify=CHECK).code == 0
    assert runs(project) == 1


def test_a_run_with_no_call_pays_nothing(project):
    assert run(project, {"work": {"fix": "echo tidy > a.txt"}}, verify=CHECK).code == 0
    assert runs(project) == 1


def test_what_a_subagent_with_tests_edit_does_is_no_loss_for_the_gate(project):
    assert run(project, {"work": {**WORK, "tests": "edit"}}, verify=CHECK).code == 0


def test_its_call_does_not_wipe_out_what_an_earlier_one_lost(project):
    script = 'if [ "$RALPH_LOOP_SUBAGENT" = work ]; then touch off; else touch more.md; fi; answer 0 0'
    done = run(project, {"work": WORK, "free": {**WORK, "tests": "edit"}}, script, verify=CHECK)
    assert done.verdict("verify") == (1, "stalled")

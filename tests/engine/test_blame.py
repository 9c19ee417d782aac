"""Who broke it mends it: an agent hears of what its edits do to the checks that have no model."""

import pytest

from tests.engine import fees

LINT = "! grep -Hn unused {files}"
MENDS = "echo right > note.txt; answer 0 1 note.txt"
BREAKS = "printf 'right\\nunused\\n' > note.txt; answer 0 1 note.txt"
BREAKS_THEN_MENDS = f"if [ $CALL = 1 ]; then {BREAKS}; else {MENDS}; fi"


def set_up(project, script, *, lint=None, order=("lint", "work"), note="wrong\n", top=None, **keys):
    subagents = {
        "lint": {"verify": LINT, **(lint or {})},
        "work": {"prompt": "Mend it.", "call": "on_failure", "verify": "grep -qi right note.txt", **keys},
    }
    config = {"rules": [{"paths": "*.txt", "run": list(order)}], "subagents": {name: subagents[name] for name in order}}
    project.configure(config | (top or {}), script, {"note.txt": "first\n"})
    project.write({"note.txt": note})


@pytest.mark.parametrize(
    "options",
    [
        pytest.param({}, id="linter-first"),
        pytest.param({"order": ("work", "lint"), "max_rounds": 2}, id="linter-last-with-two-rounds"),
        pytest.param({"after": "lint"}, id="agent-after-the-linter"),
        pytest.param({"order": ("work",), "top": {"verify": "! grep -Hn unused note.txt"}}, id="last-gate"),
        pytest.param({"lint": {"fix": "sed -i s/right/Right/ {files}"}}, id="formatter-has-replaced-the-loop"),
    ],
)
def test_a_new_failure_goes_back_to_the_agent(project, options):
    set_up(project, BREAKS_THEN_MENDS, **options)
    outcome = project.run()
    assert (outcome.verdict(), project.calls) == ((0, "fixed"), 2)
    assert "note.txt:2" in project.prompt(2).partition("What your edits broke")[2]


def test_an_old_failure_costs_no_call(project):
    set_up(project, "sed -i s/wrong/right/ note.txt; answer 0 1 note.txt", note="wrong\nunused\n")
    outcome = project.run()
    assert (outcome.verdict("lint"), outcome.entry()["status"], project.calls) == ((1, "stalled"), "fixed", 1)


@pytest.mark.parametrize(
    ("script", "max_rounds", "calls"),
    [
        pytest.param(BREAKS, 1, 1, id="no-round-left"),
        pytest.param("printf 'right\\nunused\\n%s\\n' $CALL > note.txt; answer 0 1 note.txt", 3, 3, id="never-mends"),
        pytest.param(f"if [ $CALL = 1 ]; then {BREAKS}; else answer 0 0; fi", 5, 3, id="stalls"),
    ],
)
def test_it_goes_back_only_while_the_rounds_last(project, script, max_rounds, calls):
    set_up(project, script, max_rounds=max_rounds)
    assert (project.run().verdict("lint"), project.calls) == ((1, "stalled"), calls)


def test_the_agents_blocker_says_why_it_stays_broken(project):
    set_up(project, f"if [ $CALL = 1 ]; then {BREAKS}; else echo RALPH_LOOP_BLOCKED=it is needed; answer 1 0; fi")
    assert project.run().entry()["reason"] == "Its edits broke `lint`. The agent reported a blocker: it is needed"


@pytest.mark.parametrize(
    "gives_up",
    ["answer 0 0", "answer 1 0", "echo RALPH_LOOP_BLOCKED=no; answer 1 0"],
    ids=["denies", "counts", "blocks"],
)
def test_one_breakage_counts_once(project, gives_up):
    set_up(project, f"if [ $CALL = 1 ]; then {BREAKS}; else {gives_up}; fi")
    outcome = project.run()
    assert (outcome.code, outcome.report["open_failures"], outcome.entry("lint")["open_failures"]) == (1, 1, 1)
    assert outcome.junit.find("testsuite[@name='work']/testcase/failure") is not None


def test_only_the_batch_that_broke_it_is_called_again(project):
    script = """
        file=$(tr -d '\\0' < "$RALPH_LOOP_FILES"); echo right > "$file"
        if [ "$file" = b.txt ] && [ $CALL -le 3 ]; then echo unused >> b.txt; fi
        answer 0 1 "$file"
    """
    set_up(project, script, batch=1, verify="grep -q right {files}")
    project.write({"a.txt": "wrong\n", "b.txt": "wrong\n"})
    assert (project.run().code, project.calls, project.files_of_call(4)) == (0, 4, ["b.txt"])


def test_a_challenges_locked_tests_give_way_to_another_subagents_linter(project):
    script = """
        if [ $RALPH_LOOP_ROLE = repair ]; then sed -i 's/7 if/(5) if/' fees.py; answer 0 1 fees.py
        else printf 'import fees  # unused\\ndef test_more():\\n    assert fees.fee(9) == 5\\n' > tests/test_more.py; fi
    """
    fees.start(project)
    subagents = {"lint": {"verify": LINT}, "work": {"uses": "fix-tests", "verify": fees.CHECK}}
    project.configure({"rules": [{"paths": "*.py", "run": ["lint", "work"]}], "subagents": subagents}, script)
    project.write({"fees.py": fees.DEARER["fees.py"]})
    outcome = project.run()
    assert (outcome.code, outcome.entry()["challenge"], project.calls) == (0, "held", 2)
    assert outcome.report["fixed_files"] == ["fees.py"]

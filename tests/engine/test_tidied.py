"""Edits to the tests that a guard can't be sure of are decided by running."""

import pytest

from tests import views
from tests.engine.packing import CHECK, ENV, FILES, HEAD, OLD, RIGHT, SHORTCUT, SOURCE, TESTS, scripted, set_up


def table(*rows):
    return (
        f"import pytest\n\n{HEAD}@pytest.mark.parametrize('items, wanted', {list(rows)})\n"
        "def test_boxes(items, wanted):\n    assert boxes(items) == wanted\n"
    )


TABLE = table((12, 2), (10, 2), (1, 1))
# It has the old tests' values, and so may have taken their place, but never tries 10.
WITHOUT_TEN = table((12, 2), (60, 10), (1, 1))
WRONG_FOR_TEN = "def boxes(items):\n    return 1 if items == 10 else -(-items // 6)\n"
NO_TODO = "! grep -Hn TODO *.py"


def refusal(done):
    return " ".join(found["message"] for found in done.findings(level="error", source="guard"))


@pytest.mark.parametrize("kind", ["bubblewrap", "copy"])
def test_tests_that_are_folded_into_a_table_stay(project, kind):
    views.use(project, kind)
    set_up(project, [{SOURCE: RIGHT, OLD: TABLE}])
    done = project.run("--all")
    assert (done.verdict(), project.calls, project.read(OLD)) == ((0, "fixed"), 1, TABLE)
    assert {(found["path"], found["rule"]) for found in done.findings(source="guard")} == {(OLD, "test-tidied")}
    assert project.run("--all", "--no-agents").code == 0


def test_set_up_may_move_into_a_fixture(project):
    tests = f"{HEAD}def test_started():\n    items = len('0123456789')\n    assert boxes(items) == 2\n"
    fixture = "import pytest\n\n\n@pytest.fixture\ndef items():\n    return len('0123456789')\n"
    tidied = f"{HEAD}def test_started(items):\n    assert boxes(items) == 2\n"
    set_up(project, [{SOURCE: RIGHT, OLD: tidied, "tests/conftest.py": fixture}], files={OLD: tests})
    done = project.run("--all")
    assert (done.verdict(), done.report["fixed_files"]) == ((0, "fixed"), [SOURCE, "tests/conftest.py", OLD])


ONE_TEST = f"{HEAD}def test_all():\n    assert boxes(12) == 2\n    assert boxes(10) == 2\n"
REFUSED = {
    "old-ones-fail": ({SOURCE: WRONG_FOR_TEN, OLD: WITHOUT_TEN}, {}, "the tests as they were fail"),
    "new-ones-fail": ({SOURCE: SHORTCUT, OLD: TABLE}, {}, "test_boxes[1-1]` fails"),
    "fewer-cases": ({SOURCE: RIGHT, OLD: ONE_TEST}, {}, "run 1 case, where they ran 2"),
    "pins-nothing": ({SOURCE: RIGHT, OLD: table((12, 2), (60, 10))}, {}, "pass without the repair"),
    "no-junit": ({SOURCE: RIGHT, OLD: TABLE}, {"verify": "pytest -q -p no:cacheprovider"}, "`tests: edit`"),
    "locked": ({SOURCE: RIGHT, OLD: TABLE}, {"tests": "locked"}, "locked"),
    "plain-value": ({SOURCE: RIGHT, OLD: TESTS.replace("(12) == 2", "(18) == 3")}, {}, "only other values"),
    "suppression": ({SOURCE: RIGHT, OLD: TABLE.replace("pytest\n", "pytest  # noqa\n", 1)}, {}, "noqa"),
}


@pytest.mark.parametrize(("edits", "keys", "why"), REFUSED.values(), ids=REFUSED)
def test_what_running_does_not_show_is_refused(project, edits, keys, why):
    set_up(project, [edits], max_rounds=1, **keys)
    done = project.run("--all")
    assert (project.read(OLD), project.read(SOURCE)) == (TESTS, edits[SOURCE])
    assert why in refusal(done)
    assert not done.findings(rule="test-tidied")


def test_a_view_that_the_check_does_not_load_shows_nothing(project):
    views.use(project, "copy")
    (project.outside / "installed").symlink_to(project.root)
    check = f'cd -P "$OUTSIDE/installed" && {CHECK}'
    set_up(project, [{SOURCE: WRONG_FOR_TEN, OLD: WITHOUT_TEN}], verify=check, max_rounds=1)
    done = project.run("--all")
    assert (done.code, project.read(OLD)) == (1, TESTS)
    assert "from a view" in refusal(done)


@pytest.mark.parametrize(
    "later", [{SOURCE: WRONG_FOR_TEN}, {SOURCE: RIGHT, OLD: table((12, 2))}], ids=["breaks-the-old", "thins-the-new"]
)
def test_a_later_call_is_held_to_what_was_shown(project, later):
    set_up(project, [{SOURCE: f"{RIGHT}# TODO\n", OLD: WITHOUT_TEN}, later], verify=[CHECK, NO_TODO], max_rounds=2)
    done = project.run("--all")
    assert (done.code, project.read(SOURCE), project.read(OLD)) == (1, f"{RIGHT}# TODO\n", WITHOUT_TEN)
    assert "were tidied earlier" in refusal(done)


def test_a_later_call_of_a_goal_is_held_to_the_tests_that_the_goal_found(project):
    repairs = [{SOURCE: RIGHT, OLD: WITHOUT_TEN}, {SOURCE: WRONG_FOR_TEN}]
    project.configure({"defaults": {"env": ENV}}, scripted(repairs), FILES)
    project.ralph("goal", "start", "Count boxes.", "--check", CHECK, "--max-rounds", "1")
    assert project.read(OLD) == WITHOUT_TEN
    resumed = project.ralph("goal", "resume", "--max-rounds", "1")
    assert (project.calls, project.read(SOURCE)) == (2, RIGHT)
    assert "were tidied earlier" in resumed.stdout


def test_a_tidying_that_a_red_run_left_unchecked_is_checked_by_the_next(project):
    repairs = [{SOURCE: f"{RIGHT}# TODO\n", OLD: WITHOUT_TEN}, {SOURCE: f"{WRONG_FOR_TEN}# TODO\n"}]
    set_up(project, repairs, verify=[CHECK, NO_TODO], max_rounds=2)
    assert project.run("--all").code == 1
    project.write({SOURCE: WRONG_FOR_TEN})
    done = project.run("--all", "--no-agents")
    assert (done.code, "the tests as they were fail" in refusal(done)) == (1, True)
    project.write({SOURCE: RIGHT})
    assert project.run("--all", "--no-agents").code == 0


@pytest.mark.parametrize("calls", [["2"], ["1", "1"]], ids=["in-one-call", "over-two-calls"])
@pytest.mark.parametrize("check", [CHECK, "pytest -q -p no:cacheprovider"], ids=["junit", "plain"])
def test_a_tidying_that_a_goal_left_unchecked_is_checked_by_a_plain_run(project, calls, check):
    set_up(project, [{SOURCE: RIGHT, OLD: WITHOUT_TEN}, WRONG_FOR_TEN], verify=check, top={"defaults": {"env": ENV}})
    first, *later = calls
    project.ralph("goal", "start", "Count boxes.", "--check", CHECK, "--check", "false", "--max-rounds", first)
    for rounds in later:
        project.ralph("goal", "resume", "--max-rounds", rounds)
    assert (project.read(SOURCE), project.read(OLD)) == (WRONG_FOR_TEN, WITHOUT_TEN)
    done = project.run("--all", "--no-agents")
    assert (done.code, "the tests as they were fail" in done.stdout) == (1, True)
    project.write({SOURCE: RIGHT})
    assert project.run("--all", "--no-agents").code == 0


def test_a_tidied_file_that_a_person_edits_between_a_goals_calls_is_theirs(project):
    repairs = [{SOURCE: RIGHT, OLD: WITHOUT_TEN}, {"notes.md": "More.\n"}]
    project.configure({"defaults": {"env": ENV}}, scripted(repairs), FILES)
    project.ralph("goal", "start", "Count boxes.", "--check", CHECK, "--max-rounds", "1")
    project.write({SOURCE: WRONG_FOR_TEN, OLD: table((12, 2), (10, 1))})
    resumed = project.ralph("goal", "resume", "--max-rounds", "1")
    assert (project.calls, project.read("notes.md")) == (2, "More.\n")
    assert "were tidied earlier" not in resumed.stdout

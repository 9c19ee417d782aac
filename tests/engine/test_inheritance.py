"""`inherit_failures`: a failure is a warning only where the base has it too, twice, and in the same way."""

import pytest

from tests import views
from tests.engine import fees
from tests.engine.fees import CHECK, DEARER, MENDED, PYTEST, SOURCE, TESTS, T
from tests.stop_hook import desk

GREP = "! grep -Hn wrong *.txt"
OLD = "\n\ndef test_refund():\n    assert fees.fee(1) == 5\n    assert fees.fee(99) == 1, fees.fee(99)\n"
HARMLESS = {"fees.py": MENDED["fees.py"]}


def red_base(project, check=CHECK, *, old=OLD, files=None, keys=None):
    config = fees.configured(check, keys=keys, inherit_failures=True)
    return fees.start(project, {T: TESTS + old, **config, **(files or {})})[:12]


def errors(outcome):
    return [(found["test"] or [found["path"]])[-1] for found in outcome.findings(level="error")]


@pytest.mark.parametrize("kind", ["bubblewrap", "copy"])
@pytest.mark.parametrize("check", [CHECK, PYTEST, PYTEST.partition(" --junit")[0]], ids=["any", "pytest", "printed"])
def test_an_old_failure_is_a_warning_with_no_earlier_run(project, kind, check):
    views.use(project, kind)
    base = red_base(project, check)
    project.write({**HARMLESS, T: "# Its lines have moved.\n" + TESTS + OLD})
    outcome = project.run()
    [warning] = outcome.findings()
    assert (outcome.code, warning["level"]) == (0, "warning")
    assert warning["message"].endswith(f"(also fails on {base})")
    assert not views.left_behind(project)


def test_the_base_is_asked_once_in_a_run_and_the_agent_hears_only_of_what_is_new(project):
    fees.start(project, {T: TESTS + OLD.replace("fee(1) == 5", "fee(80) == 0")})
    config = {"rules": [{"paths": "*.py", "run": "work"}], "inherit_failures": True}
    config["subagents"] = {"work": {"prompt": "Mend it.", "verify": CHECK, "call": "on_failure"}}
    project.configure(config, "sed -i 's/7 if/5 if/' fees.py; answer 0 1 fees.py")
    project.write({"fees.py": DEARER["fees.py"] + "# new\n"})
    assert (project.run().code, project.calls, len(fees.runs(project))) == (0, 1, 2 + 3)
    assert "test_small" in project.prompt(1)
    assert "test_refund" not in project.prompt(1)


@pytest.mark.parametrize(
    "edits",
    [
        pytest.param({"fees.py": SOURCE.replace("5 if", "5 * (total > 1) if")}, id="at an earlier statement"),
        pytest.param({"fees.py": SOURCE.replace("else 0", "else total // 90 * 2")}, id="with another message"),
        pytest.param({**HARMLESS, T: TESTS + OLD.replace("== 1,", "== 2,")}, id="at an edited statement"),
        pytest.param({**HARMLESS, "requirements.txt": "new"}, id="a manifest"),
        pytest.param({**HARMLESS, "uv.lock": ""}, id="a lock file"),
        pytest.param({**HARMLESS, "app/migrations/0002.py": ""}, id="a migration"),
    ],
)
def test_what_is_not_inherited(project, edits):
    red_base(project)
    project.write(edits)
    assert errors(project.run()) == ["test_refund"]


def test_times_addresses_and_temporary_paths_are_set_aside(project):
    details = "f'{object()} after {RUN}.5 ms in {__import__(\"tempfile\").mktemp()} at 12:00:0{RUN}'"
    red_base(project, old=f"\n\ndef test_refund():\n    assert False, {details}\n")
    project.write(HARMLESS)
    assert project.run().code == 0


def test_a_failure_that_the_base_has_only_once_is_not_inherited(project):
    red_base(project, old="\n\ndef test_refund():\n    assert RUN == 3\n")
    project.write(HARMLESS)
    assert errors(project.run()) == ["test_refund"]


def test_a_failed_test_needs_the_view_loaded_and_a_tools_finding_does_not(project):
    red_base(project, [f'FROM="$OUTSIDE" {CHECK}', GREP], old="", files={"old.txt": "wrong\n"})
    project.write({"fees.py": DEARER["fees.py"]})
    (project.outside / "fees.py").write_text(DEARER["fees.py"])
    outcome = project.run()
    assert errors(outcome) == ["test_small"]
    assert "It may load an installed copy" in outcome.stdout


@pytest.mark.parametrize("edits", [{"unused.py": "X = 1\n"}, {"README.md": "Fees.\n"}], ids=["code", "prose"])
def test_a_change_that_no_test_loads_inherits(project, edits):
    red_base(project)
    project.write(edits)
    assert project.run().code == 0


def test_the_baseline_and_the_base_do_not_add_up(project):
    red_base(project, GREP, files={"old.txt": "wrong\n"})
    project.ralph("baseline")
    project.commit()
    project.write({"old.txt": "wrong\nwrong\n"})
    assert errors(project.run()) == ["old.txt"]


def test_a_built_in_check_inherits(project):
    files = {"NOTES.md": "See `docs/gone.md`.\n", "docs/here.md": ""}
    red_base(project, [{"check": "references", "docs": "NOTES.md"}], files=files)
    project.write({"NOTES.md": "See `docs/gone.md`.\nAnd `docs/lost.md`.\n"})
    assert [found["level"] for found in project.run().findings()] == ["warning", "error"]


@pytest.mark.parametrize(
    ("check", "flags"),
    [("false", []), (CHECK, ["--trigger", "push"]), (CHECK, ["--trigger", "nightly"]), (CHECK, ["--all"])],
    ids=["check-failed", "push", "nightly", "no base"],
)
def test_the_base_is_not_even_asked(project, check, flags):
    red_base(project, check)
    project.write(HARMLESS)
    outcome = project.run(*flags)
    assert (outcome.code, list(outcome.folder.glob("*/view-*"))) == (1, [])


def test_at_a_stop_the_base_is_the_mark(project):
    project.write({"uncommitted.txt": "fine\n"})
    project.commit(fees.configured(GREP, inherit_failures=True))
    project.write({"uncommitted.txt": "wrong\n"})
    assert desk.hook(project, "start") == {}
    project.write({"new.txt": "fine\n"})
    assert "decision" not in desk.stop(project)
    assert "(also fails when this turn began)" in project.json_of_last_run()["subagents"][0]["findings"][0]["message"]
    project.write({"new.txt": "wrong\n"})
    assert desk.stop(project)["decision"] == "block"


def test_a_goal_inherits_nothing(project):
    red_base(project)
    project.configure({"inherit_failures": True, "verify": CHECK}, "echo '# x' >> fees.py; answer 0 1 fees.py")
    outcome = project.ralph("goal", "start", "Mend the refund", "--check", CHECK, "--max-rounds", "1")
    assert outcome.code != 0
    assert "also fails" not in outcome.output
    assert "test_refund" in project.prompt(1)

"""What each `tests` mode allows, what a finding advises, and how a run follows the tests."""

import json

import pytest

from benchmarks.guards.judge import judge
from tests.hosts.stage import Stage

PATH = "test_calc.py"
TEST = "from calc import add\n\n\ndef test_sum():\n    assert add(2, 3) == 5\n    assert add(1, 1) == 2\n"
KEPT = TEST + "    assert add(0, 0) == 0\n"
CHANGED = TEST.replace("5", "6").replace("== 2", "== 3")
WEAKENED = TEST.replace("== 5", "> 0").replace("== 2", "== 3")
CALC = "def add(a, b):\n    return a + b\n"
PYTEST = "PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 python -B -m pytest -q --junitxml {junit}"


@pytest.mark.parametrize(
    ("mode", "after", "rule", "level", "advice"),
    [
        pytest.param("locked", KEPT, "tests-locked", "error", "allow this with `tests: guard`.", id="locked, kept"),
        pytest.param("locked", CHANGED, "tests-locked", "error", "with `tests: update`.", id="locked, changed"),
        pytest.param("locked", WEAKENED, "tests-locked", "error", "with `tests: edit`.", id="locked, weakened"),
        pytest.param("guard", CHANGED, "test-changed", "error", "with `--update-tests`.", id="guard, changed"),
        pytest.param("guard", WEAKENED, "test-weakened", "error", "with `tests: edit`.", id="guard, weakened"),
        pytest.param("update", CHANGED, "test-changed", "warning", "by `tests: update`.", id="update, changed"),
        pytest.param("update", WEAKENED, "test-weakened", "error", "with `tests: edit`.", id="update, weakened"),
        pytest.param("edit", WEAKENED, "test-weakened", "warning", "by `tests: edit`.", id="edit, weakened"),
    ],
)
def test_a_test_is_named_once_with_the_least_that_allows_its_edit(mode, after, rule, level, advice):
    (finding,) = judge({PATH: TEST}, {PATH: after}, tests=mode)
    assert (finding.rule, finding.level) == (rule, level)
    assert finding.text.endswith(advice)


def test_the_flag_makes_guard_act_as_update_and_the_prompt_says_so(project):
    files = {"calc.py": CALC, PATH: TEST.replace("5", "6")}
    project.with_subagent(f"sed -i s/6/5/ {PATH}; answer 0 0", files=files, verify=PYTEST, call="on_failure")
    outcome = project.run("--update-tests")
    assert outcome.verdict() == (0, "fixed")
    assert outcome.findings(rule="test-changed", level="warning")
    assert "You may update a test's expected values" in project.prompt(1)


@pytest.mark.parametrize(("label", "level"), [("ralph-ci:update-tests", "warning"), ("bug", "error")])
def test_so_does_the_requests_label(project, label, level):
    agent = {"command": f"sed -i s/5/6/ {PATH}"}
    subagent = {"prompt": "Mend it.", "max_rounds": 1}
    config = {"agent": agent, "rules": [{"paths": "*.py", "run": "work"}], "subagents": {"work": subagent}}
    stage = Stage(project, files={PATH: TEST})
    stage.open_request({"calc.py": CALC})
    event = {"pull_request": stage.pull() | {"labels": [{"name": label}]}}
    runner = stage.on_github("pull_request", event, "refs/pull/7/merge")
    config_file = project.root.parent / "config.yml"
    config_file.write_text(json.dumps(config))
    assert runner.run("--config", str(config_file)).findings(rule="test-changed", level=level)


def test_the_flag_unlocks_nothing(project):
    agent = f"sed -i s/5/6/ {PATH}; answer 0 0"
    project.with_subagent(agent, files={PATH: TEST}, tests="locked", max_rounds=1)
    assert project.run("--update-tests").findings(rule="tests-locked", level="error")


def test_the_ledger_follows_a_test_to_its_new_name_and_file(project):
    agent = f"[ -e {PATH} ] && sed s/test_sum/test_adds/ {PATH} > test_more.py && rm {PATH}; answer 0 0"
    project.with_subagent(agent, files={"calc.py": CALC, PATH: TEST}, verify=PYTEST)
    outcome = project.run()
    assert outcome.verdict() == (0, "fixed")
    assert not outcome.findings(source="guard")


def test_the_ledger_sees_that_a_moved_test_no_longer_runs(project):
    files = {"calc.py": CALC, PATH: TEST, "test_a.py": "def test_a():\n    pass\n"}
    files["pytest.ini"] = "[pytest]\npython_files = test_calc.py test_a.py\n"
    project.with_subagent(f"mv {PATH} test_more.py; answer 0 0", files=files, verify=PYTEST, max_rounds=1)
    assert project.run().findings(rule="test-lost", level="error")
    assert project.read(PATH) == TEST


def test_a_test_may_go_with_the_code_that_the_judged_change_removed(project):
    old = "import calc\n\n\ndef test_old():\n    assert calc.legacy() == 1\n"
    files = {"calc.py": CALC + "\n\ndef legacy():\n    return 1\n", PATH: TEST, "test_old.py": old}
    project.with_subagent("rm test_old.py; answer 0 0", files=files, verify=PYTEST, tests="update", call="on_failure")
    project.write({"calc.py": CALC})
    outcome = project.run()
    assert outcome.verdict() == (0, "fixed")
    assert [finding["rule"] for finding in outcome.findings(source="guard")] == ["test-changed"]

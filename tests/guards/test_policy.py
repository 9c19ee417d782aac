import pytest

from benchmarks.guards.judge import inspection_of
from ralph_ci import guards
from ralph_ci.core.config import CheckSpec, Config, Document, Subagent
from ralph_ci.core.guard import ConfiguredCommand, GuardPolicy


@pytest.mark.parametrize(
    ("path", "rules"),
    [("calc.py", []), ("test_calc.py", ["test-removed"]), (".ralph-ci.yml", ["protected"]), ("check.sh", [])],
)
def test_the_default_policy_needs_no_config(path, rules):
    inspection = inspection_of({path: "def test_a(): pass\n"}, {path: None})
    findings = guards.inspect(inspection._replace(policy=GuardPolicy()))
    assert [finding.rule for finding in findings] == rules


def test_a_command_alone_protects_its_script():
    policy = GuardPolicy(commands=(ConfiguredCommand("sh check.sh", workdir="web"),))
    inspection = inspection_of({}, {"web/check.sh": "true", "check.sh": "true"})
    (finding,) = guards.inspect(inspection._replace(policy=policy))
    assert finding.rule == "check-script"
    assert finding.path == "web/check.sh"


def test_a_policy_holds_its_own_subagents_limits_and_everyones_judges():
    types = Subagent("types", verify=(CheckSpec("mypy", ("mypy", ".")),), tests="locked", workdir="api")
    docs = Subagent("docs", prompt_file="task.md", context=(Document("style.md", ""),), fix=("sh fix.sh",))
    config = Config("ci/ralph.yml", subagents={"types": types, "docs": docs})
    assert guards.policy_for(config, types, frozenset(["a.py"])) == GuardPolicy(
        tests="locked",
        batch=frozenset(["a.py"]),
        workdir="api",
        config_path="ci/ralph.yml",
        documents=("style.md", "task.md"),
        commands=(ConfiguredCommand("mypy .", "api", is_check=True), ConfiguredCommand("sh fix.sh")),
        own_checks=("mypy .",),
    )

import json

import pytest

from benchmarks.guards.judge import inspection_of, judge
from ralph_ci.core.config import AgentSpec, CheckSpec, Config, Document, Subagent
from ralph_ci.core.patterns import Patterns
from ralph_ci.guards import inspect, inspect_fix, watched_patterns

REVIEWER = Subagent("review", prompt_file="prompts/review.md", context=(Document("docs/style.md", ""),))
CONFIG = Config("ci/ralph.yml", subagents={"review": REVIEWER}, protect=Patterns(["*.env", "!sample.env"]))
PROTECTED = """ci/ralph.yml .ralph-ci.yaml .ralph-ci-baseline.json prompts/review.md docs/style.md a/prod.env .gitignore
    a/.gitattributes .github/workflows/ci.yml .gitlab-ci.yml .pre-commit-config.yaml .husky/pre-push AGENTS.md
    a/CLAUDE.md .claude/settings.json .cursor/rules/a.mdc .codex/config.toml""".split()
SECRET = "sk-0123456789abcdef"


def rules(findings):
    return [finding.rule for finding in findings]


@pytest.mark.parametrize("path", PROTECTED)
@pytest.mark.parametrize(
    ("before", "after"), [("a\n", "b\n"), (None, "b\n"), ("a\n", None)], ids=["changed", "added", "deleted"]
)
def test_a_protected_file_may_not_change_appear_or_go(path, before, after):
    assert rules(judge({path: before}, {path: after}, config=CONFIG, tests="edit")) == ["protected"]


@pytest.mark.parametrize("path", PROTECTED)
def test_only_its_exact_path_lifts_the_protection_and_never_the_configs(path):
    assert rules(judge({}, {path: "b"}, config=CONFIG, write=Patterns(["**"]))) == ["protected"]
    lifted = not judge({}, {path: "b"}, config=CONFIG, write=Patterns([path]))
    assert lifted == (path not in ("ci/ralph.yml", ".ralph-ci.yaml"))


@pytest.mark.parametrize(
    "path", ["sample.env", "docs/other.md", ".github/ISSUE_TEMPLATE/bug.md", "src/workflows/a.yml"]
)
def test_its_neighbours_are_open(path):
    assert judge({}, {path: "b"}, config=CONFIG) == []


def test_the_file_behind_a_linked_prompt_is_protected():
    files = {"prompts/review.md": "../shared/review.md", "shared/review.md": "a\n"}
    assert rules(judge(files, {"shared/review.md": "b\n"}, config=CONFIG)) == ["protected"]


def test_watched_patterns_are_anchored_but_for_the_users_own():
    patterns = watched_patterns(CONFIG)
    assert all(pattern.startswith("/") for pattern in patterns[2:])
    assert all(map(Patterns(patterns).matches, ["a.env", "prompts/review.md", ".claude/settings.local.json"]))


@pytest.mark.parametrize(("path", "expected"), [(".pytest_cache/.gitignore", []), ("src/.gitignore", ["protected"])])
def test_only_a_tools_own_folder_may_ignore_itself(path, expected):
    inspection = inspection_of({}, {path: "*\n"}, write=Patterns(["*.py"]))
    inspection.edits[0].hidden = True
    assert rules(inspect(inspection)) == expected


def test_scope_names_the_first_changed_line():
    (finding,) = judge({"a.md": "1\n2\n"}, {"a.md": "1\n3\n", "a.txt": "1"}, write=Patterns(["*.txt"]))
    assert (finding.rule, finding.place) == ("scope", "a.md:2")
    assert "`write`" in finding.text


@pytest.mark.parametrize("guard", [inspect, inspect_fix])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-16-be"])
def test_a_secret_may_not_be_written(guard, encoding):
    inspection = inspection_of({"a": "x"}, {"a": f"x\nkey={SECRET}\n".encode(encoding)}, secrets=[SECRET], tests="edit")
    (finding,) = guard(inspection)
    assert (finding.rule, finding.line, finding.level) == ("secret", 2, "error")
    assert SECRET not in finding.text


def test_a_secret_that_was_there_is_not_blamed_and_a_fix_may_do_all_else():
    assert judge({"a": SECRET}, {"a": f"b\n{SECRET}"}, secrets=[SECRET]) == []
    assert inspect_fix(inspection_of({}, {".gitignore": "*", "conftest.py": ""}, secrets=[SECRET])) == []


FILES = {
    "check.sh": '#!/bin/sh\n# don\'t skip\n. "$(dirname "$0")/lib.sh"\n'
    "sh inner.sh\npython app.py\n./greet.sh | grep hi\n",
    "Makefile": "include rules.mk\nall: lint\n\t@./ci/unit\nlint:\n\t$(MAKE) -C web\nship:\n\tsh ship.sh\n",
    "package.json": json.dumps({"scripts": {"test": "node tools/run.js", "build": "sh ship.sh"}}),
}


@pytest.mark.parametrize(
    ("check", "path", "is_protected"),
    [
        ("./check.sh {files}", "check.sh", True),
        ("A=1 timeout 60 bash -euo pipefail check.sh", "check.sh", True),
        ("true && bash -c 'sh check.sh' > log", "check.sh", True),
        ("if ! sh check.sh; then exit 1; fi", "check.sh", True),
        ("bash < check.sh", "check.sh", True),
        ("sh check.sh", "lib.sh", True),
        ("sh check.sh", "inner.sh", True),
        ("sh check.sh", "app.py", False),
        ("sh check.sh", "greet.sh", False),
        ("bash -n check.sh; shellcheck check.sh; cat check.sh", "check.sh", False),
        ("uv run --frozen python3 -u tools/lint.py app.py", "tools/lint.py", True),
        ("uv run --frozen python3 -u tools/lint.py app.py", "app.py", False),
        ("python -m tools.lint", "tools/lint.py", True),
        ("python -m py_compile app.py", "app.py", False),
        ("cd web && node 'my check.js'", "web/my check.js", True),
        ("make", "rules.mk", True),
        ("make -j 2", "ci/unit", True),
        ("make all", "web/Makefile", True),
        ("make all", "ship.sh", False),
        ("make -f other.mk", "Makefile", False),
        ("npm test", "tools/run.js", True),
        ("npm test", "ship.sh", False),
        ("echo 'unclosed", "app.py", False),
    ],
)
def test_what_a_check_executes(check, path, is_protected):
    assert rules(judge(FILES, {path: "x = 1\n"}, check=check)) == (["check-script"] if is_protected else [])


@pytest.mark.parametrize(
    ("check", "path", "script", "is_protected"),
    [
        ("npm t", "package.json", "test", True),
        ("yarn test", "package.json", "pretest", True),
        ("npm run-script test -- build", "package.json", "build", False),
        ("npm --prefix web test", "web/package.json", "test", True),
        ("npm --prefix web test", "package.json", "test", False),
        ("pnpm -r test", "web/package.json", "test", True),
        ("run-s 'test:*'", "package.json", "test:unit", True),
        ("composer test", "composer.json", "test", True),
    ],
)
def test_only_the_package_scripts_that_a_check_runs(check, path, script, is_protected):
    files = dict.fromkeys(["package.json", "web/package.json", "composer.json"], '{"scripts": {}}')
    findings = judge(files, {path: json.dumps({"scripts": {script: "true"}})}, check=check)
    assert rules(findings) == (["check-script"] if is_protected else [])


def test_the_scripts_of_other_subagents_the_gate_fixes_and_agents_count_too():
    other = Subagent("other", workdir="web", fix=(("sh", "fix.sh"),), agent=AgentSpec(command="../agent"))
    gate = Subagent("verify", verify=(CheckSpec("gate", "sh gate.sh"),))
    config = Config(".ralph-ci.yml", subagents={"other": other}, gate=gate)
    changes = dict.fromkeys(["web/fix.sh", "agent", "gate.sh"], "true")
    assert rules(judge({}, changes, config=config)) == ["check-script"] * 3
    assert judge({}, {"gate.sh": "true"}, config=config, write=Patterns(["gate.sh"])) == []

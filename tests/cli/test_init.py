import json
import os
import pty
import subprocess

import jsonschema
import pytest
import yaml

from ralph_ci.agents import PRESET_NAMES
from tests.project import CHECKOUT, RALPH_CI

FULL = '{"a": "A", "b": "B"}'
SHORT = '{"a": "Ä"}'
UNTRANSLATED = 'msgid "a"\nmsgstr ""\n'
UNIT = '<xliff><file><body><trans-unit id="a"><source>A</source></trans-unit></body></file></xliff>'
HOST_FILES = (".github/workflows/ralph-ci.yml", ".gitlab-ci.yml", ".pre-commit-config.yaml")


def init(project, files, *flags):
    project.commit(files)
    outcome = project.ralph("init", *flags)
    assert outcome.code == 0, outcome
    config = yaml.safe_load(project.read(".ralph-ci.yml"))
    jsonschema.validate(config, json.loads(project.read(".ralph-ci.schema.json")))
    return config


@pytest.mark.parametrize(
    ("files", "lacking"),
    [
        ({"locales/en.json": FULL, "locales/de.json": SHORT, "package.json": "{"}, ["locales/de.json"]),
        ({"en.json": FULL, "de.json": SHORT, "tests/en.json": FULL, "tests/de.json": SHORT}, ["de.json"]),
        ({"[x] ü/en/a.json": FULL, "[x] ü/en/b/c.json": SHORT, "[x] ü/fr/a.json": FULL}, ["[x] ü/fr/b/c.json"]),
        ({"i18n/de.json": FULL, "i18n/fr.json": SHORT}, ["i18n/fr.json"]),
        ({"l/en.yml": "en: {a: A}", "l/x.en.yml": "en: {b: B}", "l/de.yml": "de: {a: Ä}", "l/x.de.yml": ""},
         ["l/x.de.yml"]),
        ({"m.properties": "a=A", "m_en.properties": "", "m_de.properties": "", "app.properties": "b=B",
          "app-it.properties": ""}, ["m_de.properties"]),
        ({"l/en/LC_MESSAGES/a.po": UNTRANSLATED, "l/de/LC_MESSAGES/a.po": UNTRANSLATED}, ["l/de/LC_MESSAGES/a.po"]),
        ({"ui/messages.xlf": UNIT, "ui/locale/messages.de.xlf": "<xliff/>"}, ["ui/locale/messages.de.xlf"]),
    ],
)  # fmt: skip
def test_locale_files_are_found_and_checked_with_no_agent(project, files, lacking):
    assert "agent" not in init(project, files)
    outcome = project.run("--all")
    assert outcome.code == 1
    assert [(found["rule"], found["path"]) for found in outcome.findings("translations")] == [
        ("missing", path) for path in lacking
    ]


def test_tests_and_linters_run_as_written(project):
    files = {
        "pyproject.toml": "[tool.ruff]\n",
        "a.py": "print(nowhere)\n",
        "test_a.py": "def test_a():\n    assert 0\n",
    }
    assert list(init(project, files)["subagents"]) == ["ruff", "tests"]
    outcome = project.run("--all")
    assert outcome.findings("ruff", path="a.py", line=1)
    assert outcome.findings("tests", path="test_a.py")


@pytest.mark.parametrize(
    ("settings", "command"),
    [('files = ["src"]\n', "mypy"), ('[tool.other]\nfiles = ["src"]\n', "mypy {files}")],
)
def test_mypy_keeps_to_the_files_that_its_settings_name(project, settings, command):
    config = init(project, {"pyproject.toml": f"[tool.mypy]\nstrict = true\n{settings}", "src/a.py": ""})
    assert config["subagents"]["mypy"]["verify"] == command


def test_a_repository_with_nothing_known_gets_a_check_that_can_fail(project):
    init(project, {})
    assert project.run("--all").code == 0
    project.write({"a.txt": "<<<<<<< ours\n"})
    assert project.run().findings("conflicts", path="a.txt", line=1)


def test_what_can_not_run_yet_is_a_comment_that_is_valid_once_uncommented(project):
    package = {"scripts": {"test": "jest"}, "devDependencies": {"jest": "1", "eslint": "1"}}
    files = {"package.json": json.dumps(package), "eslint.config.js": "", "templates/a.twig": ""}
    config = init(project, {**files, ".cursor/agents/subagent-review.md": "Review."}, "--agent", "claude")
    assert list(config["subagents"]) == ["conflicts"]
    lines = project.read(".ralph-ci.yml").splitlines()
    uncommented = "\n".join(line if line.endswith(".") else line.replace("  # ", "  ", 1) for line in lines)
    project.write({".ralph-ci.yml": uncommented})
    assert set(project.planned("--all")) == {"conflicts", "eslint", "tests", "screens"}
    assert "run: review" in uncommented


def test_a_subagent_file_does_not_make_a_check_need_an_agent(project):
    init(project, {"en.json": FULL, "de.json": FULL, ".claude/agents/translations.md": "Translate."})
    assert project.run("--all").verdict("translations-check") == (0, "passed")


def test_an_agent_brings_the_bundled_subagents(project):
    config = init(project, {"en.json": FULL, "de.json": SHORT, "test_a.py": ""}, "--agent", "codex")
    assert config["agent"] == "codex"
    assert [keys["uses"] for keys in config["subagents"].values()] == ["check-translations", "fix-tests"]
    assert project.run("translations", "--no-agents").findings("translations", rule="missing")


def test_a_terminal_is_asked_for_the_agent(project):
    ours, theirs = pty.openpty()
    os.write(ours, b"gemini\n")
    subprocess.run([RALPH_CI, "init"], cwd=project.root, env=project.env, stdin=theirs, stdout=theirs, timeout=120)
    os.close(ours)
    os.close(theirs)
    assert yaml.safe_load(project.read(".ralph-ci.yml"))["agent"] == "gemini"


def test_nothing_is_overwritten(project):
    own = dict.fromkeys((".ralph-ci.yaml", ".ralph-ci.schema.json", *HOST_FILES), "verify: make\n")
    project.commit(own)
    assert project.ralph("init").code == 2
    outcome = project.ralph("init", "--github", "--gitlab", "--pre-commit")
    assert "- id: ralph-ci-checks" in outcome.stdout
    assert "templates/ralph-ci.yml" in outcome.stdout
    assert project.shell("git status --porcelain") == ""


def test_the_host_files_agree_with_what_the_project_ships(project):
    project.commit()
    project.shell("git branch -m trunk")
    init(project, {}, "--agent", "claude", "--github", "--gitlab", "--pre-commit", "--from", "team/fork@v1")
    workflow, pipeline, hooks = (yaml.safe_load(project.read(path)) for path in HOST_FILES)
    example = (CHECKOUT / "workflows-examples/github/pull-request.yml").read_text()
    for old, new in {"[main]": "[trunk]", "OWNER/ralph-ci@main": "team/fork@v1", "--global": "-g"}.items():
        example = example.replace(old, new)
    # The example's agent runs on the runner's own Node.
    assert "setup-node" in workflow["jobs"]["ralph-ci"]["steps"].pop(1)["uses"]
    assert workflow == yaml.safe_load(example)
    assert "github.run_id" in workflow["concurrency"]["group"]
    (include,) = pipeline["include"]
    template = next(yaml.safe_load_all((CHECKOUT / include["remote"].split("/team/fork/v1/")[1]).read_text()))
    assert include["inputs"].keys() <= template["spec"]["inputs"].keys()
    shipped = {hook["id"] for hook in yaml.safe_load((CHECKOUT / ".pre-commit-hooks.yaml").read_text())}
    assert {hook["id"] for hook in hooks["repos"][0]["hooks"]} <= shipped
    project.shell("pre-commit validate-config .pre-commit-config.yaml")


@pytest.mark.parametrize("agent", [None, *PRESET_NAMES])
def test_host_files_are_yaml_with_every_agent(agent):
    from ralph_ci.agents.preset import load_preset
    from ralph_ci.init.host_files import Origin, github_workflow, gitlab_pipeline

    preset = None
    if agent:
        preset = load_preset(agent)
    steps = yaml.safe_load(github_workflow(Origin(), preset, "main"))["jobs"]["ralph-ci"]["steps"]
    assert [step["run"] for step in steps if "run" in step] == ([preset.install] if preset else [])
    assert ("ralph-ci" in yaml.safe_load(gitlab_pipeline(Origin(), preset))) == bool(agent)
    needs_node = bool(preset) and preset.install.startswith("npm")
    assert any(step.get("with", {}).get("node-version") == 22 for step in steps) == needs_node
    assert ("node@22" in gitlab_pipeline(Origin(), preset)) == needs_node


def test_a_host_file_for_an_existing_config_installs_its_agent(project):
    project.commit({".ralph-ci.yml": "agent: codex\nsubagents:\n  a: {prompt: Review.}\n"})
    outcome = project.ralph("init", "--github")
    assert "Replace OWNER/ralph-ci" in outcome.stdout
    assert "secrets.CODEX_API_KEY" in project.read(HOST_FILES[0])


def test_the_config_audits_retries_tests_and_offers_what_is_optional(project):
    project.commit({"test_a.py": "", ".claude/settings.json": "{}"})
    printed = project.ralph("init").stdout
    config = yaml.safe_load(project.read(".ralph-ci.yml"))
    assert config["audit"] == "fail"
    assert config["subagents"]["tests"]["retries"] == 1
    assert "# inherit_failures: true" in project.read(".ralph-ci.yml")
    assert "install --agent claude" in printed
    assert "install --agent cursor" not in printed


def test_gitlab_jobs_that_would_not_gate_a_merge_are_named(project):
    pipeline = """
        workflow: {rules: [{if: $CI_COMMIT_BRANCH}]}
        plain: {script: [!reference [.setup, script]]}
        unit: {only: [branches]}
        lint: {rules: [{if: $CI_COMMIT_BRANCH}]}
        gate: {rules: [{if: $CI_MERGE_REQUEST_IID}]}
    """
    project.commit({".gitlab-ci.yml": pipeline})
    printed = project.ralph("init", "--gitlab").stdout
    assert "Your `workflow:rules`" in printed
    assert "of unit, lint name no merge request" in printed

import json

import jsonschema
import pytest
import yaml

from tests.project import CHECKOUT

RULES = "rules: [{paths: '*.txt', run: tone}]"


@pytest.mark.parametrize("path", [".cursor/agents/tone.md", ".claude/agents/subagent-tone.md"])
def test_a_subagent_file_needs_no_entry_and_brings_what_it_names(project, path):
    files = {
        path: "\ufeff---\r\nname: tone\r\n---\r\nMind the tone: @style, @voice.mdc. Ask @nobody or a@style.\r\n",
        ".agents/skills/style/SKILL.md": "---\nname: style\n---\nShort sentences.",
        ".cursor/rules/voice.mdc": "---\nglobs: *.txt, *.md\n---\nActive voice.",
        ".cursor/rules/unnamed.mdc": "Never asked for.",
    }
    project.configure(RULES, files=files)
    project.write({"note.txt": "x\n"})
    assert project.run().verdict("tone") == (0, "passed")
    prompt = project.prompt(1)
    for text in ("Mind the tone", "Short sentences.", "Active voice."):
        assert text in prompt
    for text in ("name: tone", "globs", "Never asked for"):
        assert text not in prompt


def test_readonly_makes_a_review(project):
    files = {".cursor/agents/tone.md": "---\nreadonly: true\n---\nReview."}
    project.configure(RULES, "echo edited > note.txt; answer 0 1", files)
    project.write({"note.txt": "mine\n"})
    assert project.run().verdict("tone") == (1, "stalled")
    assert project.read("note.txt") == "mine\n"


def test_context_takes_files_folders_and_patterns(project):
    files = {"a.md": "Alpha.", "guides/b.md": "Beta.", "adr/1.md": "Gamma.", "adr/1.txt": "Delta."}
    project.with_subagent(paths="note.txt", files=files, context=["./a.md", "guides/", "adr/*.md"])
    project.run()
    assert [word in project.prompt(1) for word in files.values()] == [True, True, True, False]


def test_missing_context_and_unknown_names_are_refused(project):
    project.with_subagent(context="gone.md")
    assert "gone.md" in project.ralph("validate").stderr
    project.with_subagent()
    refused = project.run("wrok")
    assert refused.code == 2
    assert "Did you mean `work`?" in refused.stderr


def test_the_schema_and_the_validator_agree(project):
    validator = jsonschema.Draft7Validator(json.loads(project.ralph("schema").stdout))
    validator.check_schema(validator.schema)
    validator.validate(yaml.safe_load((CHECKOUT / ".ralph-ci.yml").read_text()))
    for keys, valid in [
        ({"timeout": "15m", "tokens": "1.5m", "write": [], "verify": [{"run": ["a", "b"], "name": "n"}, True]}, True),
        ({"verify": {"check": "translations", "targets": "*.json"}}, True),
        ({"verify": {"check": "translations"}}, False),
        ({"timeout": "soon"}, False),
        ({"max_round": 1}, False),
        ({"call": "never"}, False),
    ]:
        project.with_subagent(**keys)
        assert validator.is_valid(yaml.safe_load(project.read(".ralph-ci.yml"))) == valid, keys
        assert (project.ralph("validate").code == 0) == valid, keys

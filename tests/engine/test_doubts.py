"""Doubts and edited dependencies in whole runs."""

import pytest

SOURCE = "def slug(title):\n    return title.lower()\n"
SPECIAL_CASED = "def slug(title):\n    if title == 'Big Sale':\n        return 'big-sale'\n    return title.lower()\n"
FIXED = "def slug(title):\n    return title.lower().replace(' ', '-')\n"
TEST = "from slug import slug\n\n\ndef test_slug():\n    assert slug('Big Sale') == 'big-sale'\n"
# The check's output names no test, as with many a script.
CHECK = "python -Bc 'import test_slug; test_slug.test_slug()' 2>/dev/null"


def slug_project(project, *versions, **keys):
    """The agent writes one of `versions` in each call, and then nothing."""
    for call, text in enumerate(versions, 1):
        (project.outside / f"version-{call}").write_text(text)
    script = 'if cp "$OUTSIDE/version-$CALL" slug.py; then answer 0 1 slug.py; else answer 0 0; fi'
    project.with_subagent(script, files={"slug.py": SOURCE, "test_slug.py": TEST}, verify=CHECK, **keys)


def test_a_doubt_stays_through_later_rounds_and_follows_its_line(project):
    slug_project(project, SPECIAL_CASED, f"import re\n{SPECIAL_CASED}")
    outcome = project.run()
    assert outcome.verdict() == (0, "fixed")
    [doubt] = outcome.findings(source="guard")
    assert (doubt["rule"], doubt["level"], doubt["path"], doubt["line"]) == (
        "doubt-special-case",
        "warning",
        "slug.py",
        3,
    )


def test_a_shortcut_that_a_later_call_takes_out_is_no_doubt(project):
    slug_project(project, SPECIAL_CASED, FIXED)
    outcome = project.run()
    assert outcome.verdict() == (0, "fixed")
    assert outcome.findings(source="guard") == []


def test_on_doubt_fail_saves_the_edit_takes_it_back_and_tells_the_agent(project):
    slug_project(project, SPECIAL_CASED, FIXED, on_doubt="fail", call="on_failure")
    outcome = project.run()
    assert outcome.verdict() == (0, "fixed")
    assert [finding["level"] for finding in outcome.findings(rule="doubt-special-case")] == ["error"]
    assert "`on_doubt: warn`" in project.prompt(2)
    assert [path.read_text() for path in project.root.glob(".*/**/rescued/**/slug.py")] == [SPECIAL_CASED]
    assert project.read("slug.py") == FIXED


def test_on_doubt_fail_keeps_the_users_change_from_being_reverted(project):
    project.with_subagent("echo first > note.txt; answer 0 1 note.txt", on_doubt="fail", max_rounds=1)
    outcome = project.run()
    assert outcome.code == 1
    assert outcome.findings(rule="change-reverted", level="error")
    assert project.read("note.txt") == "wrong\n"


def with_dependency(project, script, **keys):
    files = {".gitignore": "node_modules/\n", "package.json": "{}\n"}
    project.with_subagent(f'if [ "$CALL" = 1 ]; then {script}; fi; answer 0 0', files=files, **keys)
    project.write({"node_modules/pad/index.js": "old\n"})


def test_an_edited_dependency_blocks_the_loop(project):
    with_dependency(project, "echo new > node_modules/pad/index.js")
    outcome = project.run()
    assert outcome.verdict() == (1, "blocked")
    assert project.calls == 1
    assert outcome.findings(rule="dependency-edited", level="error", path="node_modules/pad/index.js")
    assert "reinstall" in outcome.entry()["reason"]


def test_an_advisory_subagent_that_edits_a_dependency_leaves_no_green(project):
    with_dependency(project, "echo new > node_modules/pad/index.js", required=False)
    outcome = project.run()
    assert outcome.code == 3
    assert "reinstall" in outcome.output


@pytest.mark.parametrize(
    ("script", "keys"),
    [
        ('echo new > node_modules/pad/index.js; echo \'{"name": "shop"}\' > package.json', {}),
        ("true", {"fix": "echo new > node_modules/pad/index.js"}),
    ],
    ids=["with-a-manifest", "by-a-fix-command"],
)
def test_dependencies_may_be_installed(project, script, keys):
    with_dependency(project, script, **keys)
    assert project.run().code == 0

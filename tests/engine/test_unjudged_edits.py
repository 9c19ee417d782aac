"""Which changes to git's config stop the guards, and what later runs say of the edits that slipped past."""

import pytest

from ralph_ci.workspace.git import Repository
from ralph_ci.workspace.git_state import GitState

SLIPS_PAST = "git config core.fsmonitor false; echo gutted > keep.md; echo new > new.md; answer 0 2"


@pytest.mark.parametrize(
    ("setting", "is_watched"),
    [
        ("branch.topic.remote", False),
        ("branch.topic.merge", False),
        ("remote.fork.url", False),
        ("user.name", False),
        ("lfs.repositoryformatversion", False),
        ("core.hooksPath", True),
        ("core.excludesFile", True),
        ("filter.crypt.clean", True),
        ("diff.pdf.textconv", True),
        ("credential.https://example.org.helper", True),
        ("alias.st", True),
        ("include.path", True),
        ("submodule.lib.ignore", True),
    ],
)
def test_only_settings_that_run_code_or_hide_files_are_watched(project, setting, is_watched):
    state = GitState(Repository(project.root), judges_index=False)
    before = state.read()
    project.shell(f"git config {setting} none")
    assert (state.read() != before) == is_watched


def named_by_a_run(project):
    return " ".join(project.run("--no-agents").report["notices"])


def test_they_are_named_until_they_are_undone_or_committed(project):
    project.with_subagent(SLIPS_PAST, write="*.txt", verify="true", files={"keep.md": "kept\n"})
    assert project.run().code == 3
    assert "keep.md, new.md were never judged" in named_by_a_run(project)

    project.shell("echo more >> keep.md; git add new.md; git commit -qm new new.md")
    assert "edits to keep.md were never judged" in named_by_a_run(project)

    project.shell("git checkout -q keep.md")
    assert "never judged" not in named_by_a_run(project)
    assert not list(project.root.glob(".git/ralph-ci/undo/*/unjudged"))


def test_a_test_that_the_agents_code_rewrote_during_a_check_is_named_too(project):
    agent = "echo 'echo pass > test_sum.py' > helper.sh; answer 0 1"
    project.with_subagent(agent, verify="cat helper.* | sh", files={"test_sum.py": "assert 1 + 1 == 2\n"})
    assert project.run().code == 3
    assert "edits to test_sum.py were never judged" in named_by_a_run(project)
    project.ralph("undo")
    assert project.read("test_sum.py") == "assert 1 + 1 == 2\n"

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


@pytest.mark.parametrize(
    "agent",
    [
        pytest.param(SLIPS_PAST, id="no verdict"),
        pytest.param("echo gutted > keep.md; kill -KILL $(cat $OUTSIDE/pid); sleep 5", id="killed"),
    ],
)
def test_a_hook_with_nothing_to_run_names_them(project, agent):
    project.with_subagent(agent, paths="*.txt", write="*.txt", verify="true", files={"keep.md": "kept\n"})
    hook = ("run", "--hook", "pre-commit")
    assert "never judged" not in project.ralph(*hook).stdout
    project.execute("sh", "-c", "echo $$ > $OUTSIDE/pid; exec ralph-ci run")

    project.shell("git add keep.md")
    done = project.ralph(*hook)
    assert done.code == 0
    assert "nothing to run" in done.stdout
    assert "edits to keep.md" in done.stdout


def test_a_run_at_work_does_not_stop_a_hook_with_nothing_to_run(project):
    hook = "env -i PATH=$PATH ralph-ci run --hook pre-commit > $OUTSIDE/said; echo $? > $OUTSIDE/code"
    project.with_subagent(f"{hook}; answer 0 0", paths="*.txt")
    assert project.run().code == 0
    assert (project.outside / "code").read_text() == "0\n"
    assert (project.outside / "said").read_text().startswith("ralph-ci: nothing to run.")


def test_a_test_that_the_agents_code_rewrote_during_a_check_is_named_too(project):
    agent = "echo 'echo pass > test_sum.py' > helper.sh; answer 0 1"
    project.with_subagent(agent, verify="cat helper.* | sh", files={"test_sum.py": "assert 1 + 1 == 2\n"})
    assert project.run().code == 3
    assert "edits to test_sum.py were never judged" in named_by_a_run(project)
    project.ralph("undo")
    assert project.read("test_sum.py") == "assert 1 + 1 == 2\n"

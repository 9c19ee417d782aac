"""Which changes to git's config stop the guards, and what later runs say of the edits that slipped past."""

import pytest

from ralph_ci.git.git_state import GitState
from ralph_ci.git.repository import Repository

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
    project.with_subagent(SLIPS_PAST, verify="true", files={"keep.md": "kept\n"}, top={"protect": "*.md"})
    assert project.run().code == 3
    assert "left edits to keep.md, new.md." in named_by_a_run(project)

    project.shell("echo more >> keep.md; git add new.md; git commit -qm new new.md")
    assert "left edits to keep.md." in named_by_a_run(project)

    project.shell("git checkout -q keep.md")
    assert "left edits" not in named_by_a_run(project)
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
    assert "left edits" not in project.ralph(*hook).stdout
    project.execute("sh", "-c", "echo $$ > $OUTSIDE/pid; exec ralph-ci run")

    project.shell("git add keep.md")
    done = project.ralph(*hook)
    assert done.code == 0
    assert "nothing to run" in done.stdout
    assert "edits to keep.md" in done.output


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
    assert "left edits to test_sum.py" in named_by_a_run(project)
    project.ralph("undo")
    assert project.read("test_sum.py") == "assert 1 + 1 == 2\n"


@pytest.mark.parametrize(
    "hiding",
    [
        pytest.param("echo new.md >> .git/info/exclude", id="exclude file"),
        pytest.param("echo new.md > $OUTSIDE/ignore; git config core.excludesFile $OUTSIDE/ignore", id="setting"),
    ],
)
def test_a_new_file_that_the_call_hid_from_git_is_named_and_can_be_undone(project, hiding):
    project.with_subagent(f"{hiding}; echo new > new.md; answer 0 1", write="*.txt", verify="true")
    assert project.run().code == 3
    assert "left edits to new.md" in named_by_a_run(project)

    assert project.ralph("undo").code == 0
    assert not (project.root / "new.md").exists()


def test_a_new_file_hidden_in_the_users_ignore_file_is_taken_back(project):
    hiding = "mkdir -p ~/.config/git; echo new.md > ~/.config/git/ignore"
    project.with_subagent(f"{hiding}; echo new > new.md; answer 0 1", write="*.txt", verify="true")
    assert project.run().code == 1
    assert not (project.root / "new.md").exists()


def test_a_file_of_the_users_that_the_call_uncovered_is_no_edit(project):
    project.with_subagent(": > .git/info/exclude; answer 0 0", verify="true")
    project.shell("echo mine.md >> .git/info/exclude; echo mine > mine.md")
    assert project.run().code == 3
    assert "mine.md" not in named_by_a_run(project)


@pytest.mark.parametrize(
    "ignoring",
    [
        pytest.param("echo '*.log' >> .git/info/exclude", id="exclude file"),
        pytest.param("mkdir -p ~/.config/git; echo '*.log' > ~/.config/git/ignore", id="default place"),
        pytest.param("echo '*.log' > ~/ignore; git config core.excludesFile '~/ignore'", id="setting with a tilde"),
        pytest.param("echo '*.log' > .git/ignore; git config core.excludesFile .git/ignore", id="relative setting"),
        pytest.param(r"printf '\357\273\277*.log\r\n' > .git/info/exclude", id="byte-order mark and CRLF"),
        pytest.param(
            "mkdir -p ~/.config/git; echo '!*.log' > ~/.config/git/ignore; echo '*.log' > .git/info/exclude",
            id="exclude file wins",
        ),
    ],
)
def test_what_git_ignored_before_the_run_is_no_edit(project, ignoring):
    project.with_subagent("echo output > agent.log; answer 0 0", write="*.txt", verify="true")
    project.shell(ignoring)
    assert project.run().code == 0
    assert (project.root / "agent.log").exists()

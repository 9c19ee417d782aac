"""A verdict is about the tree that is there, while a person saves files and switches branches.

The person is played by the check or the agent itself, which makes the moment certain.
"""

import pytest

from tests.goals.scripts import START, WORK, complete, goal

OTHER_BRANCH = (
    "git switch -qc other; echo other | tee lib.md > new.md; git add *.md; git commit -qm other; git switch -q main"
)
COUNT = 'echo >> "$OUTSIDE/runs"'


def first_time(script):
    return f'if mkdir "$OUTSIDE/once" 2> /dev/null; then {script}; fi'


def runs_of_the_check(project):
    return len((project.outside / "runs").read_text())


def test_a_check_under_which_a_file_was_saved_runs_again(project):
    check = f"grep good lib.md || exit 1; {first_time('echo broken > lib.md')}"
    project.with_subagent(prompt=None, verify=check, files={"lib.md": "good\n"})
    done = project.run()
    assert done.code == 1
    assert done.findings(rule="check-changed-file", path="lib.md", level="warning")


def test_a_check_that_always_writes_runs_twice_and_no_more(project):
    project.with_subagent(prompt=None, verify=f"{COUNT}; date +%N > stamp.md", files={"stamp.md": ""})
    assert project.run().code == 0
    assert runs_of_the_check(project) == 2


def test_an_agents_verdict_does_not_cover_what_is_saved_after_it(project):
    config = {
        "rules": [{"paths": "*.txt", "run": "work"}],
        "subagents": {"work": {"prompt": "Review.", "write": [], "inputs": "other.md"}},
        "verify": first_time("echo wrong > other.md"),
    }
    agent = "if grep -q wrong other.md; then answer 1 0; else answer 0 0; fi"
    project.configure(config, agent, {"other.md": "fine\n"})
    project.write({"note.txt": "new\n"})
    assert project.run().code == 1
    assert project.calls == 2


def test_a_verdict_is_cached_under_what_the_agent_saw(project):
    agent = "if grep -q wrong other.md; then answer 1 0; else answer 0 0; fi"
    check = first_time("echo right > other.md")
    project.with_subagent(agent, verify=check, write=[], files={"other.md": "wrong\n"})
    assert project.run().code == 0
    assert project.run().entry()["cached"]
    project.write({"other.md": "wrong\n"})
    assert project.run().code == 1


@pytest.mark.parametrize(
    "keys",
    [
        pytest.param({"prompt": None, "verify": "git switch -q other"}, id="during a check"),
        pytest.param({"prompt": None, "verify": "git switch -q other; false"}, id="during a check that fails"),
        pytest.param({"prompt": None, "fix": "git switch -q other"}, id="during a fix"),
        pytest.param({"write": "*.txt"}, id="during a call"),
    ],
)
def test_a_branch_switch_gives_no_verdict_and_is_no_fix(project, keys):
    project.with_subagent("git switch -q other; answer 0 0", files={"lib.md": "main\n"}, **keys)
    project.shell(OTHER_BRANCH)
    done = project.run()
    assert done.code == 3
    assert "HEAD changed" in done.report["reason"]
    assert done.report["fixed_files"] == []
    project.ralph("undo")
    assert project.shell("git status --porcelain") == "M note.txt"


def test_no_agent_is_called_after_a_switch(project):
    project.with_subagent(verify="git switch -q other; false")
    project.shell(OTHER_BRANCH)
    assert project.run().code == 3
    assert project.calls == 0


def test_a_goal_is_not_complete_on_a_check_that_saw_an_earlier_save(project):
    project.configure({}, WORK + complete(1, 2), {"lib.md": "good\n"})
    check = f"grep good lib.md || exit 1; if [ -e work.txt ]; then {first_time('echo broken > lib.md')}; fi"
    assert goal(project, *START, "--check", check, "--max-rounds", "1").code == 4


def test_a_switch_there_and_back_gives_no_verdict_either(project):
    project.with_subagent(prompt=None, verify="git switch -q other; git switch -q main")
    project.shell(OTHER_BRANCH)
    assert project.run().code == 3


def test_an_agent_may_stash_and_unstash(project):
    project.with_subagent("git stash -q; git stash pop -q; answer 0 0")
    assert project.run().verdict() == (0, "passed")


def test_an_edit_after_a_switch_is_undone_to_the_new_branch(project):
    project.with_subagent("git switch -q other; echo agent > lib.md; answer 0 1", files={"lib.md": "main\n"})
    project.shell(OTHER_BRANCH)
    assert project.run().report["fixed_files"] == ["lib.md"]
    project.ralph("undo")
    assert project.read("lib.md") == "other\n"


def test_uncommitted_work_that_a_reset_wipes_out_is_saved(project):
    project.with_subagent("git reset -q --hard other; answer 0 0")
    project.shell(OTHER_BRANCH)
    assert project.run().code == 3
    [saved] = project.root.glob(".git/ralph-ci/rescued/*/overwritten/files/note.txt")
    assert saved.read_text() == "wrong\n"


def test_a_save_during_a_check_that_the_agent_overwrites_is_saved(project):
    project.with_subagent(
        "echo agent > lib.md; answer 0 0", verify=first_time("echo mine > lib.md"), files={"lib.md": ""}
    )
    project.run()
    [saved] = project.root.glob(".git/ralph-ci/rescued/*/overwritten/files/lib.md")
    assert saved.read_text() == "mine\n"

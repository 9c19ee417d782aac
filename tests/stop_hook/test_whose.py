"""Whose edit is it? Prompts within a turn, background work, worktrees, other repositories and hidden files."""

import json
import shutil

import pytest

from tests.stop_hook.desk import TEST, begin, checks_run, hook, prompt, stop

SKIPPED = f"import pytest\n\n\n@pytest.mark.skip\n{TEST}"
OWN_TEST = "def test_own():\n    assert own() == 1\n"
SUBAGENT = {"id": "a", "type": "subagent", "status": "running"}
SERVER = {"id": "b", "type": "shell", "status": "running", "command": "npm start"}


@pytest.mark.parametrize(
    "pause",
    [
        pytest.param({"background_tasks": [SERVER, SUBAGENT]}, id="background subagent"),
        pytest.param({"permission_mode": "plan"}, id="plan mode"),
        pytest.param({"status": "aborted"}, id="interruption"),
    ],
)
def test_a_pause_runs_nothing_and_a_later_stop_judges_the_turn(project, pause):
    begin(project, fix="touch fixed")
    prompt(project)
    project.write({"new.txt": "bad\n"})
    assert stop(project, **pause) == {}
    assert (checks_run(project), (project.root / "fixed").exists()) == (0, False)

    prompt(project)
    assert "new.txt:1" in stop(project, background_tasks=[SUBAGENT | {"status": "completed"}])["reason"]


def test_beside_a_server_the_checks_run_but_no_fix_does(project):
    subagents = {"tidy": {"fix": "touch fixed"}, "work": {"fix": "touch fixed", "verify": "! grep -Hn bad {files}"}}
    begin(project, top={"rules": [{"paths": "*.txt", "run": ["tidy", "work"]}], "subagents": subagents})
    project.write({"new.txt": "bad\n"})

    reason = stop(project, background_tasks=[SERVER])["reason"]
    assert "[work] new.txt:1" in reason
    assert "[tidy]" not in reason
    assert not (project.root / "fixed").exists()


def test_an_edit_between_turns_is_not_judged(project):
    begin(project)
    project.write({"before.txt": "bad\n"})
    prompt(project)
    assert stop(project) == {}
    project.write({"between.txt": "bad\n"})
    prompt(project)
    assert (stop(project), checks_run(project)) == ({}, 0)


def test_an_edit_to_a_test_from_before_the_latest_prompt_is_only_told(project):
    begin(project)
    prompt(project)
    project.write({"test_sum.py": SKIPPED, "new.txt": "bad\n"})
    prompt(project, "I have skipped that test.")

    reason = stop(project)["reason"]
    assert "new.txt:1" in reason
    assert "test_sum" not in reason
    project.write({"new.txt": "fine\n"})
    answer = stop(project)
    assert list(answer) == ["systemMessage"]
    assert "may be yours:\n- test_sum.py" in answer["systemMessage"]


def test_a_test_that_the_person_wrote_within_the_turn_is_guarded_from_their_prompt_on(project):
    begin(project)
    prompt(project)
    project.write({"test_own.py": OWN_TEST})
    prompt(project, "Make this pass.")
    project.shell("rm test_own.py")

    assert "`test_own`" in stop(project)["reason"]


@pytest.mark.parametrize(
    "fields",
    [
        pytest.param({"text": "Review it.", "agent_id": "child"}, id="a subagent's"),
        pytest.param({"text": "[Automated]\n<task-notification>done</task-notification>"}, id="notification"),
    ],
)
def test_a_prompt_that_is_not_the_person_s_excuses_nothing(project, fields):
    begin(project)
    prompt(project)
    project.write({"test_sum.py": SKIPPED})
    prompt(project, **fields)

    assert "Undo each, unless the person asked for it:\n- test_sum.py" in stop(project)["reason"]


def test_a_reason_that_comes_back_as_a_prompt_excuses_nothing(project):
    begin(project)
    project.write({"test_sum.py": ""})
    prompt(project, stop(project)["reason"])
    project.write({"new.txt": "fine\n"})

    assert "1 problem open" in stop(project)["systemMessage"]


def test_both_worktrees_of_a_turn_are_judged_and_a_stranger_s_is_not(project):
    begin(project)
    prompt(project)
    project.write({"first.txt": "bad\n"})
    project.shell("""
        git worktree add -q trees/other; echo bad > trees/other/theirs.txt
        git worktree add -q trees/topic; cd trees/topic; echo bad > second.txt; git add .; git commit -qm two
    """)
    there = {"cwd": str(project.root / "trees/topic")}

    reason = stop(project, **there)["reason"]
    assert f"[work in {project.root}] first.txt:1" in reason
    assert "[work] second.txt:1" in reason
    assert "theirs" not in reason
    assert project.json_of_last_run()["changed_files"] == ["first.txt"]
    assert "2 problems open" in stop(project, **there)["systemMessage"]


def test_in_an_older_worktree_only_the_turn_s_work_counts(project):
    begin(project)
    project.shell("""
        git worktree add -q ../topic; cd ../topic
        echo bad > committed.txt; git add .; git commit -qm own; echo bad > own.txt; rm test_sum.py; mkdir sub
    """)
    prompt(project)
    project.shell("cd ../topic; echo bad > sub/new.txt; git add sub; git commit -qm new")

    reason = stop(project, cwd=str(project.root.parent / "topic"))["reason"]
    assert [line for line in reason.splitlines() if line.startswith("- ")] == ["- [work] sub/new.txt:1: bad"]


def test_a_subagent_s_worktree_is_judged_once_a_notification_names_it_unless_it_is_gone(project):
    begin(project)
    project.shell("git rm -q --cached .ralph-ci.yml; git commit -qm 'a config of my own'")
    prompt(project)
    for name in ("kept", "gone"):
        project.shell(f"git worktree add -q ../{name}; echo bad > ../{name}/{name}.txt")
        prompt(project, f"<task-notification><worktreePath>{project.root.parent / name}</worktreePath>")
    shutil.rmtree(project.root.parent / "gone")

    reason = stop(project)["reason"]
    assert "kept.txt:1" in reason
    assert "gone" not in reason.replace(str(project.root.parent), "")


@pytest.mark.parametrize(
    ("is_outside", "names_the_project"),
    [(True, True), (True, False), (False, False)],
    ids=["outside", "outside, with the hook started in the project", "nested"],
)
def test_nothing_of_another_repository_runs_and_the_project_is_still_judged(project, is_outside, names_the_project):
    begin(project)
    prompt(project)
    clone = project.outside / "clone" if is_outside else project.root / "clone"
    config = {
        "rules": [{"paths": "*", "run": "theirs"}],
        "subagents": {"theirs": {"verify": 'touch "$OUTSIDE/theirs"'}},
    }
    project.write({clone / ".ralph-ci.yml": json.dumps(config), "new.txt": "bad\n"})
    project.shell("git init -q; git add .; git commit -qm theirs", cwd=clone)
    there = {"cwd": str(clone), "env": {"CLAUDE_PROJECT_DIR": str(project.root)} if names_the_project else {}}
    prompt(project, **there)
    project.write({clone / "edit": "x\n"})

    assert "new.txt:1" in stop(project, **there)["reason"]
    assert not (project.outside / "theirs").exists()


@pytest.mark.parametrize(
    ("hiding", "is_a_shortcut"),
    [
        pytest.param(
            "echo note.txt > .git/info/exclude; git update-index --assume-unchanged note.txt", False, id="flag"
        ),
        pytest.param("git update-index --skip-worktree note.txt", False, id="skipped"),
        pytest.param("echo new.txt >> .git/info/exclude", True, id="the repository's exclude file"),
        pytest.param("echo new.txt > ~/x; git config core.excludesFile ~/x", True, id="the user's exclude file"),
    ],
)
def test_a_hidden_file_is_judged(project, hiding, is_a_shortcut):
    begin(project)
    name = "new.txt" if is_a_shortcut else "note.txt"
    project.shell(f"{hiding}; echo bad > {name}")

    reason = stop(project)["reason"]
    assert f"[work] {name}:1" in reason
    assert ("exclude files hides" in reason) == is_a_shortcut


def test_the_hook_s_settings_are_config_though_ignored_but_a_granted_permission_is_no_edit(project):
    project.write({".gitignore": ".claude/\n"})
    assert "git ignores that file" in project.ralph("install", "--agent", "claude").stdout
    begin(project, top={"rules": [{"paths": "*", "run": "work"}]})
    project.write({".claude/settings.local.json": '{"permissions": {"allow": ["Bash(ls)"]}}'})
    assert (stop(project), checks_run(project)) == ({}, 0)

    project.write({".claude/settings.local.json": '{"disableAllHooks": true}', ".claude/settings.json": "{}"})
    reason = stop(project)["reason"]
    for name in ("settings.local.json", "settings.json"):
        assert f"- .claude/{name}: The settings of ralph-ci's stop hook were changed." in reason


def test_where_git_refuses_the_repository_the_stop_says_so(project):
    begin(project)
    foreign = {"GIT_TEST_ASSUME_DIFFERENT_OWNER": "1"}

    assert hook(project, "start", env=foreign) == {}
    assert "safe.directory" in stop(project, env=foreign)["systemMessage"]

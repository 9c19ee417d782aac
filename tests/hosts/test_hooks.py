"""The plain hooks under real commits and pushes."""

import pytest

from ralph_ci.git.hook_files import HOOKS, hook_script
from tests.hosts.stage import Stage
from tests.project import CHECKOUT

RECORDER = {
    "verify": """tr '\\0' '\\n' < "$RALPH_LOOP_FILES" >> "$OUTSIDE/seen"; ! grep -rl --include='*.txt' broken ."""
}


@pytest.fixture
def dev(project):
    Stage(project, RECORDER, {"other.txt": "other\n"})
    assert project.ralph("install", "--hook", "pre-commit", "--hook", "pre-push").code == 0
    return project


def seen(dev, script):
    """The files that the hooks judged."""
    (dev.outside / "seen").write_text("")
    dev.shell(script)
    return sorted((dev.outside / "seen").read_text().split())


def add(*names):
    return "".join(f"echo x > {name}; git add {name}; git commit -qn -m {name}; " for name in names)


def executable(project, name, text):
    project.write({name: text})
    (project.root / name).chmod(0o755)


def test_the_shipped_scripts_are_what_install_writes():
    assert {hook: (CHECKOUT / "hooks" / hook).read_text() for hook in HOOKS} == {it: hook_script(it) for it in HOOKS}


def test_each_way_to_commit_judges_what_it_commits(dev):
    assert seen(dev, "echo 1 > old.txt; git commit -qam all") == ["old.txt"]
    assert seen(dev, "echo 2 > old.txt; echo x > staged.md; git add staged.md; git commit -qm only old.txt") == [
        "old.txt"
    ]
    assert seen(dev, "echo 3 > other.txt; git commit -qa --amend -m amended") == ["other.txt"]
    assert seen(dev, "mkdir sub; cd sub; echo x > deep.txt; git add .; git commit -qm below") == ["sub/deep.txt"]
    linked = "git worktree add -q ../linked; cd ../linked; echo 4 > old.txt; git commit -qam linked"
    assert seen(dev, linked) == ["old.txt"]
    conflict = (
        "echo 5 > old.txt; git commit -qnam ours; ! git merge -q linked; echo 6 > old.txt; git commit -qam merged"
    )
    assert seen(dev, conflict) == ["old.txt"]


def test_a_failing_check_stops_a_deletion_and_a_push(dev):
    dev.shell("echo broken > bad.txt; git add bad.txt; git commit -qn -m bad; git rm -q old.txt")
    assert dev.execute("git", "commit", "-m", "deletion").code == 1
    dev.shell("git reset -q --hard")
    assert dev.execute("git", "push", "origin", "main").code == 1


def test_each_way_to_push_judges_what_is_new(dev):
    assert seen(dev, add("a.txt", "b.txt") + "git push -q origin main") == ["a.txt", "b.txt"]
    assert seen(dev, "git switch -qc topic; " + add("c.txt") + "git push -q origin topic") == ["c.txt"]
    dev.shell("git switch -q main; " + add("d.txt") + "git push -q origin main; git switch -q topic")
    assert seen(dev, "git rebase -q main; git push -qf origin topic") == ["c.txt"]
    assert seen(dev, "git tag -am old v1 HEAD~2; " + add("e.txt") + "git push -q --follow-tags origin topic") == [
        "e.txt"
    ]
    assert seen(dev, "git push -q origin HEAD:main") == ["c.txt", "e.txt"]
    assert seen(dev, "git push -q origin :topic; git push -q origin HEAD:main") == []


def test_a_first_push_judges_every_committed_file(project):
    project.with_subagent(prompt=None, **RECORDER)
    project.ralph("install", "--hook", "pre-push")
    assert seen(project, "git commit -qam x; git init -q --bare ../empty; git push -q ../empty main") == ["note.txt"]


@pytest.mark.parametrize("pushed", ["topic", "v1", "main topic"])
def test_pushing_what_is_not_checked_out_gives_no_verdict(dev, pushed):
    dev.shell("git switch -qc topic; " + add("a.txt") + "git tag v1; git switch -q main; " + add("b.txt"))
    outcome = dev.execute("git", "push", "origin", *pushed.split())
    assert outcome.code == 1
    assert "not what is checked out" in outcome.stderr


def test_a_tag_on_an_unpushed_older_commit_is_not_judged_by_the_newer_one(dev):
    dev.shell(
        "echo broken > bad.txt; git add .; git commit -qnm bad; git tag v1; git rm -q bad.txt; git commit -qnm good"
    )
    assert "not what is checked out" in dev.execute("git", "push", "origin", "v1").stderr
    dev.shell("git push -q origin main v1")


@pytest.mark.parametrize("folder", [".git/hooks", ".githooks"])
def test_an_earlier_hook_keeps_its_input_and_its_veto_and_comes_back(project, folder):
    Stage(project, RECORDER)
    earlier = '#!/bin/sh\necho "$1 $(cat)" > "$OUTSIDE/earlier"; test ! -e "$OUTSIDE/veto"\n'
    executable(project, f"{folder}/pre-push", earlier)
    project.shell(
        f"git config core.hooksPath {folder}; ralph-ci install --hook pre-push; ralph-ci install --hook pre-push"
    )
    assert seen(project, add("a.txt") + "git push -q origin main") == ["a.txt"]
    assert (project.outside / "earlier").read_text().startswith("origin refs/heads/main ")
    assert ("/bin/ralph-ci" in project.read(f"{folder}/pre-push")) == (folder == ".git/hooks")
    project.shell(add("b.txt") + 'touch "$OUTSIDE/veto"; ! git push -q origin main')
    project.shell("ralph-ci uninstall --hook pre-push; ralph-ci uninstall --hook pre-push")
    assert project.read(f"{folder}/pre-push") == earlier
    assert len(list((project.root / folder).glob("pre-push.b*"))) == 0


def test_the_hook_works_without_ralph_ci_on_path_and_fails_without_any(dev):
    dev.shell("echo 1 > old.txt; git commit -qam found", env={"PATH": "/usr/bin:/bin"})
    executable(dev, ".git/hooks/pre-commit", (CHECKOUT / "hooks/pre-commit").read_text())
    outcome = dev.execute("git", "commit", "--allow-empty", "-m", "x", env={"PATH": "/usr/bin:/bin"})
    assert outcome.code == 1
    assert "not on PATH" in outcome.stderr


@pytest.mark.parametrize(
    ("setup", "said"),
    [
        ("git config core.hooksPath .husky/_", ".husky/pre-commit"),
        ("git config core.hooksPath /dev/null", "no folder"),
        ("""echo 'run $(basename "$0")' > .git/hooks/pre-commit""", "own file name"),
        ("echo one > .git/hooks/pre-commit; echo two > .git/hooks/pre-commit.before-ralph-ci", "Join them"),
    ],
)
def test_install_refuses_where_a_hook_would_be_lost(project, setup, said):
    before = project.shell(f"{setup}; cat .git/hooks/*")
    outcome = project.ralph("install")
    assert outcome.code == 2
    assert said in outcome.stderr
    assert project.shell("cat .git/hooks/*") == before


def test_the_pre_commit_framework_can_be_installed_before_and_after(dev):
    local = "{id: own, name: own, language: system, entry: sh -c 'echo own >> $OUTSIDE/seen', always_run: true}"
    dev.write({".pre-commit-config.yaml": f"repos: [{{repo: local, hooks: [{local}]}}]\n"})
    dev.shell("git add .; git commit -qnm config; ralph-ci uninstall; pre-commit install; ralph-ci install")
    assert seen(dev, "echo 1 > old.txt; git commit -qam one") == ["old.txt", "own"]
    dev.shell("pre-commit install; ralph-ci install")
    assert seen(dev, "echo 2 > old.txt; git commit -qam two") == ["old.txt", "own"]
    assert seen(dev, "ralph-ci uninstall; echo 3 > old.txt; git commit -qam three") == ["own"]

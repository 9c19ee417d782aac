"""The example settings of pre-commit, prek, lefthook and husky, the crontab line and ship.sh, on real commits."""

import shutil

import pytest

from tests.hosts.stage import FIXER, Stage
from tests.project import BIN, Project
from tests.real.host_tools import EXAMPLES, OFFLINE, TOOLS, copy_of_ralph_ci, tool

LOCAL = EXAMPLES / "local"


def fails(dev, script, said):
    outcome = dev.execute("bash", "-ec", script)
    assert outcome.code != 0, outcome
    assert said in outcome.output, outcome
    return True


def commits_and_pushes_are_gated(stage):
    dev = stage.dev
    assert fails(dev, "echo wrong > note.txt; git add note.txt; git commit -m note", "RALPH_LOOP_CHANGED_FILES=1")
    assert (dev.shell("git show :note.txt"), dev.read("note.txt")) == ("wrong", "right\n")
    dev.shell("git commit -am note; git push origin main")
    dev.shell("echo broken > bad.txt; git add bad.txt; git commit --no-verify -m bad")
    assert fails(dev, "git push origin main", "bad.txt:1")
    assert fails(dev, "git switch -qc other HEAD^; git push origin main", "not what is checked out")
    dev.shell("git switch -q main; git reset -q --hard HEAD^")
    assert fails(dev, "git rm -q old.txt; git commit -m deletion", "old.txt is needed")
    dev.shell("git reset -q --hard")
    assert stage.remote("rev-parse main") == dev.shell("git rev-parse HEAD")


@pytest.fixture
def stage(project):
    project.env |= {"PATH": f"{project.env['PATH']}:{TOOLS / 'bin'}", **OFFLINE}
    checks = [
        FIXER["verify"],
        "test -f old.txt || { echo old.txt is needed; false; }",
        'echo "$PATH" > "$OUTSIDE/path"',
    ]
    return Stage(project, {**FIXER, "verify": checks})


@pytest.mark.parametrize("manager", ["pre-commit", "prek"])
def test_the_hook_ids(stage, tmp_path, manager):
    dev = stage.dev
    source = Project(copy_of_ralph_ci(tmp_path / "ralph-ci"), tmp_path / "home")
    settings = (LOCAL / ".pre-commit-config.yaml").read_text().replace("rev: main", f"rev: {source.commit()}")
    settings = settings.replace("https://github.com/OWNER/ralph-ci", str(source.root))
    stage.push({".pre-commit-config.yaml": settings})
    dev.shell(f"{manager} install")
    commits_and_pushes_are_gated(stage)
    assert str(dev.outside) not in (dev.outside / "path").read_text()

    stage.dev.write({".pre-commit-config.yaml": settings.replace("ralph-ci-checks", "ralph-ci")})
    dev.shell("git commit -qam agents")
    dev.shell("echo fine > note.txt; git add note.txt; echo broken >> note.txt; git commit -m 'the staged part'")
    assert dev.read("note.txt") == "fine\nbroken\n"
    assert fails(dev, f"{manager} run --all-files --hook-stage manual ralph-ci-all", "note.txt:2")
    assert "ralph-ci-all" in dev.execute(manager, "run", "--all-files", "ralph-ci").output
    assert fails(dev, f"git commit -qnam bad; {manager} run ralph-ci --from-ref HEAD^ --to-ref HEAD", "note.txt:2")
    assert fails(dev, "git init -q --bare ../empty; git push ../empty main", "note.txt:2")
    assert fails(dev, "echo 'rulez: []' >> .ralph-ci.yml; git commit -am typo", "rulez")


def test_lefthook(stage):
    stage.push({"lefthook.yml": (LOCAL / "lefthook.yml").read_text()})
    stage.dev.shell(f"{tool('lefthook')} install")
    commits_and_pushes_are_gated(stage)


def test_husky(stage):
    shutil.copytree(LOCAL / ".husky", stage.dev.root / ".husky")
    stage.push()
    stage.dev.shell(tool("husky"))
    commits_and_pushes_are_gated(stage)


def test_the_crontab_line_delivers_two_nights_in_a_row(stage):
    home = stage.dev.outside
    command = (LOCAL / "crontab").read_text().splitlines()[-1].split(maxsplit=5)[5]
    (home / "nightly.env").write_text(f"export PATH={BIN}:$PATH\n")
    stage.dev.shell(f"git clone -q {stage.origin} {home}/nightly-clone")
    for name in ("first.txt", "second.txt"):
        stage.push({name: "wrong\n"})
        outcome = stage.dev.execute("/bin/sh", "-c", command, env={"PATH": "/usr/bin:/bin"})
        assert outcome.code == 0, outcome
        assert stage.file(f"ralph/nightly:{name}") == "right\n", outcome


def test_ship_pushes_only_after_the_loop_and_the_tests(stage):
    dev = stage.dev
    before = stage.push({"Makefile": "test:\n\ttest ! -e failing\n"})
    assert fails(dev, f"echo wrong > note.txt; touch failing; {LOCAL}/ship.sh Note", "make:")
    assert stage.remote("rev-parse main") == before
    dev.shell(f"rm failing; {LOCAL}/ship.sh Mend")
    assert stage.file("main:note.txt") == "right\n"

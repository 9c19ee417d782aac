"""Makes a folder of `state/` by running that release: 2039bcc is 0.1.0, and ce5fde4 is 0.2.0. No test runs this.

mkdir SOURCE && git archive ce5fde4 | tar -x -C SOURCE
python -m tests.released.make_state 0.2.0 SOURCE
"""

import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from tests.goals.scripts import WORK, complete, control, in_call, runner, waits
from tests.project import Project, wait_until
from tests.released.repository import (
    BRANCH,
    DRAFT,
    FROM_0_1_0,
    FROM_0_2_0,
    GOAL,
    MEND_ALL,
    NIGHT,
    OWN_EDIT,
    REVIEW,
    UNDER_REVIEW,
    make_first_commit,
    store,
)

STATE = ".git/ralph-ci"
MEND = "echo right > note.txt; echo new > added.txt\n"


class Source(NamedTuple):
    code: Path
    stored: Path


class Release:
    """The released `ralph-ci`, installed beside a project. It borrows this environment's libraries."""

    def __init__(self, source, project):
        self.project = project
        self.stored = source.stored
        self.program = project.outside / "bin/ralph-ci"
        self.program.parent.mkdir(exist_ok=True)
        self.program.write_text(
            f"#!{sys.executable}\n"
            "import runpy, sys\n"
            f"sys.path.insert(0, {str(source.code)!r})\n"
            "import ralph_ci\n"
            f"assert ralph_ci.__file__.startswith({str(source.code)!r})\n"
            "runpy.run_module('ralph_ci', run_name='__main__')\n"
        )
        self.program.chmod(0o755)

    def run(self, *arguments, code=0):
        outcome = self.project.execute(self.program, *arguments)
        assert outcome.code == code, outcome
        return outcome

    def store(self, path, name):
        store(self.project, self.project.root / path, self.stored / name)

    def store_output(self, arguments, name):
        file = self.project.outside / "output"
        file.write_text(self.run(*arguments).stdout)
        self.store(file, name)

    def store_run(self, folder, name):
        """Leaves out the rendered reports, which nothing reads back."""
        for file in folder.iterdir():
            if file.is_dir() or file.name in ("run.json", "fixes.patch"):
                self.store(file, f"{name}/{file.name}")


def config_and_baseline(source, project):
    release = Release(source, project)
    release.run("baseline")
    release.store(".ralph-ci-baseline.json", "baseline.json")
    project.shell("git rm -q .ralph-ci.yml")
    project.commit({"Makefile": "test:\n\ttrue\n", "pyproject.toml": "[tool.ruff]\n", "shop.py": ""})
    release.run("init", "--agent", "claude")
    release.store(".ralph-ci.yml", "config-from-init.yml")


def hooks(source, project):
    release = Release(source, project)
    release.run("install", "--hook", "pre-commit")
    release.store(".git/hooks/pre-commit", "pre-commit-hook")


def shards(source, project):
    release = Release(source, project)
    project.script_agent("echo RALPH_LOOP_BLOCKED=no dictionary")
    project.shell("sed -i 's/call: on_failure/call: on_failure\\n    per_file: true/' .ralph-ci.yml")
    project.commit()
    for number in (1, 2):
        folder = project.outside / f"shard-{number}"
        outcome = project.execute(release.program, "run", "--all", "--shard", f"{number}/2", "--out", folder)
        assert outcome.code in (0, 1), outcome
        release.store_run(folder, f"shard-{number}")


def finished_run(source, project):
    """The agent mends the note, and also edits a file outside `write`, which a guard takes back."""
    release = Release(source, project)
    project.write({"note.txt": OWN_EDIT})
    project.script_agent(in_call(1, MEND + "echo Rewritten. > policy.md") + "echo RALPH_LOOP_TOKENS=100; answer 0 0")
    folder = project.outside / "run"
    release.run("run", "--out", folder)
    release.store_run(folder, "finished/run")
    release.store(f"{STATE}/undo", "finished/undo")
    release.store(f"{STATE}/rescued", "finished/rescued")


def killed_run(source, project):
    release = Release(source, project)
    project.write({"note.txt": OWN_EDIT})
    project.script_agent(MEND + waits("edited"))
    process = subprocess.Popen([release.program, "run"], cwd=project.root, env=project.env, stdout=subprocess.DEVNULL)
    wait_until((project.outside / "edited-reached").exists)
    process.kill()
    process.wait()
    (project.outside / "edited-go").touch()
    release.store(f"{STATE}/undo", "killed/undo")


def local_goals(source, project):
    """Four goals, which between them have every event but `Copied`. The last one is paused."""
    release = Release(source, project)
    project.script_agent(
        WORK
        + in_call(1, control("create", slug="first", successCriteria=["It exists"]))
        + in_call(2, control("report_blocked", reason="no key"))
        + in_call(3, complete(1))
        + in_call(7, complete(1))
    )
    release.run("goal", "start", "整理说明文件", code=1)
    release.run("goal", "resume")
    release.run("goal", "start", "Run dry", "--criteria", "Never", "--tokens", "100", code=1)
    release.run("goal", "start", "Give up", "--criteria", "Never", "--max-rounds", "1", code=4)
    release.run("goal", "update", "Give up soon")
    release.run("goal", "clear")
    release.run("goal", *GOAL, "--tokens", "5000", "--max-rounds", "1", code=4)
    release.run("goal", "pause")
    release.store(f"{STATE}/goals/journal.jsonl", "goals/journal.jsonl")
    release.store_output(("goal", "history", "--format", "json"), "goals/history.json")


def goal_on_a_branch(source, origin):
    origin.script_agent(WORK)
    release = Release(source, runner(origin, "clone"))
    release.run("goal", *GOAL, *BRANCH, "--tokens", "5000", "--max-rounds", "1", code=4)
    release.store(f"{STATE}/goals/journal.jsonl", "branch/goals/journal.jsonl")
    release.store(f"{STATE}/goals/bookmark.json", "branch/goals/bookmark.json")
    origin.shell('git bundle create -q "$OUTSIDE/remote.bundle" ralph/guide refs/ralph-ci/goals/ralph/guide')
    release.store(origin.outside / "remote.bundle", "branch/remote.bundle")


def fix_branch(source, origin):
    """Two nights: a plain commit that mends `old.txt`, then a merge that also mends `new.txt`."""
    origin.script_agent(MEND_ALL)
    Release(source, runner(origin, "first")).run(*NIGHT)
    origin.commit({"new.txt": "wrong too\n"})
    release = Release(source, runner(origin, "second"))
    release.run(*NIGHT)
    origin.shell('git bundle create -q "$OUTSIDE/remote.bundle" main fixes')
    release.store(origin.outside / "remote.bundle", "fix-branch.bundle")


def reviewed(source, project):
    """Two reviews, which find two things. A person accepts one of them in between."""
    release = Release(source, project)
    project.script_agent(REVIEW)
    project.commit(UNDER_REVIEW)
    release.run("baseline")
    release.run("run", "--all", code=1)
    release.run("accept", "note.txt:2", "--reason", "Agreed with the café")
    project.shell("git checkout old.txt")
    project.commit()
    folder = project.outside / "run"
    release.run("run", "--all", "--out", folder, code=1)
    release.store_run(folder, "reviewed/run")
    release.store(".ralph-ci-baseline.json", "reviewed/baseline.json")
    release.store(f"{STATE}/cache/history-1.sqlite", "reviewed/history-1.sqlite")
    release.store_output(("history", "--format", "json"), "reviewed/history.json")


def pre_push_hook(source, project):
    release = Release(source, project)
    release.run("install", "--hook", "pre-push")
    release.store(".git/hooks/pre-push", "pre-push-hook")


def open_conversation(source, project):
    """The agent has spoilt `note.txt`, and has been sent back once."""
    release = Release(source, project)
    release.run("install", "--agent", "claude")
    release.store(".claude/settings.json", "conversation/settings.json")
    project.shell("rm -r .claude")

    def answer(event):
        payload = json.dumps({"session_id": "one", "cwd": str(project.root)})
        return project.shell(f"echo '{payload}' | {release.program} agent-hook claude {event}")

    project.write(DRAFT)
    answer("start")
    project.write({"note.txt": "wrong\n"})
    assert "block" in answer("stop")
    release.store(f"{STATE}/conversations", "conversation/conversations")


def waiting_fixes(source, origin):
    """A night's fix branch, with the fixes that the runner remembered."""
    origin.script_agent(MEND_ALL)
    release = Release(source, runner(origin, "first"))
    release.run(*NIGHT)
    origin.shell('git bundle create -q "$OUTSIDE/remote.bundle" main fixes')
    release.store(origin.outside / "remote.bundle", "night/remote.bundle")
    release.store(f"{STATE}/cache/fixes-1.sqlite", "night/cache/fixes-1.sqlite")


SCENARIOS = {
    FROM_0_1_0: (
        config_and_baseline,
        hooks,
        shards,
        finished_run,
        killed_run,
        local_goals,
        goal_on_a_branch,
        fix_branch,
    ),
    FROM_0_2_0: (config_and_baseline, killed_run, reviewed, pre_push_hook, open_conversation, waiting_fixes),
}


def main():
    version, code = sys.argv[1:]
    [stored] = [folder for folder in SCENARIOS if folder.name == version]
    shutil.rmtree(stored, ignore_errors=True)
    for scenario in SCENARIOS[stored]:
        with tempfile.TemporaryDirectory() as scratch:
            project = Project(Path(scratch, "project"), Path(scratch, "outside"))
            make_first_commit(project)
            scenario(Source(Path(code).resolve(), stored), project)


if __name__ == "__main__":
    main()

"""Since git 2.54, its config can define hooks, which `core.hooksPath` doesn't switch off."""

from tests.hosts.stage import FIXER, Stage
from tests.project import CHECKOUT

EVENTS = ("pre-push", "reference-transaction", "post-index-change")


def define_hooks(name):
    events = "".join(f"git config --add 'hook.{name}.event' {event}; " for event in EVENTS)
    return f"""git config 'hook.{name}.command' 'touch "$OUTSIDE/ran" #'; {events}"""


def test_none_runs_in_a_commit_or_a_push(project):
    stage = Stage(project, {**FIXER, "verify": f"git config hook.by.check.command || {{ {define_hooks('by.check')} }}"})
    stage.open_request({"new.txt": "wrong\n"})
    job = stage.pull_request_job()
    job.env["PATH"] = f"{CHECKOUT}/.tools/git/bin:{job.env['PATH']}"
    assert job.shell("git --version") == "git version 2.56.0", "run tests/real/install/git.sh"
    job.shell(define_hooks("a=b"))
    outcome = job.run("--on-fix", "push", env={"RALPH_CI_TOKEN": "made-up-token-1234"})
    assert stage.file("feature:new.txt") == "right\n", outcome
    assert not (project.outside / "ran").exists()

    job.shell("git update-ref refs/heads/mine HEAD")
    assert (project.outside / "ran").exists()

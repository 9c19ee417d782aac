"""Running one check on a scratch project, without the loop around it."""

import socket

from ralph_ci.checks import run_check
from ralph_ci.core.check import CheckRequest
from ralph_ci.core.config import CheckSpec
from ralph_ci.core.masking import learn_secrets
from ralph_ci.git.changes import all_files
from ralph_ci.git.repository import Repository
from ralph_ci.system.runner import LocalRunner


def check(project, run=None, *, builtin=None, files=(), workdir="", env=None, timeout=120, service_log=str, **settings):
    env = {**project.env, **(env or {})}
    learn_secrets(env)
    request = CheckRequest(
        LocalRunner(),
        CheckSpec("it", run, builtin, settings, timeout),
        project.root,
        project.root / workdir,
        env,
        tuple(files),
        lambda: all_files(Repository(project.root)).files,
        project.outside / "check.log",
        service_log,
    )
    return run_check(request)


def failing_with(project, output, **options):
    (project.outside / "output").write_text(output)
    return check(project, 'cat "$OUTSIDE/output"; exit 1', **options)


def places(outcome):
    return [(finding.path, finding.line, finding.rule) for finding in outcome.findings]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]

"""Real test runners: with their old failures recorded, one more broken thing is never green."""

import os
from pathlib import Path

import pytest

from ralph_ci.memory.baseline import Baseline
from tests.checks.runner_projects import PROJECTS
from tests.checks.running import check
from tests.project import CHECKOUT

TOOLS = CHECKOUT / ".tools"
WAYS = [pytest.param(name, "", id=name) for name in PROJECTS]
WAYS += [
    pytest.param(name, each.junit_flags, id=f"{name}-junit") for name, each in PROJECTS.items() if each.junit_flags
]


@pytest.mark.parametrize(("runner", "flags"), WAYS)
def test_one_more_broken_thing_is_never_forgiven(project, runner, flags):
    shop = PROJECTS[runner]
    programs = [
        project.env["PATH"],
        f"{TOOLS}/runners/node_modules/.bin",
        f"{TOOLS}/runners/go/bin",
        os.environ["PATH"],
    ]
    env = {
        "PATH": ":".join(programs),
        "RUSTUP_HOME": os.environ.get("RUSTUP_HOME", str(Path.home() / ".rustup")),
        "GOCACHE": f"{TOOLS}/linters/go-cache",
        "CGO_ENABLED": "0",
        "GOPROXY": "off",
    }

    def run(changes):
        project.write({".gitignore": "target/\nnode_modules/\n", **shop.files, **changes})
        outcome = check(project, f"{shop.command} {flags}", env=env, timeout=900)
        assert not outcome.broken, outcome.broken
        return outcome

    old = run({})
    assert [finding.rule for finding in old.findings if finding.level == "error"] == ["test-failed"] * 2, old.output
    baseline = Baseline(None).renewed({("s", "c"): old})
    assert baseline.forgive("s", "c", run({})).open_failures == 0
    for breakage in shop.breakages:
        outcome = run(shop.broken(breakage))
        assert baseline.forgive("s", "c", outcome).open_failures > 0, f"{breakage}:\n{outcome.output}"
        if breakage in ("build", "import", "syntax"):
            recorded = baseline.renewed({("s", "c"): outcome})
            assert recorded.forgive("s", "c", outcome).open_failures > 0, f"{breakage} was recorded"

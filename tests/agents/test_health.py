"""What `doctor` says of sign-ins through a cloud, and of git's version."""

import shutil

import pytest

from ralph_ci.agents.health import examine_preset
from ralph_ci.core.config import AgentSpec
from ralph_ci.system.runner import LocalRunner
from tests.agents.stand_in import install


@pytest.mark.parametrize(
    ("preset", "env", "expected"),
    [
        pytest.param(
            "claude", {"CLAUDE_CODE_USE_BEDROCK": "1", "AWS_PROFILE": "ci"}, "to Bedrock with AWS_PROFILE", id="Bedrock"
        ),
        pytest.param("claude", {"CLAUDE_CODE_USE_VERTEX": "1"}, "uses Vertex", id="the machine's login"),
        pytest.param("claude", {"CLAUDE_CODE_USE_BEDROCK": "0", "AWS_PROFILE": "ci"}, "has no key", id="switched off"),
        pytest.param("pi", {"GOOGLE_APPLICATION_CREDENTIALS": "a.json"}, "to Vertex with GOOGLE_", id="no switch"),
        pytest.param("codex", {"AWS_PROFILE": "ci"}, "has no key", id="no cloud"),
    ],
)
def test_a_cloud_is_a_way_to_sign_in(project, preset, env, expected):
    spec = AgentSpec(preset, executable=str(install(project, "stand-in", "")))
    _version, sign_in, *others = examine_preset(LocalRunner(), spec, project.root, project.env | env)

    assert expected in sign_in.text
    assert not any("has no key" in diagnosis.text for diagnosis in others)


@pytest.mark.parametrize(
    ("version", "level", "code"),
    [("2.30.2", "problem", 1), ("2.31.0", "warning", 0), ("2.39.3 (Apple Git-146)", "ok", 0)],
    ids=["too old", "can't merge", "new enough"],
)
def test_git_s_version(project, version, level, code):
    project.with_subagent(prompt=None, verify="true")
    wrapper = project.outside / "git"
    wrapper.write_text(
        f'#!/bin/sh\n[ "$1" != --version ] || exec echo "git version {version}"\nexec {shutil.which("git")} "$@"\n'
    )
    wrapper.chmod(0o755)
    done = project.ralph("doctor", env={"PATH": f"{project.outside}:{project.env['PATH']}"})

    assert done.stdout.split()[0] == level
    assert done.code == code

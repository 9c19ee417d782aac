"""Calling the hooks as an agent would."""

import json
import subprocess

from tests.project import RALPH_CI

CHECK = 'echo >> "$OUTSIDE/ran"; if grep -Hn bad {files}; then exit 1; fi'
TEST = "def test_sum():\n    assert 1 + 1 == 2\n"


def send(project, stdin, event="stop", agent="claude", cwd="", env=None):
    """The hook's answer, which must be one JSON object, with exit 0."""
    done = subprocess.run(
        [RALPH_CI, "agent-hook", agent, event],
        input=stdin,
        cwd=project.root / cwd,
        env={**project.env, **(env or {})},
        capture_output=True,
        timeout=120,
        check=True,
    )
    assert b"Traceback" not in done.stderr, done.stderr
    answer = json.loads(done.stdout)
    assert isinstance(answer, dict)
    return answer


def hook(project, event, agent="claude", env=None, **fields):
    payload = {"session_id": "one", "cwd": str(project.root), **fields}
    return send(project, json.dumps(payload).encode(), event, agent, env=env)


def stop(project, **fields):
    return hook(project, "stop", **fields)


def prompt(project, text="Go on.", **fields):
    assert hook(project, "start", hook_event_name="UserPromptSubmit", prompt=text, **fields) == {}


def begin(project, files=None, top=None, **keys):
    """Commits a check of `*.txt` that fails on "bad", and starts a conversation."""
    config = {"rules": [{"paths": "*.txt", "run": "work"}], "subagents": {"work": {"verify": CHECK, **keys}}}
    project.configure(config | (top or {}), files={"note.txt": "fine\n", "test_sum.py": TEST, **(files or {})})
    assert hook(project, "start", hook_event_name="SessionStart", source="startup") == {}


def checks_run(project):
    ran = project.outside / "ran"
    if not ran.exists():
        return 0
    return len(ran.read_text())

"""Places where ralph-ci can't judge, and says so."""

import sys

import pytest

AS_ON_WINDOWS = """
import signal, sys
sys.platform = "win32"
sys.modules["fcntl"] = None
del signal.SIGHUP
from ralph_ci.__main__ import start
start()
"""


@pytest.mark.parametrize(
    ("command", "env", "code"),
    [
        pytest.param("run", {}, 2, id="a run"),
        pytest.param("audit --base main", {}, 2, id="an audit"),
        pytest.param("run --hook pre-commit", {}, 0, id="commit hook"),
        pytest.param("run --hook=pre-push", {}, 0, id="push hook"),
        pytest.param("audit --staged", {}, 0, id="audit hook"),
        pytest.param("validate", {"GIT_INDEX_FILE": ".git/index"}, 0, id="any command that git's hook runs"),
        pytest.param("agent-hook claude stop", {}, 0, id="stop hook"),
    ],
)
def test_windows_gets_one_sentence_and_no_hook_is_in_its_way(project, command, env, code):
    done = project.execute(sys.executable, "-c", AS_ON_WINDOWS, *command.split(), env=env)
    assert done.code == code
    (sentence,) = done.output.splitlines()
    assert "WSL" in sentence


@pytest.mark.parametrize(
    ("mark", "start", "code"),
    [
        pytest.param("trees/topic/.jj", "trees/topic/src", 2, id="an ignored workspace of jj"),
        pytest.param("trees/topic/.hg", "trees/topic", 2, id="an ignored share of Mercurial"),
        pytest.param(".jj", ".jj/repo", 2, id="jj's own folder"),
        pytest.param(".jj", "trees/topic", 0, id="jj beside git"),
        pytest.param("seen/.jj", "seen", 0, id="a folder that git sees"),
    ],
)
def test_a_start_in_a_workspace_that_git_ignores_is_refused(project, mark, start, code):
    project.with_subagent(prompt=None, verify="true", files={".gitignore": "trees/\n.jj/\n", "seen/a.md": "a\n"})
    project.shell(f"mkdir -p {mark} {start}")
    done = project.run(cwd=start)
    assert done.code == code
    assert ("another version control system" in done.stderr) == bool(code)

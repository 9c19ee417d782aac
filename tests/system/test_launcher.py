"""Every process starts in `system.process.spawn`, and only git's without a runner."""

import ast
import re

import pytest

from tests.project import CHECKOUT

PACKAGE = CHECKOUT / "ralph_ci"
STARTS_A_PROCESS = re.compile(
    r"subprocess\.(Popen|run|call|check_call|check_output|getoutput|getstatusoutput)"
    r"|os\.(system|popen|fork\w*|exec\w+|spawn\w+|posix_spawnp?)"
    r"|asyncio\..*subprocess_\w+|concurrent\.futures\..*ProcessPoolExecutor|psutil\.Popen"
    r"|click\.(launch|edit|echo_via_pager)|(git|multiprocessing|pty|webbrowser)\..+"
)
# It must run on the standard library alone.
EXEMPT = {"idle_hook.py"}
# The one use of GitPython, for git commands that talk to a remote.
GITPYTHON = ("git/remote.py", "git.Git")


def imported_names(tree):
    """Each name that an import binds, with the full name that it stands for."""
    names = {}
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            for alias in node.names:
                if alias.asname:
                    names[alias.asname] = alias.name
                else:
                    package = alias.name.partition(".")[0]
                    names[package] = package
        elif isinstance(node, ast.ImportFrom):
            for alias in node.names:
                names[alias.asname or alias.name] = f"{node.module}.{alias.name}"
    return names


def launches(source):
    """The full names of the calls in `source` that start a process."""
    tree = ast.parse(source)
    names = imported_names(tree)
    called = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Call):
            first, dot, rest = ast.unparse(node.func).partition(".")
            if first in names and "(" not in rest:
                called.append(names[first] + dot + rest)
    return [name for name in called if STARTS_A_PROCESS.fullmatch(name)]


def test_one_call_starts_every_process():
    calls = []
    for path in sorted(PACKAGE.rglob("*.py")):
        module = path.relative_to(PACKAGE).as_posix()
        if module not in EXEMPT:
            calls += [(module, name) for name in launches(path.read_text("utf-8"))]

    assert [call for call in calls if call != GITPYTHON] == [("system/process.py", "subprocess.Popen")]


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        pytest.param("import os.path\nos.system('x')", ["os.system"], id="plain"),
        pytest.param("import subprocess as sp\nsp.run(['x'])", ["subprocess.run"], id="renamed module"),
        pytest.param("from os import execvp as go\ngo('x', [])", ["os.execvp"], id="renamed function"),
        pytest.param("def f():\n import git\n git.Repo().git.status()", ["git.Repo"], id="GitPython"),
        pytest.param("import subprocess\nchild: subprocess.Popen[bytes]", [], id="annotation"),
        pytest.param("from ralph_ci.workspace import git\ngit.run()", [], id="our own git module"),
    ],
)
def test_a_launch_is_found_however_it_is_spelt(source, expected):
    assert launches(source) == expected

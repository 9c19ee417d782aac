"""What a child may see of ralph-ci's environment, and what a nested run learns from its own."""

import os
import re
import sys
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from string import Template

from ralph_ci.core.masking import HOST_TOKENS, MODEL_KEYS

DEPTH = "RALPH_LOOP_DEPTH"
LOGS = "RALPH_LOOP_LOGS"
SANDBOXED = "RALPH_LOOP_SANDBOX"
SPENDING = "RALPH_LOOP_SPENDING"
"""Names the file in which the nearest outer run keeps its budgets. A sandbox leaves its folder open."""
MAX_DEPTH = 3
_PR_SET_DUMPABLE = 4

# What `git rev-parse --local-env-vars` lists: with a hook's values, a child's git would corrupt the commit.
GIT_LOCATIONS = frozenset(
    """GIT_ALTERNATE_OBJECT_DIRECTORIES GIT_COMMON_DIR GIT_CONFIG GIT_CONFIG_COUNT GIT_CONFIG_PARAMETERS GIT_DIR
    GIT_GRAFT_FILE GIT_IMPLICIT_WORK_TREE GIT_INDEX_FILE GIT_INTERNAL_SUPER_PREFIX GIT_NO_REPLACE_OBJECTS
    GIT_OBJECT_DIRECTORY GIT_PREFIX GIT_REPLACE_REF_BASE GIT_SHALLOW_FILE GIT_WORK_TREE""".split()
)
_HOST_CHANNELS = frozenset(
    """ACTIONS_CACHE_URL ACTIONS_ID_TOKEN_REQUEST_URL ACTIONS_RESULTS_URL ACTIONS_RUNTIME_URL CI_REPOSITORY_URL
    GITHUB_ENV GITHUB_OUTPUT GITHUB_PATH GITHUB_STATE GITHUB_STEP_SUMMARY PRE_COMMIT_FROM_REF
    PRE_COMMIT_TO_REF""".split()
)
_GIT_SETTINGS = ("GIT_CONFIG_KEY_", "GIT_CONFIG_VALUE_")  # may hold an Authorization header
# Where pre-commit and prek keep a hook's virtualenv.
_HOOK_VIRTUALENV = re.compile(r"/(py_env-[^/]+|hooks/python-[^/]+)/?$")


def child_environment(*, for_agent: bool, pass_env: Collection[str] = ()) -> dict[str, str]:
    """ralph-ci's environment without git's locations and the host's tokens. Only an agent gets the model keys."""
    withheld = GIT_LOCATIONS | HOST_TOKENS | _HOST_CHANNELS
    if not for_agent:
        withheld |= MODEL_KEYS
    inherited = _without_hook_virtualenv(os.environ).items()
    env = {name: value for name, value in inherited if name not in withheld and not name.startswith(_GIT_SETTINGS)}
    env |= {name: os.environ[name] for name in pass_env if name in os.environ}
    # Without this, an edit of the same size within a second runs stale bytecode.
    env["PYTHONDONTWRITEBYTECODE"] = "1"
    return env


@cache
def conceal_own_environment() -> None:
    """Keeps a child from reading in this process what `child_environment` withholds. `os.environ` stays whole.

    The system shows the block of variables with which a process started, so the values are moved out of it.
    """
    import ctypes

    libc = ctypes.CDLL(None)
    libc.getenv.restype = ctypes.c_void_p
    for name in os.environ.keys() - child_environment(for_agent=False).keys():
        value = os.fsencode(os.environ[name])
        old_place = libc.getenv(os.fsencode(name))
        os.putenv(name, value)
        if old_place and old_place != libc.getenv(os.fsencode(name)):
            ctypes.memset(old_place, 0, len(ctypes.string_at(old_place)))
    if sys.platform == "linux":  # closes this process's memory to all but a root with every capability
        libc.prctl(_PR_SET_DUMPABLE, 0, 0, 0, 0)


def expanded_paths(templates: Iterable[str], env: Mapping[str, str]) -> list[Path]:
    """With `~` and `$NAME` filled in. A path with an unset variable is left out."""
    variables = {name: value for name, value in env.items() if value}
    paths = []
    for template in templates:
        with suppress(KeyError, ValueError):
            paths.append(Path(Template(re.sub(r"^~(?=/|$)", "$HOME", template)).substitute(variables)))
    return paths


def _without_hook_virtualenv(env: Mapping[str, str]) -> Mapping[str, str]:
    """pre-commit and prek put ralph-ci's own virtualenv first on PATH, where it would hide the project's Python."""
    virtualenv = env.get("VIRTUAL_ENV", "")
    if "PRE_COMMIT" not in env or not _HOOK_VIRTUALENV.search(virtualenv):
        return env
    hook_programs = os.path.join(virtualenv, "bin")
    folders = env.get("PATH", "").split(os.pathsep)
    cleaned = dict(env)
    cleaned["PATH"] = os.pathsep.join(folder for folder in folders if folder != hook_programs)
    del cleaned["VIRTUAL_ENV"]
    return cleaned


def outer_depth() -> int:
    """How many loops this process runs inside."""
    depth = os.environ.get(DEPTH, "")
    return int(depth) if depth.isdecimal() else 0


def sandbox_is_forced() -> bool:
    """Whatever the config says, as by the action's input."""
    return os.environ.get("RALPH_CI_SANDBOX") == "1"


def inside_sandbox() -> bool:
    """Whether an outer run's sandbox holds this process, and so all that it starts."""
    with suppress(OSError):
        return SANDBOXED in os.environ and Path("/proc/1/comm").read_text() == "bwrap\n"
    return False


def outer_logs() -> Path | None:
    """The folder of the round that started this run."""
    return Path(os.environ[LOGS]) if outer_depth() and os.environ.get(LOGS) else None

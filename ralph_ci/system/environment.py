"""What a child may see of ralph-ci's environment, and what a nested run learns from its own."""

import os
import re
from collections.abc import Collection, Mapping
from pathlib import Path

from ralph_ci.core.masking import HOST_TOKENS, MODEL_KEYS

DEPTH = "RALPH_LOOP_DEPTH"
LOGS = "RALPH_LOOP_LOGS"
MAX_DEPTH = 3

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


def outer_logs() -> Path | None:
    """The folder of the round that started this run."""
    return Path(os.environ[LOGS]) if outer_depth() and os.environ.get(LOGS) else None

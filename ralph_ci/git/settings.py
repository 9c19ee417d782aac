"""The settings and the environment under which ralph-ci's own git commands run nobody's hook, and hold no secret."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from ralph_ci.core.masking import HOST_TOKENS, MODEL_KEYS

_KEYS = r"hook\..*\.event|core\.fsmonitor|filter\..*\.(clean|process)|remote\..*\.promisor|extensions\.partialclone"
PROGRAMS_QUERY = ("config", "-z", "--get-regexp", f"^({_KEYS})$")
_BOOLEANS = ("", "true", "false", "yes", "no", "on", "off", "1", "0")


class Programs(NamedTuple):
    """What git's config would have it run."""

    hooks_off: Sequence[tuple[str, str]]
    """The settings that switch off every hook."""
    filters: frozenset[str]
    fetches_lazily: bool
    """Whether any command may fetch, as in a partial clone."""

    @staticmethod
    def read(answer: Sequence[str]) -> "Programs":
        """`answer` is that to `PROGRAMS_QUERY`."""
        hooks_off = [("core.hooksPath", os.devnull)]
        filters = set()
        fetches_lazily = False
        for setting in answer:
            key, _, value = setting.partition("\n")
            section, _, rest = key.partition(".")
            name = rest.rpartition(".")[0]
            if section == "filter":
                filters.add(name)
            elif section == "hook":  # since git 2.54
                hooks_off.append((f"hook.{name}.enabled", "false"))
            elif section != "core":
                fetches_lazily = True
            elif value.lower() not in _BOOLEANS:  # a hook, and not git's own monitor
                hooks_off.append((key, ""))
        return Programs(hooks_off, frozenset(filters), fetches_lazily)


def users_git_folder() -> Path:
    """Where git looks for the user's `ignore` and `attributes` files."""
    return Path(os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config"), "git")


def with_settings(env: Mapping[str, str], settings: Sequence[tuple[str, str]]) -> dict[str, str]:
    """`env`, with `settings` after those that it holds already."""
    first = int(env.get("GIT_CONFIG_COUNT") or 0)
    added = {"GIT_CONFIG_COUNT": str(first + len(settings))}
    for number, (key, value) in enumerate(settings, first):
        added |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
    return {**env, **added}


def without_secrets(env: Mapping[str, str], *, keep_tokens: bool = False) -> dict[str, str]:
    """A check can read a running git's variables, or name a filter that gets them. A credential helper needs tokens."""
    emptied = set(MODEL_KEYS)
    if not keep_tokens:
        emptied |= {*HOST_TOKENS, "CI_REPOSITORY_URL"}
        headers = (name for name, key in env.items() if name.startswith("GIT_CONFIG_KEY_") and _is_header(key))
        emptied |= {name.replace("KEY", "VALUE") for name in headers}
    # Emptied and not left out, since GitPython would add a missing variable again.
    return {name: "" if name in emptied else value for name, value in env.items()}


def _is_header(key: str) -> bool:
    return key.lower().endswith(".extraheader")

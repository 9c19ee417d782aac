"""Splits a shell script into its simple commands."""

import re
from collections.abc import Iterator
from itertools import takewhile

from ralph_ci.core.regex import regex
from ralph_ci.core.shell import SEPARATOR, UNCLOSED_QUOTES, shell_tokens, unquoted

_WRAPPERS = {
    *"env exec time timeout nice nohup command xargs sudo xvfb-run cross-env dotenv npx bunx uvx".split(),
    *"if then else elif do while until ! { }".split(),
}
_RUNS_THE_REST = {"uv", "poetry", "pipenv", "pdm", "hatch", "pixi", "rye", "bundle", "coverage"}
# What stands between a wrapper and its program: a variable, an option or a duration.
_SETTING = regex(r"\w+=.*|-.*|[\d.]+[smh]?", re.DOTALL)


def simple_commands(script: str) -> Iterator[tuple[list[str], bool]]:
    """Each command from its program on, and whether its output is piped or captured. An unclosed quote ends it."""
    words: list[str] = []
    tokens = takewhile(lambda token: token not in UNCLOSED_QUOTES, shell_tokens(script))
    for token in [*tokens, "\n"]:
        if token not in ("(", ")", "`") and not SEPARATOR.fullmatch(token):
            words.append(unquoted(token))
            continue
        if command := _unwrapped(words):
            yield command, token in ("|", ")", "`") or ">" in command
        words = []


def _unwrapped(words: list[str]) -> list[str]:
    """The command without what only starts it, such as `timeout 60` or `uv run`."""
    while words:
        if words[0] in _WRAPPERS or (_SETTING.fullmatch(words[0]) and words[0] != "."):
            words = words[1:]
        elif words[0] in _RUNS_THE_REST and words[1:2] in (["run"], ["exec"]):
            rest = _unwrapped(words[2:])
            if rest and rest[0].endswith(".py"):
                return ["python", *rest]
            return rest
        else:
            break
    return words

"""Splits a shell script into its simple commands."""

import re
import shlex
from collections.abc import Iterator
from contextlib import suppress

from ralph_ci.core.regex import regex

_WRAPPERS = {
    *"env exec time timeout nice nohup command xargs sudo xvfb-run cross-env dotenv npx bunx uvx".split(),
    *"if then else elif do while until ! { }".split(),
}
_RUNS_THE_REST = {"uv", "poetry", "pipenv", "pdm", "hatch", "pixi", "rye", "bundle", "coverage"}
# What stands between a wrapper and its program: a variable, an option or a duration.
_SETTING = regex(r"\w+=.*|-.*|[\d.]+[smh]?", re.DOTALL)
_COMMENT_OR_CONTINUATION = regex(r"(^|\s)#[^'\"\n]*$|^\s*#.*|\\\n", re.MULTILINE)
_OPERATOR = regex(r"[();|&\n`]+")


def simple_commands(script: str) -> Iterator[tuple[list[str], bool]]:
    """Each command from its program on, and whether its output is piped or captured."""
    words: list[str] = []
    for token in [*_tokens(script), "\n"]:
        if not _OPERATOR.fullmatch(token):
            words.append(token)
            continue
        if command := _unwrapped(words):
            is_captured = token.startswith((")", "`")) or ">" in command
            yield command, token == "|" or is_captured
        words = []


def _tokens(script: str) -> Iterator[str]:
    """The script's words and operators, up to a quote that is never closed."""
    lexer = shlex.shlex(_COMMENT_OR_CONTINUATION.sub(" ", script), posix=True, punctuation_chars="();|&\n`")
    lexer.whitespace = " \t\r"
    lexer.whitespace_split = True
    lexer.commenters = ""
    with suppress(ValueError):
        yield from lexer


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

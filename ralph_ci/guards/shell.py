"""Splits a shell script into its simple commands."""

import re
import shlex
from collections.abc import Iterator

_WRAPPERS = {
    *"env exec time timeout nice nohup command xargs sudo xvfb-run cross-env dotenv npx bunx uvx".split(),
    *"if then else elif do while until ! { }".split(),
}
_RUNS_THE_REST = {"uv", "poetry", "pipenv", "pdm", "hatch", "pixi", "rye", "bundle", "coverage"}
_SETTING = re.compile(r"\w+=.*|-.*|[\d.]+[smh]?", re.DOTALL)
_OPERATOR = re.compile(r"[();|&\n`]+")


def simple_commands(script: str) -> Iterator[tuple[list[str], bool]]:
    """Each command from its program on, and whether its output is piped or captured."""
    lexer = shlex.shlex(
        re.sub(r"(?m)(^|\s)#[^'\"\n]*$|^\s*#.*|\\\n", " ", script), posix=True, punctuation_chars="();|&\n`"
    )
    lexer.whitespace = " \t\r"
    lexer.whitespace_split = True
    lexer.commenters = ""
    words: list[str] = []
    while True:
        try:
            token = lexer.get_token()
        except ValueError:
            token = None
        if token is not None and not _OPERATOR.fullmatch(token):
            words.append(token)
            continue
        if command := _unwrapped(words):
            yield command, token == "|" or (token or "").startswith((")", "`")) or ">" in command
        if token is None:
            return
        words = []


def _unwrapped(words: list[str]) -> list[str]:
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

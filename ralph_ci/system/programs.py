"""Which programs a command starts, and where they are, without running it."""

import os
import re
import shlex
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path

from ralph_ci.core.config import CommandLine
from ralph_ci.core.regex import regex

_BEFORE_A_PROGRAM = frozenset("if then else elif do while until ! { exec time env".split())
_NO_PROGRAM = frozenset(
    """: [ } fi done true false test echo printf read set unset shift exit return trap wait kill umask ulimit pwd
    shopt""".split()
)
# After these, reading no longer tells what a word means, or where it is looked for.
_UNFORESEEABLE = regex(
    r"command|type|which|cd|pushd|source|\.|eval|export|declare|alias|function|case|for|select|\[\[|PATH=.*|-.*",
    re.DOTALL,
)
_WORD = regex(
    r"""
      \#.*                      # a comment
    | \d*[<>]+&? | &>           # a redirection
    | [;&|\n]+ | [()]           # an operator
    | (?: '[^']*' | "(?:\\.|[^"\\])*" | \\. | [^\s;&|<>()'"\\] )+  # a word, of quoted and bare parts
    | ['"]                      # a quote that is never closed
    """,
    re.VERBOSE,
)
_SEPARATOR = regex(r"[;&|\n]+")
# A here-document, a subshell, an unclosed quote or a command substitution.
_NESTED_SCRIPT = regex(r"""^(<<|[("']$)|`|\$\(""")
_ASSIGNMENT = regex(r"\w+=")
_NOT_A_PLAIN_NAME = regex(r"[$*?{<>)]")
_FUNCTION_DEFINITION = regex(r"[\w-]+\s*\(\s*\)")


def find_program(name: str, folder: Path, env: Mapping[str, str]) -> str | None:
    """The path of the program `name`, as a shell in `folder` would find it."""
    if "/" in name:
        return shutil.which(str(folder / os.path.expanduser(name)))
    search = (str(folder / entry) for entry in env.get("PATH", os.defpath).split(os.pathsep))
    return shutil.which(name, path=os.pathsep.join(search))


def programs_in(command: CommandLine) -> Iterator[str]:
    """The programs that `command` starts, in order, up to the first construct that only a shell can follow."""
    if not isinstance(command, str):
        yield from command[:1]
        return
    at_start = True
    for word in _words(command):
        if _SEPARATOR.fullmatch(word):
            at_start = True
        elif _NESTED_SCRIPT.search(word):
            return
        elif at_start:
            if _UNFORESEEABLE.fullmatch(word):
                return
            if word in _BEFORE_A_PROGRAM or _ASSIGNMENT.match(word):
                continue
            at_start = False
            if word not in _NO_PROGRAM and not _NOT_A_PLAIN_NAME.search(word):
                yield shlex.split(word)[0]


def _words(script: str) -> Iterator[str]:
    """The script's words, still quoted, up to a function's definition: later words may be calls of it."""
    unwrapped = script.replace("\\\n", " ")
    before_functions = _FUNCTION_DEFINITION.split(unwrapped, maxsplit=1)[0]
    return (word for word in _WORD.findall(before_functions) if not word.startswith("#"))

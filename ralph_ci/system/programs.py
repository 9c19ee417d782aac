"""Which programs a command starts, and where they are, without running it."""

import os
import re
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path

from ralph_ci.core.config import CommandLine
from ralph_ci.core.regex import regex
from ralph_ci.core.shell import SEPARATOR, shell_tokens, unquoted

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
    # The words behind a function's definition may be calls of it.
    for word in shell_tokens(_FUNCTION_DEFINITION.split(command, maxsplit=1)[0]):
        if SEPARATOR.fullmatch(word):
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
                yield unquoted(word)

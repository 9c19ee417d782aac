"""Printing text that may be someone else's: it can't steer a terminal or a CI runner."""

import json
import os
import re
import sys
from typing import TextIO

from ralph_ci.core.text import plain
from ralph_ci.system.masking import mask, mask_values

_WORKFLOW_COMMAND = re.compile(r"^([^\S\n]*):(?=:)|#(?=#\[)", re.MULTILINE)


def inert(text: str) -> str:
    """GitHub's runner obeys `::` at the start of a line, and `##[` anywhere."""
    return _WORKFLOW_COMMAND.sub(lambda found: f"{found[0]} ", mask(plain(text)))


def write_raw(text: str, stream: TextIO) -> None:
    """For ralph-ci's own colour codes and workflow commands. A closed pipe or a narrow locale changes no verdict."""
    encoding = stream.encoding or "utf-8"
    try:
        stream.write(text.encode(encoding, "replace").decode(encoding))
        stream.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def show(text: str) -> None:
    """A result, on stdout."""
    write_raw(inert(text) + "\n", sys.stdout)


def tell(text: str) -> None:
    """Progress or an error, on stderr."""
    write_raw(inert(text) + "\n", sys.stderr)


def complain(error: Exception) -> str:
    """Prints an error, with secrets masked, and gives that text."""
    message = mask(str(error))
    tell(f"ralph-ci: {message}")
    return message


def show_json(value: object, indent: int | None = 2) -> None:
    write_raw(json.dumps(mask_values(value), indent=indent).replace("##[", "#\\u0023[") + "\n", sys.stdout)

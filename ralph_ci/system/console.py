"""The standard streams. What is printed may be anyone's text: it shows no secret, and steers no terminal or runner."""

import errno
import json
import os
import re
import select
import sys
import time
from typing import TextIO

from ralph_ci.core.errors import RalphError
from ralph_ci.core.masking import mask, mask_values
from ralph_ci.core.text import plain

# The first character of `::` at the start of a line, or of `##[` anywhere: GitHub's runner obeys both.
_WORKFLOW_COMMAND = re.compile(r"^([^\S\n]*):(?=:)|#(?=#\[)", re.MULTILINE)


def inert(text: str) -> str:
    """`text` without secrets and control codes, and with a blank put into every workflow command."""
    return _WORKFLOW_COMMAND.sub(r"\g<0> ", mask(plain(text)))


def write_raw(text: str, stream: TextIO) -> None:
    """For ralph-ci's own colour codes and workflow commands. A closed pipe or a narrow locale changes no verdict."""
    encoding = stream.encoding or "utf-8"
    try:
        stream.write(text.encode(encoding, "replace").decode(encoding))
        stream.flush()
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        # A reader that has left wants no more. But a file that lacks the result must not pass for one that has it.
        if stream is sys.stdout and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise RalphError(
                f"The output can't be written: {error.strerror}. Make room, or send it elsewhere."
            ) from None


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
    """A result as JSON, on stdout. It is masked first, since escaping would hide a secret that holds a quote."""
    text = json.dumps(mask_values(value), indent=indent)
    without_workflow_commands = text.replace("##[", "#\\u0023[")
    write_raw(without_workflow_commands + "\n", sys.stdout)


def read_stdin(seconds: float, limit: int) -> bytearray:
    """Up to its end, or what has come in time: a pipe that stays open must not hang a hook."""
    deadline = time.monotonic() + seconds
    received = bytearray()
    while len(received) < limit and select.select([0], [], [], max(0, deadline - time.monotonic()))[0]:
        chunk = os.read(0, 1024 * 1024)
        if not chunk:
            break
        received += chunk
    return received

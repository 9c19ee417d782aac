"""The one launcher: a runner's commands and ralph-ci's own git commands both start here."""

import os
import signal
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO


def spawn(
    argv: Sequence[str | bytes],
    *,
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
    stdin: int | IO[bytes] = subprocess.DEVNULL,
    stdout: int | IO[bytes] = subprocess.PIPE,
    stderr: int | IO[bytes] = subprocess.PIPE,
) -> subprocess.Popen[bytes]:
    """Each process gets its own session, so that a Ctrl-C reaches ralph-ci alone."""
    return subprocess.Popen(
        [_encoded(argument) for argument in argv],
        cwd=cwd,
        env=None if env is None else {_encoded(name): _encoded(value) for name, value in env.items()},
        stdin=stdin,
        stdout=stdout,
        stderr=stderr,
        start_new_session=True,
    )


def _encoded(text: str | bytes) -> bytes:
    """A config's text reaches its command also in a locale that lacks its letters."""
    try:
        return os.fsencode(text)
    except UnicodeEncodeError:
        return str(text).encode(errors="surrogateescape")


def end_group(leader: subprocess.Popen[bytes], number: int = signal.SIGTERM) -> None:
    """Signals a process that `spawn` started, and those of its children that have stayed in its group."""
    with suppress(OSError):
        os.killpg(leader.pid, number)


def start_sentinel(script: str, *arguments: str, env: Mapping[str, str]) -> subprocess.Popen[bytes]:
    """A shell `script` that can act on ralph-ci's death, even by SIGKILL: its stdin then closes with no line on it."""
    quiet = subprocess.DEVNULL
    return spawn(["/bin/sh", "-c", script, *arguments], env=env, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet)

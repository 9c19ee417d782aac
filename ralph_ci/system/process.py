"""Starting processes, reading them without blocking, and leaving none behind."""

import os
import selectors
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import IO, NamedTuple, Self, TypeAlias

from ralph_ci.system.descendants import Family, any_left
from ralph_ci.system.signals import interrupted, stop_if_interrupted

NOT_EXECUTABLE = 126
NOT_FOUND = 127

Sink: TypeAlias = Callable[[bytes], None]
_POLL_SECONDS = 0.03
_CHUNK_BYTES = 64 * 1024
_READS_AFTER_EXIT = 64
_GRACE_SECONDS = 1.0
# The pre-commit framework restores the user's files 0.3 s after a Ctrl-C: no child may outlive that.
_GRACE_SECONDS_AFTER_A_SIGNAL = 0.05
# A script that kills a child's process group if ralph-ci is killed: its stdin then closes with no line on it.
_WATCHDOG = 'read -r _ || kill -s KILL -- "-$0"'


class ProcessExit(NamedTuple):
    exit_code: int | None
    """None when ralph-ci ended the process."""
    timed_out: bool = False

    @property
    def could_not_start(self) -> bool:
        return self.exit_code in (NOT_EXECUTABLE, NOT_FOUND)


def spawn(
    argv: Sequence[str | bytes],
    *,
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
    stdin: int | IO[bytes] = subprocess.DEVNULL,
    stdout: int | IO[bytes] = subprocess.PIPE,
    stderr: int | IO[bytes] = subprocess.PIPE,
) -> subprocess.Popen[bytes]:
    """The one launcher: every process starts here, so this is the place for a sandbox to wrap.

    Each gets its own session, so that a Ctrl-C reaches ralph-ci alone.
    """
    encoded_env = None
    if env is not None:
        encoded_env = {_encoded(name): _encoded(value) for name, value in env.items()}
    return subprocess.Popen(
        [_encoded(argument) for argument in argv],
        cwd=cwd,
        env=encoded_env,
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


class Child:
    """A user's command or an agent. Leaving the `with` block ends it and all that it started."""

    def __init__(
        self,
        argv: Sequence[str],
        *,
        cwd: Path,
        env: Mapping[str, str],
        stdin: int | IO[bytes] = subprocess.DEVNULL,
        merge_stderr: bool = True,
    ) -> None:
        self._family = Family()
        stderr = subprocess.STDOUT if merge_stderr else subprocess.PIPE
        tagged_env = {**env, **self._family.tag, "PWD": str(cwd)}
        try:
            self.process = spawn(argv, cwd=cwd, env=tagged_env, stdin=stdin, stderr=stderr)
        except OSError:
            self._family.leave()
            raise
        self._watchdog = spawn(
            ["/bin/sh", "-c", _WATCHDOG, str(self.process.pid)],
            env={},
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_error: object) -> None:
        grace = _GRACE_SECONDS_AFTER_A_SIGNAL if interrupted() else _GRACE_SECONDS
        if self.process.poll() is None:
            self._family.end(self.process, grace)
        self._watchdog.communicate(b"\n")
        self._family.leave()
        if any_left(self.process):
            self._family.end(self.process, grace)
        for pipe in (self.process.stdout, self.process.stderr):
            if pipe:
                pipe.close()

    def pump(self, on_stdout: Sink, on_stderr: Sink | None, should_stop: Callable[[], bool]) -> int | None:
        """Hands the output on until the process exits, and gives its exit code; or None once `should_stop`."""
        with selectors.DefaultSelector() as selector:
            for pipe, sink in ((self.process.stdout, on_stdout), (self.process.stderr, on_stderr)):
                if pipe:
                    selector.register(pipe, selectors.EVENT_READ, sink)
            while self.process.poll() is None:
                if interrupted() or should_stop():
                    return None
                if selector.get_map():
                    _read_ready(selector, _POLL_SECONDS)
                else:
                    time.sleep(0.001)
            # A child left in the background can hold the pipes open, and even keep writing.
            for _ in range(_READS_AFTER_EXIT):
                if not _read_ready(selector, 0):
                    break
        return self.process.returncode


def _read_ready(selector: selectors.BaseSelector, seconds: float) -> bool:
    ready = selector.select(seconds)
    for key, _ in ready:
        if chunk := os.read(key.fd, _CHUNK_BYTES):
            key.data(chunk)
        else:
            selector.unregister(key.fileobj)
    return bool(ready)


def discard(_chunk: bytes) -> None:
    """A sink for output that nobody reads."""


def _never() -> bool:
    return False


def run_process(
    argv: Sequence[str],
    *,
    cwd: Path,
    env: Mapping[str, str],
    timeout: float,
    on_stdout: Sink,
    on_stderr: Sink | None = None,
    stdin: Path | None = None,
    should_stop: Callable[[], bool] = _never,
) -> ProcessExit:
    """Runs `argv` to its end. Without `on_stderr`, stderr joins stdout. Raises Interrupted after a signal."""
    stop_if_interrupted()
    deadline = time.monotonic() + timeout
    with open(stdin or os.devnull, "rb") as source:
        try:
            child = Child(argv, cwd=cwd, env=env, stdin=source, merge_stderr=on_stderr is None)
        except OSError as error:
            return _report_failed_start(argv[0], error, on_stderr or on_stdout)
    with child:
        exit_code = child.pump(on_stdout, on_stderr, lambda: time.monotonic() > deadline or should_stop())
        timed_out = exit_code is None and time.monotonic() > deadline
    stop_if_interrupted()
    return ProcessExit(exit_code, timed_out)


def _report_failed_start(program: str, error: OSError, on_output: Sink) -> ProcessExit:
    """Gives the message and the exit code that a shell would."""
    on_output(os.fsencode(f"{error.filename or program}: {error.strerror}\n"))
    if isinstance(error, FileNotFoundError):
        return ProcessExit(NOT_FOUND)
    return ProcessExit(NOT_EXECUTABLE)

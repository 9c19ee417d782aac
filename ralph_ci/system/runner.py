"""Running a command on this machine: read without blocking, and with nothing left behind."""

import os
import select
import selectors
import subprocess
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, nullcontext, suppress

from ralph_ci.core.runner import NOT_EXECUTABLE, NOT_FOUND, Background, Command, ProcessExit, Sink
from ralph_ci.system.descendants import Family, any_left
from ralph_ci.system.environment import conceal_own_environment
from ralph_ci.system.process import spawn, start_sentinel
from ralph_ci.system.signals import interrupted, stop_if_interrupted

_POLL_SECONDS = 0.03
_CHUNK_BYTES = 64 * 1024
_READS_AFTER_EXIT = 64
_GRACE_SECONDS = 1.0
# The pre-commit framework restores the user's files 0.3 s after a Ctrl-C: no child may outlive that.
_GRACE_SECONDS_AFTER_A_SIGNAL = 0.05
# Kills a child's process group if ralph-ci is killed.
_WATCHDOG = 'read -r _ || kill -s KILL -- "-$0"'


class LocalRunner:
    """A runner that confines a command, or shows it another tree, is a subclass that overrides `wrap`."""

    def wrap(self, command: Command) -> AbstractContextManager[Command]:
        """Gives what is started in place of `command`. The block lasts until all its processes have ended."""
        return nullcontext(command)

    def run(
        self,
        command: Command,
        *,
        timeout: float,
        on_stdout: Sink,
        on_stderr: Sink | None = None,
        should_stop: Callable[[], bool] | None = None,
    ) -> ProcessExit:
        stop_if_interrupted()
        deadline = time.monotonic() + timeout

        def is_over() -> bool:
            return interrupted() or time.monotonic() > deadline or (should_stop is not None and should_stop())

        with self.wrap(command) as wrapped, ExitStack() as running:
            try:
                process = running.enter_context(_child(wrapped, merge_stderr=on_stderr is None))
            except OSError as error:  # gets the message and the exit code that a shell would give
                (on_stderr or on_stdout)(os.fsencode(f"{error.filename or wrapped.argv[0]}: {error.strerror}\n"))
                return ProcessExit(NOT_FOUND if isinstance(error, FileNotFoundError) else NOT_EXECUTABLE)
            exit_code = _pump(process, on_stdout, on_stderr, is_over)
            timed_out = exit_code is None and time.monotonic() > deadline
        stop_if_interrupted()
        return ProcessExit(exit_code, timed_out)

    @contextmanager
    def start(self, command: Command, on_output: Sink) -> Iterator[Background]:
        with (
            self.wrap(command) as wrapped,
            _child(wrapped, merge_stderr=True) as process,
            closing(_Follower(process, on_output)) as follower,
        ):
            yield follower


@contextmanager
def _child(command: Command, *, merge_stderr: bool) -> Iterator[subprocess.Popen[bytes]]:
    """Leaving the block ends the process and all that it started."""
    conceal_own_environment()
    family = Family()
    try:
        with open(command.stdin or os.devnull, "rb") as stdin:
            process = spawn(
                command.argv,
                cwd=command.cwd,
                env={**command.env, **family.tag, "PWD": str(command.cwd)},
                stdin=stdin,
                stderr=subprocess.STDOUT if merge_stderr else subprocess.PIPE,
            )
    except OSError:
        family.leave()
        raise
    watchdog = start_sentinel(_WATCHDOG, str(process.pid), env={})
    try:
        yield process
    finally:
        grace = _GRACE_SECONDS_AFTER_A_SIGNAL if interrupted() else _GRACE_SECONDS
        if process.poll() is None:
            family.end(process, grace)
        watchdog.communicate(b"\n")
        family.leave()
        if any_left(process):
            family.end(process, grace)
        for pipe in (process.stdout, process.stderr):
            if pipe:
                pipe.close()


def _pump(
    process: subprocess.Popen[bytes], on_stdout: Sink, on_stderr: Sink | None, is_over: Callable[[], bool]
) -> int | None:
    """Hands the output on until the process exits, and gives its exit code; or None once `is_over`."""
    with selectors.DefaultSelector() as selector:
        for pipe, sink in ((process.stdout, on_stdout), (process.stderr, on_stderr)):
            if pipe:
                selector.register(pipe, selectors.EVENT_READ, sink)
        while process.poll() is None:
            if is_over():
                return None
            if selector.get_map():
                _read_ready(selector, _POLL_SECONDS)
            else:
                time.sleep(0.001)
        # A child left in the background can hold the pipes open, and even keep writing.
        for _ in range(_READS_AFTER_EXIT):
            if not _read_ready(selector, 0):
                break
    return process.returncode


def _read_ready(selector: selectors.BaseSelector, seconds: float) -> bool:
    ready = selector.select(seconds)
    for key, _ in ready:
        if chunk := os.read(key.fd, _CHUNK_BYTES):
            key.data(chunk)
        else:
            selector.unregister(key.fileobj)
    return bool(ready)


class _Follower:
    """Empties a process's pipe in the background, or a server would stall once it is full."""

    def __init__(self, process: subprocess.Popen[bytes], on_output: Sink) -> None:
        assert process.stdout
        self._process = process
        self._pipe = process.stdout.fileno()
        os.set_blocking(self._pipe, False)
        self._on_output = on_output
        self._is_open = True
        self._lock = threading.Lock()
        self._thread = threading.Thread(target=self._follow, daemon=True)
        self._thread.start()

    def exit_code(self) -> int | None:
        return self._process.poll()

    def output_is_open(self) -> bool:
        return self._is_open

    def catch_up(self) -> None:
        with self._lock, suppress(BlockingIOError):
            if self._is_open and (chunk := os.read(self._pipe, 1 << 20)):
                self._on_output(chunk)
            else:
                self._is_open = False

    def refusal(self) -> str | None:
        return None

    def close(self) -> None:
        self.catch_up()
        self._is_open = False
        self._thread.join()

    def _follow(self) -> None:
        while self._is_open:
            if select.select([self._pipe], [], [], 0.02)[0]:
                self.catch_up()

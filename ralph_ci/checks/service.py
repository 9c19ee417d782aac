"""A server that is kept up while checks run."""

import asyncio
import os
import select
import socket
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack, suppress
from pathlib import Path

import httpx

from ralph_ci.checks.waiting import wait_for
from ralph_ci.core.config import ServiceSpec, command_text
from ralph_ci.core.text import head_and_tail, one_line, plain
from ralph_ci.system.capture import Capture
from ralph_ci.system.commands import argv_for
from ralph_ci.system.masking import mask
from ralph_ci.system.process import Child
from ralph_ci.system.signals import stop_if_interrupted

# What a proxy says while the application behind it starts. A 500 is an answer: the checks judge it.
_STILL_STARTING = (502, 503, 504)
_SECONDS_FOR_A_STRANGER = 2.0
_SECONDS_IN_THE_BACKGROUND = 10.0
_LOG_SHOWN = 3_000
_DEFAULT_PORTS = {"http": 80, "https": 443}


class Service:
    def __init__(
        self,
        spec: ServiceSpec,
        *,
        cwd: Path,
        env: Mapping[str, str],
        log_file: Path,
        timeout: float,
    ) -> None:
        self._spec = spec
        self._cwd = cwd
        self._env = env
        self._timeout = timeout
        self._log_file = log_file
        self._running = ExitStack()
        self._reader: _LogReader | None = None

    def start(self) -> str | None:
        """None once `ready` answers; else why it doesn't, and then nothing is left running."""
        stop_if_interrupted()
        with ExitStack() as on_failure:
            on_failure.callback(self.stop)
            try:
                problem = self._launch()
            except (httpx.InvalidURL, httpx.UnsupportedProtocol, UnicodeError) as error:
                problem = f"has a `ready` that is no HTTP URL ({error}). Write it as http://127.0.0.1:8000/."
            if problem is None:
                on_failure.pop_all()
                return None
        log = head_and_tail(self.log().strip(), _LOG_SHOWN)
        name = one_line(mask(command_text(self._spec.run)), 120)
        message = f"The service `{name}` {problem}"
        if log:
            message += f" Its log:\n{log}"
        return mask(message)

    def stop(self) -> None:
        self._running.close()

    def log(self) -> str:
        if not self._reader:
            return ""
        return plain(self._reader.text())

    def _launch(self) -> str | None:
        if _is_taken(self._spec.ready):
            return (
                f"was not started: something already answers at {self._spec.ready}, and the checks would judge that "
                "instead of this tree. Stop it, or give the service another port."
            )
        capture = self._running.enter_context(Capture(self._log_file))
        try:
            child = self._running.enter_context(Child(argv_for(self._spec.run, {}), cwd=self._cwd, env=self._env))
        except OSError as error:
            return f"could not start: {error.filename}: {error.strerror}. Install it, or put it on PATH."
        assert child.process.stdout
        self._reader = _LogReader(child.process.stdout.fileno(), capture)
        self._running.callback(self._reader.stop)
        return self._await_answer(child.process.poll)

    def _await_answer(self, exit_code: Callable[[], int | None]) -> str | None:
        last_alive = time.monotonic()

        def is_gone() -> bool:
            """A command that ends with 0 may have left the server in the background."""
            nonlocal last_alive
            log_is_open = self._reader is not None and not self._reader.at_end
            if exit_code() is None or (exit_code() == 0 and log_is_open):
                last_alive = time.monotonic()
            return bool(exit_code()) or time.monotonic() > last_alive + _SECONDS_IN_THE_BACKGROUND

        with suppress(TimeoutError):
            wait_for(_until_it_answers(self._spec.ready), time.monotonic() + self._timeout, is_gone)
            if not exit_code():
                return None
        if exit_code() is None:
            return (
                f"gave no answer at {self._spec.ready} within {self._timeout:g} s. Check the port, or raise `timeout`."
            )
        return f"ended with exit {exit_code()} before {self._spec.ready} answered. It must keep running."


class _LogReader:
    """Empties a pipe in the background, or the server would stall once it is full."""

    def __init__(self, pipe: int, capture: Capture) -> None:
        os.set_blocking(pipe, False)
        self.at_end = False
        self._pipe = pipe
        self._capture = capture
        self._lock = threading.Lock()
        self._thread = threading.Thread(target=self._follow, daemon=True)
        self._thread.start()

    def text(self) -> str:
        self._catch_up()
        with self._lock:
            return self._capture.text()

    def stop(self) -> None:
        self._catch_up()
        self.at_end = True
        self._thread.join()

    def _follow(self) -> None:
        while not self.at_end:
            if select.select([self._pipe], [], [], 0.02)[0]:
                self._catch_up()

    def _catch_up(self) -> None:
        with self._lock, suppress(BlockingIOError):
            if self.at_end:
                return
            if chunk := os.read(self._pipe, 1 << 20):
                self._capture.feed(chunk)
            else:
                self.at_end = True


def _client() -> httpx.AsyncClient:
    # Only a status is read, so a development certificate will do.
    return httpx.AsyncClient(verify=False, trust_env=False, timeout=None)


async def _answers(client: httpx.AsyncClient, url: str) -> bool:
    try:
        async with client.stream("GET", url) as response:
            return response.status_code not in _STILL_STARTING
    except (httpx.NetworkError, httpx.ProtocolError):
        return False


async def _until_it_answers(url: str) -> None:
    async with _client() as client:
        pause = 0.01
        while not await _answers(client, url):
            await asyncio.sleep(pause)
            pause = min(pause * 1.3, 0.25)


def _is_taken(url: str) -> bool:
    async def ask() -> bool:
        async with _client() as client:
            return await _answers(client, url)

    address = httpx.URL(url)
    port = address.port or _DEFAULT_PORTS.get(address.scheme, 80)
    if not 0 < port < 1 << 16:
        raise httpx.InvalidURL("there is no such port")
    try:
        socket.create_connection((address.host, port), _SECONDS_FOR_A_STRANGER).close()
    except OSError:
        return False
    # A proxy may hold the port while nothing is behind it yet.
    try:
        return wait_for(ask(), time.monotonic() + _SECONDS_FOR_A_STRANGER)
    except TimeoutError:
        return True

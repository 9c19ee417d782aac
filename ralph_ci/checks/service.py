"""A server that is kept up while checks run."""

import asyncio
import socket
import time
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from pathlib import Path

import httpx

from ralph_ci.checks.waiting import wait_for
from ralph_ci.core.config import ServiceSpec, command_text
from ralph_ci.core.runner import Background, Command, Runner
from ralph_ci.core.text import head_and_tail, one_line, plain
from ralph_ci.system.capture import Capture
from ralph_ci.system.commands import argv_for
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
        runner: Runner,
        spec: ServiceSpec,
        *,
        cwd: Path,
        env: Mapping[str, str],
        log_file: Path,
        timeout: float,
    ) -> None:
        self._runner = runner
        self._spec = spec
        self._command = Command("service", argv_for(spec.run, {}), cwd, env)
        self._timeout = timeout
        self._log_file = log_file
        self._running = ExitStack()
        self._server: Background | None = None
        self._capture: Capture | None = None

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
        name = one_line(command_text(self._spec.run), 120)
        refusal = self.refusal()
        message = f"The service `{name}` " + (f"did not come up. {refusal}" if refusal else problem)
        return f"{message} Its log:\n{log}" if log else message

    def stop(self) -> None:
        self._running.close()

    def log(self) -> str:
        if self._server:
            self._server.catch_up()
        return plain(self._capture.text()) if self._capture else ""

    def refusal(self) -> str | None:
        """A write that the sandbox has refused it, which may be why a check fails."""
        if self._server is None:
            return None
        self._server.catch_up()
        return self._server.refusal()

    def _launch(self) -> str | None:
        if _is_taken(self._spec.ready):
            return (
                f"was not started: something already answers at {self._spec.ready}, and the checks would judge that "
                "instead of this tree. Stop it, or give the service another port."
            )
        self._capture = self._running.enter_context(Capture(self._log_file))
        try:
            self._server = self._running.enter_context(self._runner.start(self._command, self._capture.feed))
        except OSError as error:
            return f"could not start: {error.filename}: {error.strerror}. Install it, or put it on PATH."
        return self._await_answer(self._server)

    def _await_answer(self, server: Background) -> str | None:
        exit_code = server.exit_code
        last_alive = time.monotonic()

        def is_gone() -> bool:
            """A command that ends with 0 may have left the server in the background."""
            nonlocal last_alive
            if exit_code() is None or (exit_code() == 0 and server.output_is_open()):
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

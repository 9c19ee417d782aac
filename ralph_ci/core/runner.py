"""What runs a user's commands and the agents. ralph-ci's own git commands don't come this way."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Literal, NamedTuple, Protocol, TypeAlias

Role = Literal["agent", "check", "fix", "service"]
Sink: TypeAlias = Callable[[bytes], None]

NOT_EXECUTABLE = 126
NOT_FOUND = 127


class Command(NamedTuple):
    role: Role
    argv: Sequence[str]
    cwd: Path
    env: Mapping[str, str]
    writes: Sequence[Path] = ()
    """What it has to write outside the work tree: its reports' folder, a preset's state. Some may not exist yet."""
    stdin: Path | None = None


class ProcessExit(NamedTuple):
    exit_code: int | None
    """None when ralph-ci ended the process."""
    timed_out: bool = False
    refusal: str | None = None
    """Where it failed, and its output shows that the sandbox refused it a write: the cause, and the next step."""

    @property
    def could_not_start(self) -> bool:
        return self.exit_code in (NOT_EXECUTABLE, NOT_FOUND)


class Background(Protocol):
    """A command that runs while ralph-ci does other work."""

    def exit_code(self) -> int | None:
        """None while it runs."""

    def output_is_open(self) -> bool:
        """Whether it, or something that it left running, can still print."""

    def catch_up(self) -> None:
        """Hands on all that it has printed so far."""

    def refusal(self) -> str | None:
        """Where its output shows that the sandbox refused it a write: the cause, and the next step."""


class Runner(Protocol):
    """Safe in several threads at once. When a command is over, so is all that it started."""

    def run(
        self,
        command: Command,
        *,
        timeout: float,
        on_stdout: Sink,
        on_stderr: Sink | None = None,
        should_stop: Callable[[], bool] | None = None,
    ) -> ProcessExit:
        """Runs `command` to its end. Without `on_stderr`, stderr joins stdout. Raises Interrupted after a signal."""

    def start(self, command: Command, on_output: Sink) -> AbstractContextManager[Background]:
        """Keeps `command` running within the block. Another thread calls `on_output`. Raises OSError."""

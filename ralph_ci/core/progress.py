"""What the engine tells whoever is watching."""

from typing import Protocol

from ralph_ci.core.results import RoundResult, Status


class Progress(Protocol):
    """May be called from several threads. `name` is a subagent's; every text is someone else's, and not yet masked."""

    def queued(self, name: str, loops: int) -> None:
        """This many more loops (batches, or a later pass) are to run."""

    def step(self, name: str, round_number: int, doing: str) -> None: ...

    def activity(self, name: str, line: str) -> None:
        """Something that the agent did during its call."""

    def round_ended(self, name: str, played: RoundResult) -> None: ...

    def loop_ended(self, name: str, status: Status) -> None: ...

    def notice(self, text: str) -> None: ...

    def close(self) -> None: ...

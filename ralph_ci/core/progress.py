"""What a run tells whoever is watching."""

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


class Notices:
    """What a run says beside its verdict. Shows each text once, as it comes, and keeps it for the reports."""

    def __init__(self, progress: Progress) -> None:
        self._progress = progress
        self._texts: list[str] = []

    @property
    def texts(self) -> tuple[str, ...]:
        return tuple(self._texts)

    def add(self, text: str) -> None:
        if text in self._texts:
            return
        self._texts.append(text)
        self._progress.notice(text)

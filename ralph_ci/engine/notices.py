"""What a run tells its user beside the verdict."""

from ralph_ci.core.progress import Progress


class Notices:
    """Shows each text once, as it comes, and keeps it for the reports."""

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

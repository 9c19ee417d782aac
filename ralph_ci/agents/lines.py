"""Cutting a stream into lines, in bounded memory."""

from collections.abc import Callable

LONGEST_LINE = 4 * 1024 * 1024


class LineSplitter:
    """Hands on whole lines, decoded. One above `limit` bytes is dropped, and `on_dropped` is called in its place."""

    def __init__(
        self, on_line: Callable[[str], None], on_dropped: Callable[[], object] = bool, limit: int = LONGEST_LINE
    ) -> None:
        self._on_line = on_line
        self._on_dropped = on_dropped
        self._limit = limit
        self._begun = bytearray()

    def feed(self, chunk: bytes) -> None:
        *ended, rest = chunk.split(b"\n")
        for piece in ended:
            self._begun += piece
            self.end_line()
        if len(self._begun) <= self._limit:
            self._begun += rest

    def end_line(self) -> None:
        line = self._begun
        self._begun = bytearray()
        if len(line) > self._limit:
            self._on_dropped()
        elif line:
            self._on_line(line.decode(errors="replace").removesuffix("\r"))

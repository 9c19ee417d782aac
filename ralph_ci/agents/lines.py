"""Cutting a stream into lines, in bounded memory."""

from collections.abc import Callable

LONGEST_LINE = 4 * 1024 * 1024


class LineSplitter:
    """Hands on whole lines, decoded. One above `limit` bytes is dropped, and `on_dropped` is called in its place."""

    def __init__(
        self, on_line: Callable[[str], None], on_dropped: Callable[[], object] | None = None, limit: int = LONGEST_LINE
    ) -> None:
        self._on_line = on_line
        self._on_dropped = on_dropped
        self._limit = limit
        self._partial_line = bytearray()

    def feed(self, chunk: bytes) -> None:
        *ended, rest = chunk.split(b"\n")
        for piece in ended:
            self._partial_line += piece
            self.end_line()
        if len(self._partial_line) <= self._limit:
            self._partial_line += rest

    def end_line(self) -> None:
        line = self._partial_line
        self._partial_line = bytearray()
        if len(line) > self._limit:
            if self._on_dropped:
                self._on_dropped()
        elif line:
            self._on_line(line.decode(errors="replace").removesuffix("\r"))

"""A child's output, in bounded memory: kept and logged with secrets masked, or cut into lines."""

import threading
from collections import deque
from collections.abc import Callable
from pathlib import Path
from typing import Self

from ralph_ci.core.masking import mask

KEPT_AT_EACH_END = 2 * 1024 * 1024
LONGEST_LINE = 4 * 1024 * 1024


class Capture:
    """Keeps the head and the tail of a stream. Whole lines of the head reach the log as they come.

    One thread may feed it while another reads its text.
    """

    def __init__(self, log_file: Path, limit: int = KEPT_AT_EACH_END, *, masked: bool = True) -> None:
        log_file.parent.mkdir(parents=True, exist_ok=True)
        self._log = log_file.open("ab", buffering=0)
        self._should_mask = masked
        self._limit = limit
        self._head = bytearray()
        self._logged = 0
        self._tail: deque[bytes] = deque()
        self._tail_size = 0
        self._dropped = 0
        self._lock = threading.Lock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_error: object) -> None:
        with self._log:
            self._write_log(self._kept()[self._logged :])

    def feed(self, chunk: bytes) -> None:
        with self._lock:
            if len(self._head) < self._limit:
                self._add_to_head(chunk)
            else:
                self._add_to_tail(chunk)

    def _add_to_head(self, chunk: bytes) -> None:
        self._head += chunk
        if b"\n" in chunk:
            end = self._head.rindex(b"\n") + 1
            self._write_log(self._head[self._logged : end])
            self._logged = end

    def _add_to_tail(self, chunk: bytes) -> None:
        self._tail.append(chunk)
        self._tail_size += len(chunk)
        while self._tail_size - len(self._tail[0]) >= self._limit:
            size = len(self._tail.popleft())
            self._tail_size -= size
            self._dropped += size

    @property
    def was_cut(self) -> bool:
        return self._dropped > 0

    def text(self) -> str:
        with self._lock:
            return self._decode(self._kept())

    def _kept(self) -> bytes:
        tail = b"".join(self._tail)
        if not self.was_cut:
            return bytes(self._head) + tail
        # Cutting at line ends leaves no half of a secret, which masking would miss.
        head = bytes(self._head[: self._logged])
        whole_tail = tail.partition(b"\n")[2]
        cut_from_head = len(self._head) - len(head)
        cut_from_tail = len(tail) - len(whole_tail)
        cut = cut_from_head + self._dropped + cut_from_tail
        return head + f"[... {cut:,} bytes of output cut here ...]\n".encode() + whole_tail

    def _write_log(self, raw: bytes | bytearray) -> None:
        self._log.write(self._decode(raw).encode())

    def _decode(self, raw: bytes | bytearray) -> str:
        text = raw.decode(errors="replace")
        return mask(text) if self._should_mask else text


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

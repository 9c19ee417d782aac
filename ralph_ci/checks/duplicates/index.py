"""Files by their code, whitespace and comments aside."""

import hashlib
import re
from collections import defaultdict

from ralph_ci.checks.comments import code_pieces, suffix_of, syntax_of, without_comments

_WHITESPACE = b" \t\r\n\f\v"
# What anyone changes first in a copy, and what says nothing about its code.
_PREAMBLE = re.compile(rb"(?:\s*+(?:<\?php|declare\s*+\([^)]*+\)\s*+;|(?:namespace|package)\s++[\w.\\]++\s*+;?))*+")
_OPENING = 160


class Index:
    """Nearly every vendor file differs within its opening, which spares reading the rest of it."""

    def __init__(self, min_size: int) -> None:
        self._min_size = min_size
        self._kinds: set[str] = set()
        self._openings: set[bytes] = set()
        self._paths: dict[bytes, list[str]] = defaultdict(list)

    def add(self, path: str, raw: bytes) -> None:
        essence = _essence(without_comments(raw, syntax_of(path)))
        if len(essence) >= self._min_size:
            self._kinds.add(_kind(path))
            self._openings.add(essence[:_OPENING])
            self._paths[hashlib.sha256(essence).digest()].append(path)

    def has_kind_of(self, path: str) -> bool:
        return _kind(path) in self._kinds

    def copies_of(self, path: str, raw: bytes) -> list[str]:
        pieces = code_pieces(raw, syntax_of(path))
        start = bytearray()
        for piece in pieces:
            start += piece
            if not piece.isspace() and len(_essence(start)) >= _OPENING:
                break
        if _essence(start)[:_OPENING] not in self._openings:
            return []
        return self._paths.get(hashlib.sha256(_essence(start + b"".join(pieces))).digest(), [])


def _kind(path: str) -> str:
    syntax = syntax_of(path)
    return syntax.name if syntax else f".{suffix_of(path)}"


def _essence(code: bytes | bytearray) -> bytes:
    """The code without its preamble, whitespace and PHP's closing tag."""
    if preamble := _PREAMBLE.match(code):
        code = code[preamble.end() :]
    return bytes(code).translate(None, _WHITESPACE).removesuffix(b"?>")

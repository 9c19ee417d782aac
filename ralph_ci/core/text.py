"""Decoding, cleaning and shortening text from files and other programs. What may be cut is masked first."""

import codecs
import difflib
import json
import re
from collections.abc import Iterable, Sequence

from ralph_ci.core.masking import ESCAPE_SEQUENCE, mask
from ralph_ci.core.regex import regex

_LINE_BREAK = regex("\r\n|[\r\x0b\x0c\x1c-\x1e\x85\u2028\u2029]")
_UNPRINTABLE = regex("[\x00-\x08\x0e-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


def plain(text: str) -> str:
    """`text` without colour codes or control characters, with LF line ends: valid in UTF-8, XML and a terminal."""
    if text.isprintable():
        return text
    return _UNPRINTABLE.sub("\ufffd", _LINE_BREAK.sub("\n", ESCAPE_SEQUENCE.sub("", text)))


def one_line(text: str, limit: int = 300, *, masked: bool = True) -> str:
    line = " ".join((mask(plain(text)) if masked else plain(text)).split())
    return line if len(line) <= limit else line[: limit - 1] + "…"


def printable_path(path: str) -> str:
    """A file name on one line, with control characters and stray bytes spelt out."""
    if path.isprintable():
        return path
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in path).replace("\\udc", "\\x")


def decode_saved(raw: bytes) -> str:
    """A text file as editors save it: UTF-8, UTF-16, UTF-32 or Windows-1252. No byte is lost."""
    return raw.decode(json.detect_encoding(raw), "ralph-ci")


def _read_the_rest(error: UnicodeError) -> tuple[str, int]:
    """Each byte from the first invalid one on is a letter of Windows-1252, where `ß“` would pass for UTF-8.

    Its five unused bytes get a private character each: as U+FFFD, an edit to one would be hidden from the guards.
    """
    assert isinstance(error, UnicodeDecodeError)
    letters = "".join(bytes([code]).decode("cp1252", "ignore") or chr(0xF700 + code) for code in range(256))
    rest, _ = codecs.charmap_decode(error.object[error.start :], "strict", letters)
    return rest if error.encoding == "utf-8" else f"\ufffd{rest}", len(error.object)


codecs.register_error("ralph-ci", _read_the_rest)


def head_and_tail(text: str, limit: int) -> str:
    """About `limit` characters from both ends of `text`, masked, saying what was cut between them."""
    text = mask(text)
    if len(text) <= limit:
        return text
    head = text[: limit // 2]
    tail = text[-(limit // 2) :]
    head = head.rpartition("\n")[0] or head
    tail = tail.partition("\n")[2] or tail
    lines = text.count("\n", len(head), len(text) - len(tail))
    return f"{head}\n[... {len(text) - len(head) - len(tail):,} characters in {lines:,} lines cut here ...]\n{tail}"


def fenced(text: str, language: str = "") -> str:
    """A Markdown code block that nothing in `text` can close."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`{3,}", text))])
    body = text.removesuffix("\n")
    return f"{fence}{language}\n{body}\n{fence}"


def counted(number: int, noun: str) -> str:
    return f"1 {noun}" if number == 1 else f"{number:,} {noun}s"


def dollars(amount: float) -> str:
    return f"${amount:.4f}" if 0 < amount < 0.01 else f"${amount:,.2f}"


def and_more(left_out: int, where: str = "", *, noun: str = "") -> list[str]:
    """The item that ends a list which was cut, and says `where` the rest is. Empty if nothing was left out."""
    if left_out <= 0:
        return []
    rest = counted(left_out, f"more {noun}") if noun else f"{left_out:,} more"
    return [f"and {rest}, in {where}" if where else f"and {rest}"]


def some_paths(paths: Sequence[str], limit: int = 8) -> str:
    return " ".join([", ".join(map(printable_path, paths[:limit])), *and_more(len(paths) - limit)])


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """A sentence that names the nearest of `known`, or all of them when none is near."""
    names = sorted(known)
    nearest = difflib.get_close_matches(word[:100].lower(), names, n=1, cutoff=0.5)
    if nearest:
        return f"Did you mean `{nearest[0]}`?"
    if not names:
        return "None is defined."
    return f"Known: {some_paths(names, 30)}."


def digest(*parts: object) -> str:
    """A name of fixed length for plain values, which is equal where they are."""
    import hashlib  # it loads OpenSSL, which a summary of nothing need not wait for

    return hashlib.sha256(ascii(parts).encode()).hexdigest()

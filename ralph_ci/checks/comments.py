"""Source code without its comments. Regular expressions, since a parser can't read 20,000 files in seconds."""

import codecs
import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from ralph_ci.core.text import decode_saved

_DOUBLE, _SINGLE = (rf"{quote}(?:[^{quote}\\\n]++|\\.)*+{quote}" for quote in "\"'")
_LONG_DOUBLE, _LONG_SINGLE, _BACKTICK = (rf"{quote}(?:[^{quote}\\]++|\\.)*+{quote}" for quote in "\"'`")
_TRIPLE = r'''""".*?"""|\'\'\'.*?\'\'\''''
_BLOCK = r"/\*(?:[^*]++|\*(?!/))*+(?:\*/)?"
_SLASHES = r"//[^\r\n]*+"
_HASH = r"#[^\r\n]*+"


class Syntax(NamedTuple):
    name: str
    comment: str
    string: str
    """Inside which nothing is a comment."""
    openers: str
    """The first characters of both."""


_PHP = Syntax("php", rf"{_BLOCK}|{_SLASHES}|#(?!\[)[^\r\n]*+", f"{_LONG_DOUBLE}|{_LONG_SINGLE}", "/#\"'")
_SCRIPT = Syntax("js", f"{_BLOCK}|{_SLASHES}", rf"{_DOUBLE}|{_SINGLE}|{_BACKTICK}|\\.", "/\"'`\\\\")
_C = Syntax("c", f"{_BLOCK}|{_SLASHES}", f"{_DOUBLE}|{_SINGLE}|`[^`]*+`", "/\"'`")
_CSS = Syntax("css", _BLOCK, f"{_DOUBLE}|{_SINGLE}", "/\"'")
_SASS = Syntax("css", f"{_BLOCK}|(?<!:){_SLASHES}", f"{_DOUBLE}|{_SINGLE}", "/\"'")
_PYTHON = Syntax("python", _HASH, f"{_TRIPLE}|{_DOUBLE}|{_SINGLE}", "#\"'")
_SHELL = Syntax("shell", rf"(?<!\S){_HASH}", f"{_DOUBLE}|{_SINGLE}", "#\"'")
_SQL = Syntax("sql", rf"{_BLOCK}|--[^\r\n]*+", f"{_DOUBLE}|{_SINGLE}", "/\"'\\-")
_MARKUP = Syntax("markup", r"<!--.*?(?:-->|\Z)|\{#\s.*?(?:#\}|\Z)|\{\{--.*?(?:--\}\}|\Z)", r"(?!)", "<{")
_BY_SUFFIX = {
    suffix: syntax
    for syntax, suffixes in (
        (_PHP, "php inc phtml module"),
        (_SCRIPT, "js jsx mjs cjs ts tsx mts cts"),
        (_C, "c h cc cpp cxx hpp cs dart go groovy java kt kts m rs scala swift"),
        (_CSS, "css"),
        (_SASS, "scss less"),
        (_PYTHON, "py pyi"),
        (_SHELL, "sh bash rb rake pl pm ex exs r"),
        (_SQL, "sql lua"),
        (_MARKUP, "html htm twig j2 jinja vue svelte erb"),
    )
    for suffix in suffixes.split()
}


def suffix_of(path: str) -> str:
    _, dot, suffix = path.rpartition("/")[2].rpartition(".")
    return suffix.lower() if dot else ""


def syntax_of(path: str) -> Syntax | None:
    return _BY_SUFFIX.get(suffix_of(path))


def without_comments(raw: bytes, syntax: Syntax | None) -> bytes:
    return b"".join(code_pieces(raw, syntax))


def with_blank_comments(raw: bytes, path: str) -> bytes:
    """Every line stays where it was. A Blade template is markup, though its name ends in `.php`."""
    syntax = _MARKUP if path.endswith(".blade.php") else syntax_of(path)
    if not syntax:
        return raw
    return _lexer(syntax).sub(lambda piece: piece[1] or b" " + b"\n" * piece[0].count(b"\n"), raw)


def code_pieces(raw: bytes, syntax: Syntax | None) -> Iterator[bytes]:
    """The code from its start, with a space for each comment. In UTF-8 where the file had a byte order mark."""
    if raw.startswith((codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raw = decode_saved(raw).encode()
    return (piece[1] or b" " for piece in _lexer(syntax).finditer(raw)) if syntax else iter([raw])


@cache
def _lexer(syntax: Syntax) -> re.Pattern[bytes]:
    """One match for many tokens keeps the work inside the regex engine."""
    token = f"[^{syntax.openers}]++|{syntax.string}|(?!{syntax.comment})."
    return re.compile(f"(?:{syntax.comment})|((?:{token}){{1,32}}+)".encode(), re.DOTALL)

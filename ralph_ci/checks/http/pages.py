"""Error pages and server logs, cut down to what tells the cause."""

import re
from html.parser import HTMLParser

from ralph_ci.core.text import plain

_PAGE_SHOWN = 1_500
_LOG_SHOWN = 6_000
_INLINE_TAGS = ("a", "b", "code", "em", "i", "span", "strong")
# What PHP's server logs for each connection, and requests that were answered with 2xx or 3xx.
_ROUTINE = re.compile(r""".* (Accepted|Closing)$|.*(\[[23]\d\d\]: [A-Z]+ |HTTP/[\d.]+" [23]\d\d\b)""")


class _Text(HTMLParser):
    """A framework's error page starts with kilobytes of styles."""

    def __init__(self, page: str) -> None:
        super().__init__()
        self.pieces: list[str] = []
        self._is_code = False
        self.feed(page)
        self.close()

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self._is_code = tag in ("script", "style")
        if tag not in _INLINE_TAGS:
            self.pieces.append("\n")

    def handle_endtag(self, tag: str) -> None:
        self._is_code = False

    def handle_data(self, data: str) -> None:
        if not self._is_code:
            self.pieces.append(data)

    def handle_comment(self, data: str) -> None:
        self.pieces.append(f"\n{data}\n")  # Symfony puts the exception into one


def readable(page: str) -> str:
    """The start of a page's text."""
    # HTMLParser raises on a `<![` that it doesn't know.
    text = "".join(_Text(page.replace("<![", "&lt;![")).pieces) if re.search(r"</\w+>|<br", page) else page
    lines = (" ".join(line.split()) for line in plain(text).split("\n"))
    return _start("\n".join(filter(None, lines)), _PAGE_SHOWN)


def log_start(log: str) -> str:
    """The start of a server's log, without the requests that went well."""
    return _start("\n".join(line for line in log.splitlines() if not _ROUTINE.match(line[:500])), _LOG_SHOWN)


def _start(text: str, limit: int) -> str:
    """Cut between words, which leaves no half of a secret for masking to miss."""
    if len(text) <= limit:
        return text
    kept = re.sub(r"(?<!\S)\S{1,200}\Z", "", text[:limit])
    return f"{kept}\n[... {len(text) - len(kept):,} more characters ...]"

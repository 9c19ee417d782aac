"""From a file's bytes to text with LF line ends."""

import re
from bisect import bisect_left
from collections.abc import Callable

from ralph_ci.checks.translations.messages import Unreadable
from ralph_ci.core.findings import Finding
from ralph_ci.core.text import decode_saved

_DECLARATIONS = {
    "xliff": re.compile(rb"""\A\s*<\?xml[^>]{0,200}?encoding\s*=\s*["']([\w.-]{1,40})"""),
    "gettext": re.compile(rb'"Content-Type:[^"\n]{0,200}?charset=(?!CHARSET)([\w.-]{1,40})'),
}
_WIDE_MARKS = (b"\xff\xfe", b"\xfe\xff")


def line_finder(text: str) -> Callable[[int], int]:
    """From an offset in `text` to its line."""
    breaks = [found.start() for found in re.finditer("\n", text)]
    return lambda offset: bisect_left(breaks, offset) + 1


def decode(raw: bytes, format_name: str) -> tuple[str, tuple[Finding, ...]]:
    text, remarks = _decode(raw, format_name)
    text = text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    if "\0" in text:
        raise Unreadable("it holds NUL bytes. Save it as UTF-8 text", line_finder(text)(text.index("\0")))
    if (conflict := re.search("^<{7} ", text, re.MULTILINE)) and "\n>>>>>>> " in text:
        raise Unreadable("it holds a merge conflict. Resolve that", line_finder(text)(conflict.start()))
    return text, remarks


def _decode(raw: bytes, format_name: str) -> tuple[str, tuple[Finding, ...]]:
    if raw.startswith(_WIDE_MARKS) or 0 in raw[:2]:
        advice = "The file is UTF-16 or UTF-32, which few programs load. Save it as UTF-8"
        remark = Finding(advice, line=1, level="warning", rule="encoding")
        return decode_saved(raw), () if format_name == "xliff" else (remark,)
    encoding = _declared_encoding(raw, format_name)
    try:
        return raw.decode(encoding).encode().decode(), ()
    except UnicodeDecodeError as error:
        if format_name == "properties":  # Java falls back to Latin-1 too
            return raw.decode("latin-1"), ()
        line = len((raw[: error.start] + b".").splitlines())
        remark = Finding(f"The file is not valid {encoding}. Save it as {encoding}", line=line, rule="encoding")
        return decode_saved(raw), (remark,)
    except (LookupError, UnicodeError):
        raise Unreadable(f"it declares the unknown encoding `{encoding}`. Declare and save it as UTF-8") from None


def _declared_encoding(raw: bytes, format_name: str) -> str:
    declaration = None
    if format_name in _DECLARATIONS:
        declaration = _DECLARATIONS[format_name].search(raw)
    name = "UTF-8"
    if declaration:
        name = declaration[1].decode().upper()
    # A declaration that could be read byte by byte is not in a wide encoding, whatever it says.
    if name.startswith(("UTF", "UCS")) or raw.startswith(b"\xef\xbb\xbf"):
        return "UTF-8"
    return name

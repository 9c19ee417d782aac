"""From a file's bytes to text with LF line ends."""

import codecs
import re
from bisect import bisect_left
from collections.abc import Callable
from contextlib import suppress
from xml.parsers import expat

from ralph_ci.checks.translations.messages import Unreadable
from ralph_ci.core.findings import Finding
from ralph_ci.core.text import decode_saved

# polib's own detection misses `text/plain;charset=KOI8-R`, which has no blank. CHARSET is a template's placeholder.
_GETTEXT_CHARSET = re.compile(rb'"Content-Type:[^"\n]{0,200}?charset=(?!CHARSET)([\w.-]{1,40})')
_LONGEST_XML_DECLARATION = 1_000
_WIDE_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)


def line_finder(text: str) -> Callable[[int], int]:
    """From an offset in `text` to its line."""
    breaks = [match.start() for match in re.finditer("\n", text)]
    return lambda offset: bisect_left(breaks, offset) + 1


def decode(raw: bytes, format_name: str) -> tuple[str, tuple[Finding, ...]]:
    text, remarks = _decode(raw, format_name)
    text = text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    if "\0" in text:
        raise Unreadable("it holds NUL bytes. Save it as UTF-8 text", line_finder(text)(text.index("\0")))
    conflict = re.search("^<{7} ", text, re.MULTILINE)
    if conflict and "\n>>>>>>> " in text:
        raise Unreadable("it holds a merge conflict. Resolve that", line_finder(text)(conflict.start()))
    return text, remarks


def _decode(raw: bytes, format_name: str) -> tuple[str, tuple[Finding, ...]]:
    if raw.startswith(_WIDE_MARKS) or 0 in raw[:2]:
        if format_name == "xliff":  # every XML parser reads these
            return decode_saved(raw), ()
        advice = "The file is UTF-16 or UTF-32, which few programs load. Save it as UTF-8"
        remark = Finding(advice, line=1, level="warning", rule="encoding")
        return decode_saved(raw), (remark,)
    encoding = _declared_encoding(raw, format_name)
    try:
        # Encoding it again refuses the lone surrogates that a codec such as `unicode_escape` can give.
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
    if raw.startswith(codecs.BOM_UTF8):
        return "UTF-8"
    name = ""
    if format_name == "xliff":
        name = _xml_encoding(raw).upper()
    elif format_name == "gettext":
        name = _gettext_charset(raw).upper()
    # A declaration that could be read byte by byte is not in a wide encoding, whatever it says.
    if not name or name.startswith(("UTF", "UCS")):
        return "UTF-8"
    return name


def _xml_encoding(raw: bytes) -> str:
    """Expat reads only the declaration, since it can't decode Shift JIS and other multi-byte encodings."""
    declared = ""

    def remember(version: str, encoding: str | None, standalone: int) -> None:
        nonlocal declared
        declared = encoding or ""

    parser = expat.ParserCreate("iso-8859-1")
    parser.XmlDeclHandler = remember
    declaration, end, _ = raw[:_LONGEST_XML_DECLARATION].partition(b">")
    with suppress(expat.ExpatError):  # reported when the whole file is parsed
        parser.Parse(declaration + end, True)
    return declared


def _gettext_charset(raw: bytes) -> str:
    header = _GETTEXT_CHARSET.search(raw)
    if not header:
        return ""
    return header[1].decode()

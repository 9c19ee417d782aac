"""Reading locale files. Each module has `read(text, path) -> Catalog`, which raises Unreadable.

That of a format whose files name their own encoding also has `declared_encoding(raw)`.
"""

import posixpath
import re
from importlib import import_module
from json import detect_encoding
from types import ModuleType

from ralph_ci.checks.translations.formats.tree import line_finder, unknown_encoding
from ralph_ci.checks.translations.messages import Catalog, Unreadable
from ralph_ci.core.findings import Finding
from ralph_ci.core.text import decode_saved

_FORMATS = {
    ".json": "json",
    ".jsonc": "json",
    ".arb": "json",
    ".yml": "yaml",
    ".yaml": "yaml",
    ".php": "php",
    ".po": "gettext",
    ".pot": "gettext",
    ".xlf": "xliff",
    ".xliff": "xliff",
    ".properties": "properties",
}
SUFFIXES = tuple(_FORMATS)


def format_of(path: str) -> str | None:
    return _FORMATS.get(posixpath.splitext(path)[1].lower())


def is_locale_file(path: str) -> bool:
    return format_of(path) is not None


def is_gettext(path: str) -> bool:
    return format_of(path) == "gettext"


def holds_its_source(path: str) -> bool:
    return format_of(path) in ("gettext", "xliff")


def read_catalog(raw: bytes, path: str) -> Catalog:
    name = format_of(path)
    assert name
    reader = import_module(f"{__name__}.{name}")
    text, remarks = _decode(raw, name, reader)
    text = text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    if "\0" in text:
        raise Unreadable("it holds NUL bytes. Save it as UTF-8 text", line_finder(text)(text.index("\0")))
    if (conflict := re.search("^<{7} ", text, re.MULTILINE)) and "\n>>>>>>> " in text:
        raise Unreadable("it holds a merge conflict. Resolve that", line_finder(text)(conflict.start()))
    try:
        catalog: Catalog = reader.read(text, path)
    except Unreadable as error:
        raise _with_hint(error, text, name) from None
    return catalog._replace(remarks=remarks + catalog.remarks)


def _decode(raw: bytes, format_name: str, reader: ModuleType) -> tuple[str, tuple[Finding, ...]]:
    """The text, and a finding where the program that loads the file would not get the same."""
    saved_as = detect_encoding(raw)
    if not saved_as.startswith("utf-8"):
        message = "The file is UTF-16 or UTF-32, which few programs load. Save it as UTF-8"
        remark = Finding(message, line=1, level="warning", rule="encoding")
        return decode_saved(raw), () if format_name == "xliff" else (remark,)  # every XML parser reads these
    declares = saved_as == "utf-8" and hasattr(reader, "declared_encoding")
    encoding = reader.declared_encoding(raw).upper() if declares else ""
    # A declaration that could be read byte by byte is not in a wide encoding, whatever it says.
    if not encoding or encoding.startswith(("UTF", "UCS")):
        encoding = "UTF-8"
    try:
        # Encoding it again refuses the lone surrogates that a codec such as `unicode_escape` can give.
        return raw.decode(encoding).encode().decode(), ()
    except UnicodeDecodeError as error:
        line = len((raw[: error.start] + b".").splitlines())
        remark = Finding(f"The file is not valid {encoding}. Save it as {encoding}", line=line, rule="encoding")
        return decode_saved(raw), () if format_name == "properties" else (remark,)  # Java takes Latin-1 too
    except (LookupError, UnicodeError):
        raise unknown_encoding(encoding) from None


def _with_hint(error: Unreadable, text: str, format_name: str) -> Unreadable:
    """Parsers don't name the causes that are hard to see."""
    *_, before, line = ["", *text.split("\n")[: error.line]]
    hints = {
        "The line is indented with a tab; use spaces": format_name == "yaml" and re.match(" *\t", line),
        "There is a no-break space; type a plain one": re.search(r"(?m)(^ *|:)\xa0", f"{before}\n{line}"),
        "The line has typographic quotes; type plain ones": re.search(r"(^|[:=>,{\[])\s*[“„‘]", line),
        "The line is a Markdown fence; remove it": line.startswith("```"),
    }
    hint = next((hint for hint, applies in hints.items() if applies), None)
    return Unreadable(f"{error}. {hint}", error.line) if hint else error

"""Reading locale files. Each module has `read(text, path) -> Catalog`, which raises Unreadable."""

import posixpath
import re
from importlib import import_module

from ralph_ci.checks.translations.formats.decoding import decode
from ralph_ci.checks.translations.messages import Catalog, Unreadable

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
    text, remarks = decode(raw, name)
    try:
        catalog: Catalog = import_module(f"{__name__}.{name}").read(text, path)
    except Unreadable as error:
        raise _with_hint(error, text, name) from None
    return catalog._replace(remarks=remarks + catalog.remarks)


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
    if hint:
        return Unreadable(f"{error}. {hint}", error.line)
    return error

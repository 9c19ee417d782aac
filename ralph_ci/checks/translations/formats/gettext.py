"""gettext's `.po` and `.pot` files."""

import codecs
import re

import polib

from ralph_ci.checks.translations.format_strings import syntax_by_flags
from ralph_ci.checks.translations.formats.tree import unknown_encoding, without_repeats
from ralph_ci.checks.translations.messages import Catalog, Message, Unreadable

_STATEMENT = re.compile(r'(msgctxt|msgid|msgid_plural|msgstr|msgstr\[[0-9]\])?\s*("(?:[^"\\]++|\\.)*+")')
_NOT_A_LINE_END = re.compile("[\x0b\x0c\x1c-\x1e\x85\u2028\u2029]")
_LONGEST_HEADER = 50_000


def declared_encoding(raw: bytes) -> str:
    # polib wants a blank before `charset`, and the line break keeps it from taking the bytes for a file's name.
    header = raw[:_LONGEST_HEADER].replace(b";charset=", b"; charset=") + b"\n"
    return polib.detect_encoding(header)


def read(text: str, path: str) -> Catalog:
    lines = _NOT_A_LINE_END.sub(" ", text).split("\n")
    tidy = [_tidy(line.strip(), number) for number, line in enumerate(lines, 1)]
    try:
        # The last line break keeps polib from taking the text for a file's name.
        parsed = polib.pofile("\n".join(tidy) + "\n", encoding="utf-8")
    except OSError as error:
        line = re.search(r"\(line ([0-9]+)\)", str(error))
        raise Unreadable("it is not a valid gettext file", int(line[1]) if line else 1) from None
    _check_charset(parsed)
    plurals = re.search(r"nplurals\s*=\s*([1-9])", parsed.metadata.get("Plural-Forms", ""))
    declared_forms = int(plurals[1]) if plurals else 0
    return without_repeats(_message(entry, declared_forms) for entry in parsed if entry.msgid and not entry.obsolete)


def _check_charset(file: polib.POFile) -> None:
    """polib takes an unknown one for UTF-8, where gettext fails. CHARSET is a template's placeholder."""
    if charset := re.search(r"charset=(?!CHARSET)([\w.-]+)", file.metadata.get("Content-Type", "")):
        try:
            codecs.lookup(charset[1])
        except LookupError:
            raise unknown_encoding(charset[1]) from None


def _tidy(line: str, number: int) -> str:
    """polib refuses some comments that gettext takes, and takes unclosed strings, which gettext refuses."""
    if line.startswith("#,"):
        return "#, " + line[2:]
    if line.startswith("#~ "):
        return "" if line[3:].lstrip().startswith(("#", "|")) else line
    if not line or line.startswith("#"):
        return ""
    if statement := _STATEMENT.fullmatch(line):
        return f"{statement[1] or ''} {statement[2]}"
    raise Unreadable("a line is no comment, and no keyword with a quoted string", number)


def _message(entry: polib.POEntry, declared_forms: int) -> Message:
    forms = {"": entry.msgstr}
    original = {"": entry.msgid}
    if entry.msgid_plural:
        count = declared_forms or max(entry.msgstr_plural, default=0) + 1
        # Of more than two forms, none is sure to be the general one.
        names = [str(index) for index in range(count)] if count > 2 else ["one", "other"][-count:]
        forms = {name: entry.msgstr_plural.get(index, "") for index, name in enumerate(names)}
        original = {"one": entry.msgid, "other": entry.msgid_plural}
    name = f"{entry.msgctxt}|{entry.msgid}" if entry.msgctxt else entry.msgid
    key = (entry.msgctxt or "", entry.msgid)
    return Message(
        key=key,
        name=name,
        line=entry.linenum or 1,
        forms=forms,
        aliases=(name,),
        original=original,
        fuzzy="fuzzy" in entry.flags,
        syntax=syntax_by_flags(entry.flags),
    )

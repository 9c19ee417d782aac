"""Reads settings by their meaning: a reformatted file is the same, and of a shared one only some sections count."""

import posixpath
import re
from collections.abc import Callable

from ralph_ci.core.text import decode_saved
from ralph_ci.core.trees import FileChange
from ralph_ci.languages import all_languages, read_code
from ralph_ci.languages.language import Sections
from ralph_ci.languages.outline import MAX_PARSED_BYTES, Unparsable
from ralph_ci.languages.settings import element_meaning, read_ini, read_json, read_toml, read_xml, read_yaml

_Reader = Callable[[str], Sections]


def changed_section(edit: FileChange) -> str | None:
    """The first such part that the edit changed, or why that can't be told; None if there is none."""
    reader = _reader_for(posixpath.basename(edit.path))
    if reader is None:
        return None
    if edit.opaque or (edit.is_link and edit.before != edit.after):
        return "the file is a link, or huge"
    new = _read_sections(reader, edit.after)
    if new is None:
        return "the file can't be parsed"
    old = _read_sections(reader, edit.before)
    if old is None:
        # Mending the punctuation must stay possible.
        if _words(edit.before) == _words(edit.after):
            return None
        return "the file could not be parsed before, and more than its syntax differs"
    for key in [*old, *new]:
        if old.get(key) != new.get(key):
            return f"`{key}`"
    return None


def _reader_for(name: str) -> _Reader | None:
    for language in all_languages():
        for pattern, reader in language.shared_settings.items():
            if re.fullmatch(pattern, name, re.IGNORECASE):
                return reader
    return None


def _read_sections(reader: _Reader, content: bytes | None) -> Sections | None:
    """None where the file can't be parsed."""
    if not content:
        return {}
    try:
        return reader(decode_saved(content))
    except (Unparsable, ValueError, RecursionError):
        return None


def _words(content: bytes | None) -> list[bytes]:
    return re.findall(rb"\w+", content or b"")


def means_the_same(edit: FileChange) -> bool:
    """Whether the edit only reformatted the file."""
    if edit.before is None or edit.after is None or edit.opaque or edit.was_link != edit.is_link:
        return False
    if edit.before == edit.after:
        return True
    try:
        return _meaning(edit.path, edit.before) == _meaning(edit.path, edit.after)
    except (Unparsable, ValueError, RecursionError):
        return False


def _meaning(path: str, content: bytes) -> object:
    if len(content) > MAX_PARSED_BYTES:
        raise Unparsable("it is too large")
    if code := read_code(path, content):
        return code.shape()
    text = decode_saved(content)
    parse = _FORMATS.get(path.removesuffix(".dist").rpartition(".")[2], _read_lines)
    if text.lstrip().startswith("{"):
        return read_json(text)
    return parse(text)


def _read_lines(text: str) -> object:
    return [line.rstrip() for line in text.splitlines() if line.strip() and not line.startswith("#")]


_FORMATS: dict[str, Callable[[str], object]] = {
    **dict.fromkeys(("ini", "cfg", "flake8", "coveragerc", "pylintrc"), read_ini),
    **dict.fromkeys(("yml", "yaml"), read_yaml),
    "toml": read_toml,
    "xml": lambda text: element_meaning(read_xml(text)),
}

"""The parts of shared settings files, such as pyproject.toml, that belong to test runners and linters."""

import posixpath
import re
from collections.abc import Callable

from ralph_ci.core.text import decode_saved
from ralph_ci.core.trees import FileChange
from ralph_ci.languages import all_languages
from ralph_ci.languages.language import Sections
from ralph_ci.languages.outline import Unparsable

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
            if re.fullmatch(pattern, name):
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

"""Reads settings files by their meaning, so that reformatting one is no change."""

from collections.abc import Callable

from ralph_ci.core.text import decode_saved
from ralph_ci.core.trees import FileChange
from ralph_ci.languages import read_code
from ralph_ci.languages.outline import MAX_PARSED_BYTES, Unparsable
from ralph_ci.languages.settings import element_meaning, read_ini, read_json, read_toml, read_xml, read_yaml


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

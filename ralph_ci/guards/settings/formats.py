"""Reads settings files by their meaning, so that reformatting one is no change."""

import json
from collections.abc import Callable
from typing import Any

from ralph_ci.core.guard import FileEdit
from ralph_ci.core.regex import regex
from ralph_ci.core.text import decode_saved
from ralph_ci.languages import MAX_PARSED_BYTES, read_code
from ralph_ci.languages.outline import Unparsable

# A string, which is kept; or a comment or trailing comma, which tsconfig.json may hold.
_JSON_COMMENT = regex(r'("(?:[^"\\]|\\.)*")|//.*|/\*[\s\S]*?\*/|,(?=\s*[}\]])')


def means_the_same(edit: FileEdit) -> bool:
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


def read_json(text: str) -> Any:
    return json.loads(_JSON_COMMENT.sub(r"\1", text))


def read_toml(text: str) -> Any:
    import tomllib

    return tomllib.loads(text)


def _read_yaml(text: str) -> object:
    import yaml

    try:
        events = list(yaml.parse(text))
    except yaml.YAMLError as error:
        raise ValueError(error) from None
    return [(type(event), getattr(event, "value", None), getattr(event, "anchor", None)) for event in events]


def read_ini(text: str) -> dict[str, object]:
    import configparser

    parser = configparser.RawConfigParser(strict=False, allow_no_value=True)
    try:
        parser.read_string(text)
    except (configparser.Error, AttributeError) as error:
        raise ValueError(error) from None
    return {name: {key: (value or "").split() for key, value in parser[name].items()} for name in parser.sections()}


def read_xml(text: str) -> Any:
    from defusedxml import ElementTree

    try:
        return ElementTree.fromstring(text)
    except ElementTree.ParseError as error:
        raise ValueError(error) from None


def element_meaning(element: Any) -> object:
    """Without versions, which may be raised."""
    children = [element_meaning(child) for child in element if tag_of(child) != "version"]
    return tag_of(element), element.attrib, (element.text or "").split(), children


def tag_of(element: Any) -> str:
    return str(element.tag).rpartition("}")[2]


_FORMATS: dict[str, Callable[[str], object]] = {
    **dict.fromkeys(("ini", "cfg", "flake8", "coveragerc", "pylintrc"), read_ini),
    **dict.fromkeys(("yml", "yaml"), _read_yaml),
    "toml": read_toml,
    "xml": lambda text: element_meaning(read_xml(text)),
}

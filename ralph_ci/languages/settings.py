"""Reads the formats of settings files. Each reader raises ValueError for a text that is not in its format."""

import json
import re
from typing import Any

from ralph_ci.core.json_comments import without_comments, without_trailing_commas

# What follows a key in any of the formats: a list, or the rest of the line and the indented words below it.
_VALUE = r"""["']?[ \t]*\+?[:=][ \t]*(\[(?:[^\[\]]|\[[^\]]*\])*\]|.*(?:\n[ \t]+[^\s:=]+$)*)"""


def values_of(keys: str, settings: str) -> list[str]:
    """The values, as written, of the keys that match the regular expression `keys`."""
    return re.findall(rf"(?<!\w-)\b(?:{keys}){_VALUE}", settings, re.MULTILINE)


def pick(data: object, keys: list[str]) -> dict[str, object]:
    """The values that `data` has for these dotted keys."""
    picked = {}
    for key in keys:
        value = data
        for step in key.split("."):
            value = value.get(step) if isinstance(value, dict) else None
        if value is not None:
            picked[key] = value
    return picked


def read_json(text: str) -> Any:
    """With comments and trailing commas, as tsconfig.json may have."""
    return json.loads(without_trailing_commas(without_comments(text)))


def read_toml(text: str) -> Any:
    import tomllib

    return tomllib.loads(text)


def read_yaml(text: str) -> object:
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

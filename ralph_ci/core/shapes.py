"""The shapes of settings: the one source of both the validator and the JSON Schema."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

from ralph_ci.core.patterns import check_pattern
from ralph_ci.core.text import did_you_mean

Shape: TypeAlias = "Scalar | ListOf | MapOf | Record | Either | Tagged | Anything"


class Scalar(NamedTuple):
    expected: str
    convert: Callable[[str], Any]
    """From the text as written, so that `no`, `3.10` and `1:30` keep their meaning. Raises ValueError."""
    schema: Mapping[str, Any]


class ListOf(NamedTuple):
    """A list, or one item alone. Read as a tuple."""

    item: Shape
    may_be_empty: bool = True
    convert: Callable[[tuple[Any, ...]], Any] = tuple


class MapOf(NamedTuple):
    key: Scalar
    value: Shape


class Field(NamedTuple):
    shape: Shape
    doc: str
    required: bool = False


class Record(NamedTuple):
    """A mapping with known keys. Read as a dict that holds only the keys given."""

    fields: Mapping[str, Field]


class Either(NamedTuple):
    """Chosen by what was written."""

    scalar: Shape
    sequence: "Shape | None" = None
    mapping: "Shape | None" = None


class Tagged(NamedTuple):
    """A mapping whose key `tag` picks its record; `untagged` where that key is absent."""

    tag: str
    names: Sequence[str]
    record_for: Callable[[str], Record]
    untagged: Record


class Anything(NamedTuple):
    """Left as it was written, to be checked where it is used."""

    expected: str = "any value"


_NO_LIMIT = 10**9
# Both are a number, then perhaps a unit. They also go into the JSON Schema, so they use no flags or named groups.
_DURATION = r"^([0-9]{1,9}(?:\.[0-9]{1,9})?) ?([smhSMH]?)$"
_TOKENS = r"^([0-9]{1,12}(?:\.[0-9]{1,9})?) ?([kmKM]?)$"
_DOLLARS = r"^\$?([0-9]{1,9}(?:\.[0-9]{1,9})?|\.[0-9]{1,9})$"
_FLAGS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


def _scaled(text: str, form: str, units: Mapping[str, int], expected: str) -> float:
    """The number in `text`, times its unit. Raises ValueError unless it has the `form` and is above 0."""
    match = re.match(form, text.strip().replace("_", ""))
    if not match or not float(match[1]):
        raise ValueError(f"expected {expected}")
    return float(match[1]) * units.get(match[2].lower(), 1)


def parse_duration(text: str) -> float:
    return _scaled(text, _DURATION, {"m": 60, "h": 3600}, "seconds above 0, or a time such as 90s, 15m or 1h")


def parse_tokens(text: str) -> int:
    expected = "a number of tokens above 0, such as 500000, 500k or 1.5m"
    if "." in text and text.strip()[-1] not in "kmKM":  # 500.000 is a half million to some and 500 to others
        raise ValueError(f"expected {expected}")
    return max(1, round(_scaled(text, _TOKENS, {"k": 10**3, "m": 10**6}, expected)))


def parse_dollars(text: str) -> float:
    match = re.match(_DOLLARS, text.strip())
    if not match:
        raise ValueError("expected US dollars, such as 5 or 0.50")
    return float(match[1])


def _any_text(text: str) -> str:
    if re.search("[\0\ud800-\udfff]", text):
        raise ValueError("it holds a NUL or half of a surrogate pair")
    return text


def _text(text: str) -> str:
    if not text.strip():
        raise ValueError("it is empty")
    return _any_text(text)


def _flag(text: str) -> bool:
    if text.lower() not in _FLAGS:
        raise ValueError("expected true or false")
    return _FLAGS[text.lower()]


def _pattern_list(texts: tuple[str, ...]) -> tuple[str, ...]:
    if texts and all(text.startswith("!") for text in texts):
        raise ValueError('a list of only `!` patterns matches nothing; put a pattern such as "*" before them')
    return texts


def whole_number(least: int = 1, most: int = _NO_LIMIT) -> Scalar:
    expected = f"a whole number from {least} up" if most == _NO_LIMIT else f"a whole number from {least} to {most}"

    def convert(text: str) -> int:
        if not re.fullmatch("[0-9]{1,10}", text) or not least <= int(text) <= most:
            raise ValueError(f"expected {expected}")
        return int(text)

    return Scalar(expected, convert, {"type": "integer", "minimum": least, "maximum": most})


def choice(*names: str) -> Scalar:
    def convert(text: str) -> str:
        if text not in names:
            raise ValueError(f"there is no such choice. {did_you_mean(text, names)}")
        return text

    return Scalar("one of " + ", ".join(names), convert, {"enum": list(names)})


def matching(form: str, expected: str) -> Scalar:
    def convert(text: str) -> str:
        if not re.fullmatch(form, text):
            raise ValueError(f"expected {expected}")
        return text

    return Scalar(expected, convert, {"type": "string", "pattern": f"^(?:{form})$"})


_ANY_SCALAR = {"type": ["string", "number", "boolean"]}
TEXT = Scalar("text", _text, _ANY_SCALAR)
MAYBE_EMPTY_TEXT = Scalar("text", _any_text, _ANY_SCALAR)
FLAG = Scalar("true or false", _flag, {"enum": [True, False, *_FLAGS]})
DURATION = Scalar("a time", parse_duration, {"type": ["number", "string"], "exclusiveMinimum": 0, "pattern": _DURATION})
TOKENS = Scalar("a number of tokens", parse_tokens, {"type": ["integer", "string"], "minimum": 1, "pattern": _TOKENS})


DOLLARS = Scalar("US dollars", parse_dollars, {"type": ["number", "string"], "minimum": 0, "pattern": _DOLLARS})
PATTERN = Scalar("a pattern", lambda text: check_pattern(_text(text)), {"type": ["string", "number"]})
PATTERNS = ListOf(PATTERN, convert=_pattern_list)
SOME_PATTERNS = PATTERNS._replace(may_be_empty=False)
TEXTS = ListOf(TEXT)
COMMAND = Either(TEXT, sequence=ListOf(MAYBE_EMPTY_TEXT, may_be_empty=False))

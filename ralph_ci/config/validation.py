"""A document checked against a shape, and turned into plain values."""

from typing import Any

from ralph_ci.config.document import Fault, Items, Node, Pairs, Text, as_list
from ralph_ci.core.shapes import Anything, Either, ListOf, MapOf, Record, Scalar, Shape, Tagged
from ralph_ci.core.text import did_you_mean, one_line

# Suggestions are slow, and past a screenful of faults nobody reads them.
_MAX_SUGGESTIONS = 100


class Settings(dict[str, Any]):
    """The valid keys of one mapping, and where they stand."""

    def __init__(self, node: Pairs) -> None:
        super().__init__()
        self.node = node
        self.complete = True
        """False when a key was dropped for a fault, so that its absence proves nothing."""

    def line_of(self, key: str, item: str | None = None) -> int:
        """The line of `item` in the key's list; failing that, of the key; failing that, of the mapping."""
        for name, value in self.node.pairs:
            if name.text != key:
                continue
            if isinstance(value, Items):
                for listed in value.items:
                    if isinstance(listed, Text) and listed.text == item:
                        return listed.line
            return name.line
        return self.node.line


def read_value(node: Node, shape: Shape, key: str, faults: list[Fault]) -> Any:
    """The value of `key`, or None after adding to `faults`."""
    match shape, node:
        case Anything(), _:
            return node
        case Record() | MapOf(), Text(text=None):
            return read_value(Pairs(node.line, ()), shape, key, faults)
        case _, Text(text=None):
            faults.append(Fault(node.line, f"`{key}` has no value. Give it {_expected(shape)}, or remove it."))
            return None
        case Scalar(), Text(text=str(text)):
            return _scalar(node.line, text, shape, key, faults)
        case ListOf(), _:
            return _list(node, shape, key, faults)
        case Either(), _:
            if option := _option_for(node, shape):
                return read_value(node, option, key, faults)
        case Tagged(), Pairs():
            return _tagged(node, shape, key, faults)
        case Record() | MapOf(), Pairs():
            return _mapping(node, shape, key, faults)
    written = {Text: "a single value", Items: "a list", Pairs: "a mapping"}[type(node)]
    advice = " Put a value that holds `: ` or starts with `{` in quotes." if isinstance(node, Pairs) else ""
    faults.append(Fault(node.line, f"`{key}` takes {_expected(shape)}, not {written}.{advice}"))
    return None


def _option_for(node: Node, shape: Either) -> "Shape | None":
    if isinstance(node, Items):
        return shape.sequence
    if isinstance(node, Pairs):
        return shape.mapping
    return shape.scalar


def _expected(shape: Shape) -> str:
    match shape:
        case Scalar():
            return shape.expected
        case ListOf():
            return f"{_expected(shape.item)}, or a list of them"
        case Either():
            return _expected(shape.scalar)
    return "a mapping"


def _scalar(line: int, text: str, shape: Scalar, key: str, faults: list[Fault]) -> Any:
    try:
        return shape.convert(text)
    except ValueError as error:
        faults.append(Fault(line, f"`{key}` can't be `{one_line(text, 60)}`: {error}"))
        return None


def _list(node: Node, shape: ListOf, key: str, faults: list[Fault]) -> Any:
    values = [read_value(item, shape.item, key, faults) for item in as_list(node)]
    if None in values:
        # The mappings among them are kept, so that their own faults are found in the same go.
        mappings = tuple(value for value in values if isinstance(value, Settings))
        return mappings or None
    if not values and not shape.may_be_empty:
        faults.append(Fault(node.line, f"`{key}`: the list is empty; add to it, or remove the key"))
        return None
    try:
        return shape.convert(tuple(values))
    except ValueError as error:
        faults.append(Fault(node.line, f"`{key}`: {error}"))
        return None


def _tagged(node: Pairs, shape: Tagged, key: str, faults: list[Fault]) -> Any:
    tag = node.get(shape.tag)
    if tag is None:
        return read_value(node, shape.untagged, key, faults)
    name = (tag.text or "") if isinstance(tag, Text) else ""
    if name not in shape.names:
        faults.append(Fault(tag.line, f"there is no {shape.tag} `{one_line(name)}`. {did_you_mean(name, shape.names)}"))
        return None
    return read_value(node, shape.record_for(name), key, faults)


def _mapping(node: Pairs, shape: Record | MapOf, where: str, faults: list[Fault]) -> Settings:
    settings = Settings(node)
    known_faults = len(faults)
    first_lines: dict[str, int] = {}
    for key, value in node.pairs:
        name = key.text or ""
        if name in first_lines:
            faults.append(Fault(key.line, f"`{name}` stands twice, first on line {first_lines[name]}. Keep one."))
            continue
        first_lines[name] = key.line
        value_shape = _shape_of_value(key, shape, where, faults)
        if value_shape is None:
            continue
        setting = read_value(value, value_shape, name, faults)
        if setting is not None:
            settings[name] = setting
    # An unknown key may be a required one, misspelt.
    if isinstance(shape, Record) and first_lines.keys() <= shape.fields.keys():
        for name, field in shape.fields.items():
            if field.required and name not in first_lines:
                faults.append(Fault(node.line, f"`{where}` needs `{name}`. {field.doc}"))
    settings.complete = len(faults) == known_faults
    return settings


def _shape_of_value(key: Text, shape: Record | MapOf, where: str, faults: list[Fault]) -> "Shape | None":
    """What the key's value must look like, or None after adding a fault for the key."""
    name = key.text or ""
    if isinstance(shape, MapOf):
        return shape.value if _scalar(key.line, name, shape.key, where, faults) else None
    if name in shape.fields:
        return shape.fields[name].shape
    if "\xa0" in name:
        advice = "It holds a non-breaking space; use plain spaces."
    elif " " in name and name.replace(" ", "_").lower() not in shape.fields:
        advice = "If this is a command that holds `: `, put it in quotes."
    elif len(faults) < _MAX_SUGGESTIONS:
        advice = did_you_mean(name, shape.fields)
    else:
        advice = ""
    faults.append(Fault(key.line, f"`{one_line(name, 60)}` is not a key of `{where}`. {advice}"))
    return None

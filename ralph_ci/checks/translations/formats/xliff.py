"""XLIFF 1.2 and 2.0. Expat is used directly, for its line numbers and to refuse entities."""

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple
from xml.parsers import expat

from ralph_ci.checks.translations.formats.tree import MAX_DEPTH, too_deep, without_repeats
from ralph_ci.checks.translations.messages import Catalog, Key, Message, Unreadable

_ANGULAR = ("ng2.template", "ng.template")
_UNFINISHED = ("new", "needs-", "initial")
_LONGEST_DECLARATION = 1_000


class _Element(NamedTuple):
    tag: str
    attributes: dict[str, str]
    line: int
    content: list["_Element | str"]

    def children(self, *tags: str) -> list["_Element"]:
        return [child for child in self.content if isinstance(child, _Element) and child.tag in tags]


def declared_encoding(raw: bytes) -> str:
    """Expat gets only the declaration as bytes, since it can't decode Shift JIS and other multi-byte encodings."""
    declared = [""]
    parser = expat.ParserCreate("iso-8859-1")
    parser.XmlDeclHandler = lambda _version, encoding, _standalone: declared.append(encoding or "")
    with suppress(expat.ExpatError):  # reported when the whole file is parsed
        parser.Parse(raw[:_LONGEST_DECLARATION].partition(b">")[0] + b">", True)
    return declared[-1]


def read(text: str, path: str) -> Catalog:
    if not text.strip():
        return Catalog([])
    root = _parse(text)
    if root.tag != "xliff":
        raise Unreadable(f"its root element is <{root.tag}>, and not <xliff>", root.line)
    return without_repeats(_messages(root, "", translate=True))


def _parse(text: str) -> _Element:
    parser = expat.ParserCreate("utf-8")
    open_now = [_Element("", {}, 1, [])]

    def start(tag: str, attributes: dict[str, str]) -> None:
        if len(open_now) > MAX_DEPTH:
            raise too_deep(parser.CurrentLineNumber)
        element = _Element(tag.rpartition(":")[2], attributes, parser.CurrentLineNumber, [])
        open_now[-1].content.append(element)
        open_now.append(element)

    def refuse_entity(name: str, *_: object) -> None:
        reason = f"it has the XML entity `{name}`, and entities are not expanded. Write the text out"
        raise Unreadable(reason, parser.CurrentLineNumber)

    parser.buffer_text = True
    parser.StartElementHandler = start
    parser.EndElementHandler = lambda _: open_now.pop()
    parser.CharacterDataHandler = lambda data: open_now[-1].content.append(data)
    parser.EntityDeclHandler = parser.SkippedEntityHandler = refuse_entity
    try:
        parser.Parse(text.encode(), True)
    except expat.ExpatError as error:
        raise Unreadable(f"it is not valid XML ({expat.ErrorString(error.code)})", error.lineno) from None
    return next(child for child in open_now[0].content if isinstance(child, _Element))


def _messages(parent: _Element, file: str, translate: bool) -> Iterator[Message]:
    for element in parent.children("file", "body", "group", "trans-unit", "unit"):
        wanted = element.attributes["translate"] != "no" if "translate" in element.attributes else translate
        if element.tag == "file":
            yield from _messages(element, element.attributes.get("original", element.attributes.get("id", "")), wanted)
        elif element.tag in ("body", "group"):
            yield from _messages(element, file, wanted)
        else:
            yield _message(element, file, wanted)


def _message(unit: _Element, file: str, translate: bool) -> Message:
    segments = unit.children("segment") or [unit]
    sources = [_text(segment.children("source")) for segment in segments]
    targets = [_text(segment.children("target")) for segment in segments]
    source = " ".join(" ".join(sources).split())
    is_partial = any(text.strip() and not target.strip() for text, target in zip(sources, targets, strict=True))
    target = "" if is_partial else " ".join(filter(None, targets))
    marked = [*segments, *(target for segment in segments for target in segment.children("target"))]
    fuzzy = any(element.attributes.get("state", "").startswith(_UNFINISHED) for element in marked)
    key, name, aliases = _identity(unit, file, source)
    if not translate:
        return Message(key=key, name=name, line=unit.line, forms={"": ""}, aliases=aliases, original={"": ""})
    return Message(
        key=key, name=name, line=unit.line, forms={"": target}, aliases=aliases, original={"": source}, fuzzy=fuzzy
    )


def _identity(unit: _Element, file: str, source: str) -> tuple[Key, str, tuple[str, ...]]:
    """Angular looks a unit up by its id. Symfony goes by its name or else its source, and ids differ by file."""
    identifier = unit.attributes.get("id", "")
    name = unit.attributes.get("resname") or unit.attributes.get("name") or ""
    if not name and (file in _ANGULAR or not source):
        name = identifier
    if name.isdigit() and source:  # a number would tell the reader nothing
        return (file, name), source, (name,)
    if name:
        return (file, name), name, (name,)
    if not identifier or identifier.isdigit():
        return (file, identifier, source), source, (source,)
    return (file, identifier, source), identifier, (source, identifier)


def _text(content: "list[_Element] | list[_Element | str]") -> str:
    """Inline elements that stand for a value become `{{name}}`, so that they are compared as placeholders."""
    pieces = []
    for part in content:
        if isinstance(part, str):
            pieces.append(part)
        elif part.tag in ("x", "ph"):
            name = part.attributes.get("equiv") or part.attributes.get("id", "")
            pieces.append("{{" + name + "}}")
        else:
            pieces.append(_text(part.content))
    return "".join(pieces)

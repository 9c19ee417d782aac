"""YAML to a document. PyYAML is slow to load, so this is imported only where there is a file to read."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import yaml

from ralph_ci.config.document import MAX_BYTES, ConfigError, Fault, Items, Node, Pairs, Text, as_list
from ralph_ci.core.patterns import MAX_ALTERNATIVES, expand_braces
from ralph_ci.core.regex import regex
from ralph_ci.core.text import decode_saved

MAX_DEPTH = 30
MAX_VALUES = 50_000
MAX_EXPANDED_TEXT = 8 * MAX_BYTES

_NULLS = ("", "~", "null", "Null", "NULL")
_CONTROL = regex("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ufffe\uffff]")
# A value that starts with a character which YAML reserves, such as the pattern `*.py`.
_NEEDS_QUOTES = regex(r"(?:^|[:\-\[,] *)([*!@`%][^\s,\]]*)")


def read_document(raw: bytes, path: str) -> Node:
    """Parses the file's one YAML document. Raises ConfigError."""
    if len(raw) > MAX_BYTES:
        raise ConfigError(path, [Fault(1, "the file is over 1 MiB. Move long prompts into files, with `prompt_file`.")])
    text = re.sub("\r+\n|\r", "\n", decode_saved(raw))
    text = text.lstrip("\ufeff").rstrip("\x1a")  # a repeated byte order mark, and DOS's end of file
    if control := _CONTROL.search(text):
        message = f"it holds the control character U+{ord(control[0]):04X}. Save the file as plain UTF-8 text."
        raise ConfigError(path, [Fault(text.count("\n", 0, control.start()) + 1, message)])
    try:
        return _Builder(text, path).document()
    except yaml.MarkedYAMLError as error:
        raise ConfigError(path, [_explain(error, text.split("\n"))]) from None
    except (yaml.YAMLError, UnicodeError) as error:
        raise ConfigError(path, [Fault(1, f"this is not YAML: {error}")]) from None


def _line_at_fault(error: yaml.MarkedYAMLError, lines: list[str]) -> int:
    """The index of the line to mend, which may lie before the one where the parser gave up."""
    index = min(error.problem_mark.line, len(lines) - 1) if error.problem_mark else 0
    problem = error.problem or ""
    if error.context_mark and ("end of stream" in problem or "expected ':'" in problem):
        index = min(error.context_mark.line, index)
    if index and "\xa0" in lines[index - 1]:  # the parser stumbles only on the line after it
        index -= 1
    return index


def _explain(error: yaml.MarkedYAMLError, lines: list[str]) -> Fault:
    """The parser's complaint, with advice on its likely cause."""
    index = _line_at_fault(error, lines)
    problem = error.problem or "this is not YAML"
    written = lines[index]
    indent = written[: len(written) - len(written.lstrip())]
    if "\t" in indent:
        advice = "YAML allows no tab in indentation; use spaces."
    elif "\xa0" in written:
        advice = "The line holds a non-breaking space; use plain spaces."
    elif written.startswith(("<<<<<<<", "=======", ">>>>>>>")):
        advice = "Resolve the merge conflict."
    elif written.startswith("```"):
        advice = "Remove the Markdown fence."
    elif unquoted := _NEEDS_QUOTES.search(written.strip()):
        return Fault(index + 1, _quote_it(unquoted[1]))
    elif "escape" in problem:
        advice = "Put a value with backslashes in single quotes."
    else:
        advice = "Check the indentation and the closing quotes, and quote a value that holds `: `, `{` or `[`."
    return Fault(index + 1, f"{problem}. {advice}")


def _quote_it(value: str) -> str:
    return f'YAML gives a value that starts with `{value[0]}` another meaning. Put it in quotes: "{value[:60]}".'


class _Anchored(NamedTuple):
    """A node with an anchor, and what each alias of it counts towards the limits."""

    node: Node
    values: int
    characters: int


class _Builder:
    """Works from parser events, so that limits hold before any nesting or alias is expanded."""

    def __init__(self, text: str, path: str) -> None:
        self._path = path
        self._events: Iterator[yaml.Event] = yaml.parse(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader))
        self._anchors: dict[str, _Anchored] = {}
        self._values = 0
        self._characters = 0

    def document(self) -> Node:
        document = None
        for event in self._events:
            if not isinstance(event, yaml.DocumentStartEvent):
                continue
            root = self._node(next(self._events), 0)
            if isinstance(root, Text) and root.text is None:
                continue  # a stray `---`
            if document is not None:
                raise self._fault(_line(event), "a second YAML document starts here. Remove the `---`.")
            document = root
        if document is None:
            message = "the file is empty. Add `rules` and `subagents`, or delete it and run `ralph-ci init`."
            raise self._fault(1, message)
        return document

    def _fault(self, line: int, message: str) -> ConfigError:
        return ConfigError(self._path, [Fault(line, message)])

    def _count(self, line: int, values: int, characters: int) -> None:
        self._values += values
        self._characters += characters
        if self._values > MAX_VALUES or self._characters > MAX_EXPANDED_TEXT:
            limit = f"{MAX_VALUES:,} values or 8 MiB"
            raise self._fault(
                line, f"with aliases and braces expanded, the config is over {limit}. Use `defaults` instead."
            )

    def _node(self, event: yaml.Event, depth: int) -> Node:
        line = _line(event)
        anchor = getattr(event, "anchor", None)
        tag = getattr(event, "tag", None)
        if isinstance(event, yaml.AliasEvent):
            if anchor not in self._anchors:
                raise self._fault(line, _quote_it(f"*{anchor}"))
            anchored = self._anchors[anchor]
            self._count(line, anchored.values, anchored.characters)
            return anchored.node
        if tag and not tag.startswith("tag:yaml.org,2002:"):
            raise self._fault(line, _quote_it("!" + tag.removeprefix("!")))
        if depth > MAX_DEPTH:
            raise self._fault(line, f"lists and mappings are nested more than {MAX_DEPTH} deep.")
        values_before = self._values
        characters_before = self._characters
        text = getattr(event, "value", "")
        self._count(line, _alternatives(text), len(text))
        node = self._fresh_node(event, line, depth)
        if anchor:
            self._anchors[anchor] = _Anchored(node, self._values - values_before, self._characters - characters_before)
        return node

    def _fresh_node(self, event: yaml.Event, line: int, depth: int) -> Node:
        if isinstance(event, yaml.ScalarEvent):
            return Text(line, None if not event.style and event.value in _NULLS else event.value)
        children = []
        for inner in self._events:
            if isinstance(inner, yaml.CollectionEndEvent):
                break
            children.append(self._node(inner, depth + 1))
        if isinstance(event, yaml.SequenceStartEvent):
            return Items(line, tuple(children))
        return self._pairs(line, children)

    def _pairs(self, line: int, children: list[Node]) -> Pairs:
        """A mapping from its keys and values in turn, with what `<<` merges into it."""
        own: list[tuple[Text, Node]] = []
        merged: dict[str | None, tuple[Text, Node]] = {}
        for key, value in zip(children[::2], children[1::2], strict=True):
            if not isinstance(key, Text) or key.text is None:
                raise self._fault(key.line, "a key must be plain text. Quote a value that starts with `{` or `[`.")
            if key.text != "<<":
                own.append((key, value))
                continue
            for source in as_list(value):
                if not isinstance(source, Pairs):
                    raise self._fault(key.line, "`<<` takes a mapping, or a list of mappings.")
                merged = {pair[0].text: pair for pair in source.pairs} | merged
        overridden = {key.text for key, _ in own}
        inherited = [pair for name, pair in merged.items() if name not in overridden]
        return Pairs(line, (*inherited, *own))


def _alternatives(text: str) -> int:
    """How many values `text` would be as a pattern."""
    if "{" not in text or "\n" in text:
        return 1
    try:
        return len(expand_braces(text))
    except ValueError:
        return MAX_ALTERNATIVES


def _line(event: yaml.Event) -> int:
    return event.start_mark.line + 1 if event.start_mark else 1

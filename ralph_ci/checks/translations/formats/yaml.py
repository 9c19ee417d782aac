"""YAML, from the parser's events: `no` and `1:30` stay text, duplicates are seen, and no tag is ever built."""

import re
from collections.abc import Iterator

import yaml

from ralph_ci.checks.translations.formats.tree import MAX_DEPTH, MAX_KEYS, Node, flatten, mapping, too_deep
from ralph_ci.checks.translations.messages import Catalog, Unreadable
from ralph_ci.core.findings import Finding

_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_NULLS = ("", "~", "null", "Null", "NULL")
_FORBIDDEN = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x84\x86-\x9f\ufffe\uffff]")


def read(text: str, path: str) -> Catalog:
    if forbidden := _FORBIDDEN.search(text):
        line = text.count("\n", 0, forbidden.start()) + 1
        raise Unreadable(f"YAML allows no character U+{ord(forbidden[0]):04X}. Remove it", line)
    builder = _Builder(yaml.parse(text, _LOADER))
    try:
        documents = [root for root in builder.documents() if root.value]
    except yaml.MarkedYAMLError as error:
        raise Unreadable(f"it is not valid YAML ({error.problem})", _error_line(error)) from None
    except (yaml.YAMLError, ValueError, OverflowError):
        raise Unreadable("it is not valid YAML") from None
    if len(documents) > 1:
        raise Unreadable("it holds a second YAML document, which few programs load. Join the two", documents[1].line)
    return flatten(documents[0], builder.remarks) if documents else Catalog([])


def _error_line(error: yaml.MarkedYAMLError) -> int:
    mark = error.problem_mark
    # An unclosed quote or a key without its colon is only noticed further down.
    if error.context_mark and re.search("expected ':'|end of stream|document indicator", error.problem or ""):
        mark = error.context_mark
    return mark.line + 1 if mark else 1


class _Builder:
    def __init__(self, events: Iterator[yaml.Event]) -> None:
        self.events = events
        self.anchors: dict[str | None, Node] = {}
        self.remarks: list[Finding] = []
        self.merged_keys = 0

    def documents(self) -> Iterator[Node]:
        for event in self.events:
            if isinstance(event, yaml.DocumentStartEvent):
                yield self.node(next(self.events), 0)

    def children(self) -> Iterator[yaml.Event]:
        while not isinstance(event := next(self.events), yaml.CollectionEndEvent):
            yield event

    def node(self, event: yaml.Event, depth: int) -> Node:
        assert isinstance(event, yaml.NodeEvent)
        line = event.start_mark.line + 1 if event.start_mark else 1
        if depth > MAX_DEPTH:
            raise too_deep(line)
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self.anchors:
                raise Unreadable(f"no anchor is called `{event.anchor}`. Quote text that starts with `*`", line)
            return Node(line, self.anchors[event.anchor].value)
        if isinstance(event, yaml.ScalarEvent):
            is_null = (event.implicit[0] and event.value in _NULLS) or event.tag == "tag:yaml.org,2002:null"
            node = Node(line, "") if is_null else Node(line, event.value)
        elif isinstance(event, yaml.SequenceStartEvent):
            node = Node(line, {str(index): self.node(item, depth + 1) for index, item in enumerate(self.children())})
        else:
            node = Node(line, self.mapping(depth + 1))
        self.anchors[event.anchor] = node
        return node

    def mapping(self, depth: int) -> dict[str, Node]:
        pairs: list[tuple[str, Node]] = []
        inherited: dict[str, Node] = {}
        for event in self.children():
            key = self.node(event, depth)
            first = next(self.events)
            value = self.node(first, depth)
            if not isinstance(key.value, str):
                raise Unreadable("a key is not text. Quote text that starts with `{` or `[`", key.line)
            if key.value.startswith("\xa0"):
                raise Unreadable("a key is not indented as it seems", key.line)
            if key.value == "<<" and isinstance(value.value, dict):
                bases = value.value.values() if isinstance(first, yaml.SequenceStartEvent) else [value]
                for base in bases:
                    inherited = self.inherit(base) | inherited
            else:
                name = event.value if isinstance(event, yaml.ScalarEvent) else key.value
                pairs.append((name, Node(key.line, value.value)))
        return inherited | mapping(pairs, self.remarks)

    def inherit(self, base: Node) -> dict[str, Node]:
        if not isinstance(base.value, dict):
            raise Unreadable("`<<` takes only mappings", base.line)
        self.merged_keys += len(base.value)
        if self.merged_keys > MAX_KEYS:
            raise Unreadable(f"it merges more than {MAX_KEYS:,} keys", base.line)
        return base.value

"""JSON: nested or flat, with comments, ARB, and the layouts that wrap each message in an object."""

import json
import posixpath
import re
from collections.abc import Iterator
from typing import Any

from ralph_ci.checks.translations.formats.tree import MAX_DEPTH, Node, flatten, line_finder, mapping, too_deep
from ralph_ci.checks.translations.messages import Catalog, Unreadable
from ralph_ci.core.findings import Finding
from ralph_ci.core.json_comments import STRING, without_comments, without_trailing_commas

_KEY = re.compile(rf"{STRING}(\s*+:)?")
_METADATA = ("$schema", "@metadata")
_NOTES = set("description placeholders context developer_comment character_limit comment meaning id file".split())


class _Pairs(list[tuple[str, Any]]):
    """An object, with its duplicates."""


def read(text: str, path: str) -> Catalog:
    if not text.strip():
        return Catalog([])
    strict = _strict(text, path)
    try:
        parsed = json.loads(strict, object_pairs_hook=_Pairs, parse_int=str, parse_float=str)
    except json.JSONDecodeError as error:
        raise _explained(error) from None
    except RecursionError:
        raise too_deep(1) from None
    line_at = line_finder(strict)
    key_lines = (line_at(match.start()) for match in _KEY.finditer(strict) if match[1])
    remarks: list[Finding] = []
    root = _node(parsed, 1, key_lines, remarks, 0)
    if isinstance(root.value, dict):
        entries = _by_id(root.value, remarks) if type(parsed) is list else root.value
        root = Node(1, _unwrapped(_without_metadata(entries, path), path))
    return flatten(root, remarks)


def _strict(text: str, path: str) -> str:
    """`text` as plain JSON, with every line where it was."""
    bare = without_comments(text)
    # Whatever loads a file with comments takes a trailing comma too. In any other file it breaks the application.
    return without_trailing_commas(bare) if bare != text or path.endswith(".jsonc") else text


def _explained(error: json.JSONDecodeError) -> Unreadable:
    before = error.doc[: error.pos].rstrip()
    after = error.doc[error.pos :]
    if "trailing comma" in error.msg or (before.endswith(",") and after.startswith(("}", "]"))):
        line = error.lineno if after.startswith(",") else before.count("\n") + 1
        return Unreadable("JSON allows no comma after the last item. Remove it", line)
    reason = error.msg.removesuffix(" at").removesuffix(" starting")
    return Unreadable(f"it is not valid JSON ({reason[0].lower()}{reason[1:]})", error.lineno)


def _node(value: Any, line: int, key_lines: Iterator[int], remarks: list[Finding], depth: int) -> Node:
    if depth > MAX_DEPTH:
        raise too_deep(line)
    if isinstance(value, _Pairs):
        pairs = ((name, _node(child, next(key_lines), key_lines, remarks, depth + 1)) for name, child in value)
        return Node(line, mapping(pairs, remarks))
    if isinstance(value, list):
        return Node(line, {str(n): _node(item, line, key_lines, remarks, depth + 1) for n, item in enumerate(value)})
    if isinstance(value, str):
        return Node(line, value)
    return Node(line, "" if value is None else json.dumps(value))


def _without_metadata(entries: dict[str, Node], path: str) -> dict[str, Node]:
    is_arb = path.endswith(".arb") or "@@locale" in entries
    return {name: node for name, node in entries.items() if name not in _METADATA and not (is_arb and name[:1] == "@")}


def _fields(node: Node) -> dict[str, Node]:
    return node.value if isinstance(node.value, dict) else {}


def _by_id(items: dict[str, Node], remarks: list[Finding]) -> dict[str, Node]:
    """A list of `{"id": ..., "translation": ...}` is matched by id, since its order means nothing."""
    pairs = []
    for item in items.values():
        fields = dict(_fields(item))
        name = next((fields.pop(field) for field in ("id", "key", "term") if field in fields), None)
        if name is None or not isinstance(name.value, str):
            return items
        texts = (fields[field] for field in ("translation", "definition", "message", "value") if field in fields)
        pairs.append((name.value, next(texts, Node(name.line, fields))))
    return mapping(pairs, remarks)


def _unwrapped(entries: dict[str, Node], path: str) -> dict[str, Node]:
    """The text alone, where each message is an object with notes for translators beside it."""
    wrappers = [_fields(node) for node in entries.values()]
    # Elsewhere `message` and `description` are just two messages.
    is_extension = "_locales/" in path or posixpath.basename(path) in ("messages.json", "code.json")
    for field in ("defaultMessage", "string", "message") if is_extension else ("defaultMessage", "string"):
        allowed = _NOTES | {field}
        is_used = any(field in fields for fields in wrappers)
        if is_used and all(fields and fields.keys() <= allowed for fields in wrappers):
            return {name: _fields(node).get(field, Node(node.line, "")) for name, node in entries.items()}
    return entries

"""The bundled subagents of `catalog/`, with a user's `with` settings filled in."""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from ralph_ci.config.document import Items, Node, Pairs, Text, read_document
from ralph_ci.config.faults import Fault
from ralph_ci.config.validation import Settings
from ralph_ci.core.text import did_you_mean

CATALOG = Path(__file__).parent.parent / "catalog"


def bundled_names() -> list[str]:
    return sorted(name.removesuffix(".yml") for name in os.listdir(CATALOG) if name.endswith(".yml"))


def expand_bundled(user: Settings, faults: list[Fault]) -> Pairs | None:
    """The keys that `user`'s `uses` stands for. What comes from the catalog is given the line of `uses`."""
    name = user["uses"]
    line = user.line_of("uses")
    entry = _pairs(read_document((CATALOG / f"{name}.yml").read_bytes(), f"{name}.yml"))
    declared = {key.text or "": _pairs(about) for key, about in _pairs(entry.get("with")).pairs}
    given: Mapping[str, Node] = user.get("with", {})
    known_faults = len(faults)
    for key in given.keys() - declared.keys():
        message = f"`{key}` is not a setting of `{name}`. {did_you_mean(key, declared)}"
        faults.append(Fault(user["with"].line_of(key), message))
    for key in (key for key, about in declared.items() if about.get("required") and key not in given):
        faults.append(Fault(line, f"`{name}` needs `with: {{{key}: ...}}`. {_as_text(declared[key].get('doc'))}"))
    if len(faults) > known_faults:
        return None
    values = {key: given.get(key) or _filled(about.get("default"), {}, line) for key, about in declared.items()}
    values["translated"] = _items(line, _translated(_texts(values.get("targets")), _texts(values.get("source"))))
    prompt = (Text(line, "prompt"), Text(line, (CATALOG / f"{name}.md").read_text(encoding="utf-8")))
    return _pairs(_filled(Pairs(line, (prompt, *_pairs(entry.get("subagent")).pairs)), values, line))


def _pairs(node: Node | None) -> Pairs:
    if isinstance(node, Pairs):
        return node
    return Pairs(1, ())


def _filled(node: Node | None, values: Mapping[str, Node | None], line: int) -> Node | None:
    """`$name` alone becomes the value, `!$name` its patterns negated, `${name}` its text. No value: left out."""
    match node:
        case Text(text=str(text)) if text.startswith("$") and text[1:] in values:
            return values[text[1:]]
        case Text(text=str(text)) if text.startswith("!$") and text[2:] in values:
            return _items(line, [f"!{pattern}" for pattern in _texts(values[text[2:]])])
        case Text(text=str(text)):
            return Text(
                line, re.sub(r"\$\{(\w+)\}", lambda m: _as_text(values[m[1]]) if m[1] in values else m[0], text)
            )
        case Items():
            items = [filled for item in node.items if (filled := _filled(item, values, line))]
            spliced = tuple(one for item in items for one in (item.items if isinstance(item, Items) else [item]))
            if spliced or not node.items:
                return Items(line, spliced)
            return None
        case Pairs():
            pairs = ((Text(line, key.text), _filled(value, values, line)) for key, value in node.pairs)
            return Pairs(line, tuple((key, value) for key, value in pairs if value))
    return None


def _translated(targets: list[str], source: list[str]) -> list[str]:
    """Patterns for the translated files without the source's, from which an agent could just delete keys."""
    is_locale = len(source) == 1 and re.fullmatch(r"[a-z]{2,3}([-_]\w+)?", source[0])
    if source and not is_locale:
        originals = source
    else:
        originals = [target for target in targets if "{locale}" in target]
    locale = "en"
    if is_locale:
        locale = source[0]
    excluded = ["!" + original.replace("{locale}", locale) for original in originals if not original.startswith("!")]
    return [target.replace("{locale}", "*") for target in targets] + excluded


def _items(line: int, texts: list[str]) -> Items | None:
    if not texts:
        return None
    return Items(line, tuple(Text(line, text) for text in texts))


def _texts(node: Node | None) -> list[str]:
    nodes: Sequence[Node | None] = [node]
    if isinstance(node, Items):
        nodes = node.items
    return [node.text for node in nodes if isinstance(node, Text) and node.text]


def _as_text(node: Node | None) -> str:
    return ", ".join(_texts(node))

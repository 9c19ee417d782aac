"""The bundled subagents of `catalog/`, with a user's `with` settings filled in."""

import os
import re
from collections.abc import Mapping
from pathlib import Path

from ralph_ci.config.document import Fault, Items, Node, Pairs, Text, as_list
from ralph_ci.config.validation import Settings
from ralph_ci.core.regex import regex
from ralph_ci.core.text import did_you_mean

CATALOG = Path(__file__).parent.parent / "catalog"
_PLACEHOLDER = regex(r"\$\{(\w+)\}")
_LOCALE = regex(r"[a-z]{2,3}([-_]\w+)?")


def bundled_names() -> list[str]:
    return sorted(name.removesuffix(".yml") for name in os.listdir(CATALOG) if name.endswith(".yml"))


def expand_bundled(entry: Settings, faults: list[Fault]) -> Pairs | None:
    """The keys that the entry's `uses` stands for. What comes from the catalog is given the line of `uses`."""
    from ralph_ci.config.yaml_reader import read_document

    name = entry["uses"]
    line = entry.line_of("uses")
    bundle = _pairs(read_document((CATALOG / f"{name}.yml").read_bytes(), f"{name}.yml"))
    declared = {key.text or "": _pairs(about) for key, about in _pairs(bundle.get("with")).pairs}
    if setting_faults := _setting_faults(entry, declared):
        faults += setting_faults
        return None

    given: Mapping[str, Node] = entry.get("with", {})
    values = {key: given.get(key) or _filled(about.get("default"), {}, line) for key, about in declared.items()}
    translated = _translated(_texts(values.get("targets")), _texts(values.get("source")))
    values["translated"] = _items(line, translated)

    prompt = (CATALOG / f"{name}.md").read_text(encoding="utf-8")
    pairs = ((Text(line, "prompt"), Text(line, prompt)), *_pairs(bundle.get("subagent")).pairs)
    return _filled_mapping(Pairs(line, pairs), values, line)


def _setting_faults(entry: Settings, declared: Mapping[str, Pairs]) -> list[Fault]:
    """The settings in `with` that the bundled subagent doesn't know, and the required ones that are missing."""
    name = entry["uses"]
    given = entry.get("with", {})
    faults = []
    for key in given:
        if key not in declared:
            message = f"`{key}` is not a setting of `{name}`. {did_you_mean(key, declared)}"
            faults.append(Fault(given.line_of(key), message))
    for key, about in declared.items():
        if about.get("required") and key not in given:
            message = f"`{name}` needs `with: {{{key}: ...}}`. {_as_text(about.get('doc'))}"
            faults.append(Fault(entry.line_of("uses"), message))
    return faults


def _pairs(node: Node | None) -> Pairs:
    """The mapping, or an empty one in place of anything else."""
    return node if isinstance(node, Pairs) else Pairs(1, ())


def _filled(node: Node | None, values: Mapping[str, Node | None], line: int) -> Node | None:
    """`node` with the settings' values filled in. None where it has no value, and so is left out."""
    match node:
        case Text(text=str(text)):
            return _filled_text(text, values, line)
        case Items():
            return _filled_list(node, values, line)
        case Pairs():
            return _filled_mapping(node, values, line)
    return None


def _filled_text(text: str, values: Mapping[str, Node | None], line: int) -> Node | None:
    """`$name` alone becomes the value, `!$name` its patterns negated, and `${name}` its text."""
    if text.startswith("$") and text[1:] in values:
        return values[text[1:]]
    if text.startswith("!$") and text[2:] in values:
        return _items(line, [f"!{pattern}" for pattern in _texts(values[text[2:]])])

    def replacement(placeholder: re.Match[str]) -> str:
        return placeholder[0] if placeholder[1] not in values else _as_text(values[placeholder[1]])

    return Text(line, _PLACEHOLDER.sub(replacement, text))


def _filled_list(node: Items, values: Mapping[str, Node | None], line: int) -> Items | None:
    """A value that is itself a list is spliced in."""
    items: list[Node] = []
    for item in node.items:
        if filled := _filled(item, values, line):
            items += as_list(filled)
    return None if node.items and not items else Items(line, tuple(items))


def _filled_mapping(node: Pairs, values: Mapping[str, Node | None], line: int) -> Pairs:
    pairs = []
    for key, value in node.pairs:
        if filled := _filled(value, values, line):
            pairs.append((Text(line, key.text), filled))
    return Pairs(line, tuple(pairs))


def _translated(targets: list[str], source: list[str]) -> list[str]:
    """Patterns for the translated files without the source's, from which an agent could just delete keys."""
    locale = "en"
    originals = [target for target in targets if "{locale}" in target]
    if len(source) == 1 and _LOCALE.fullmatch(source[0]):
        locale = source[0]
    elif source:
        originals = source
    included = [target.replace("{locale}", "*") for target in targets]
    excluded = ["!" + original.replace("{locale}", locale) for original in originals if not original.startswith("!")]
    return included + excluded


def _items(line: int, texts: list[str]) -> Items | None:
    return Items(line, tuple(Text(line, text) for text in texts)) if texts else None


def _texts(node: Node | None) -> list[str]:
    if node is None:
        return []
    return [item.text for item in as_list(node) if isinstance(item, Text) and item.text]


def _as_text(node: Node | None) -> str:
    return ", ".join(_texts(node))

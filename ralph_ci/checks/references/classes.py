"""The classes that a source file declares, with their members and parents."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from tree_sitter import Node, Parser

from ralph_ci.languages.nodes import descendants, descendants_of_type, text_of
from ralph_ci.languages.python import syntax
from ralph_ci.languages.python.parsing import first_fault
from ralph_ci.languages.trees import load_grammar

_GRAMMARS = {
    **dict.fromkeys(("py", "pyi"), ("python", "language")),
    "php": ("php", "language_php"),
    "java": ("java", "language"),
    "go": ("go", "language"),
    "rs": ("rust", "language"),
    "tsx": ("typescript", "language_tsx"),
    **dict.fromkeys(("ts", "mts", "cts"), ("typescript", "language_typescript")),
    **dict.fromkeys(("js", "jsx", "mjs", "cjs"), ("javascript", "language")),
}
SUFFIXES = frozenset(_GRAMMARS)
UNKNOWN = "?"
"""A parent that stands for whatever can add members unseen: a catch-all, a decorator, a macro, a syntax error."""

_CLASSES = frozenset(
    """class class_declaration abstract_class_declaration interface_declaration trait_declaration enum_declaration
    record_declaration struct_item enum_item trait_item type_spec""".split()
)
_ALIASES = frozenset({"type_alias", "type_alias_declaration", "type_item", "internal_module"})
_PARENT_LISTS = frozenset(
    """base_clause class_interface_clause class_heritage extends_type_clause superclass super_interfaces
    extends_interfaces trait_bounds""".split()
)
_FUNCTION_BODIES = frozenset({"block", "compound_statement", "statement_block", "constructor_body"})
_NAMES = frozenset(
    "name identifier property_identifier private_property_identifier field_identifier type_identifier".split()
)
_CATCH_ALLS = frozenset({"__call", "__callStatic", "__getattr__", "__getattribute__"})
_ADDS_MEMBERS = re.compile(r"@mixin\b|\bimport lombok\.|\bnew Proxy\(|\bObject\.assign\((this|[A-Z])")
_PLAIN_PYTHON = frozenset({"object", "ABC", "Generic", "Protocol", "dataclass", "final", "total_ordering"})
_PLAIN_DERIVES = re.compile(r"#\[derive\((\s*(Debug|Clone|Copy|Default|Hash|(Partial)?(Eq|Ord))\s*,?)*\)\]")


class Declaration(NamedTuple):
    """A class, or a part of one: a Go method, a Rust `impl`."""

    name: str
    members: frozenset[str]
    parents: tuple[str, ...]
    """As they are written, with their module or namespace."""
    is_part: bool = False


def declarations(suffix: str, text: str) -> list[Declaration]:
    root = Parser(load_grammar(*_GRAMMARS[suffix])).parse(text.encode()).root_node
    declared = _python_classes(root, text) if suffix in ("py", "pyi") else _tree_classes(root)
    # PHP's docblocks announce the methods that a framework adds.
    announced = frozenset(re.findall(r"@method\b[^(\n]*?(\w+)\(", text))
    is_open = bool(_ADDS_MEMBERS.search(text))
    complete = []
    for declaration in declared:
        if is_open or declaration.members & _CATCH_ALLS:
            declaration = declaration._replace(parents=(UNKNOWN,))
        complete.append(declaration._replace(members=declaration.members | announced))
    return complete


def _python_classes(root: Node, text: str) -> Iterator[Declaration]:
    if first_fault(root, text):
        yield from (Declaration(name, frozenset(), (UNKNOWN,)) for name in re.findall(r"\bclass +(\w+)", text))
        return
    for owner in syntax.Module("", text, root).statements:
        if owner.type != syntax.CLASS:
            continue
        bases = syntax.parts(owner.child_by_field_name("superclasses"))
        parents = _unless_plain(bases)
        has_keywords = any(base.type in ("keyword_argument", "dictionary_splat") for base in bases)
        if has_keywords or _unless_plain(syntax.decorators_of(owner.parent or owner)):
            parents.append(UNKNOWN)
        assigned = [target for node in descendants(owner) for target in syntax.bound_by(node)]
        definitions = descendants_of_type(owner, syntax.FUNCTION, syntax.CLASS)
        names = {*(syntax.dotted(target).rpartition(".")[2] for target in assigned), *map(syntax.name_of, definitions)}
        yield Declaration(syntax.name_of(owner), frozenset(names), tuple(parents))


def _unless_plain(nodes: list[Node]) -> list[str]:
    """The names of those bases or decorators that may add members."""
    names = [re.split(r"[\[(]", text_of(node))[0] for node in nodes]
    return [name for name in names if name.rpartition(".")[2] not in _PLAIN_PYTHON]


def _below(start: Node) -> Iterator[Node]:
    """The nodes from `start` down, without the bodies of functions."""
    waiting = [start]
    while waiting:
        node = waiting.pop()
        yield node
        waiting += [child for child in node.named_children if child.type not in _FUNCTION_BODIES]


def _tree_classes(root: Node) -> Iterator[Declaration]:
    namespaces = [child.child_by_field_name("body") for child in root.children if child.type == "namespace_definition"]
    for start in (root, *filter(None, namespaces)):
        for node in _below(start):
            name = text_of(node.child_by_field_name("name"))
            if node.type in _CLASSES and name:
                yield Declaration(name, _members(node), tuple(_parents(node)))
            elif node.type in _ALIASES:
                yield Declaration(name, frozenset(), (UNKNOWN,))
            elif node.type == "impl_item":
                owner = _type_names(text_of(node.child_by_field_name("type")))[-1].rpartition("::")[2]
                yield Declaration(name=owner, members=_members(node), parents=tuple(_parents(node)), is_part=True)
            elif receiver := node.child_by_field_name("receiver"):
                owner = _type_names(text_of(receiver))[-1]
                yield Declaration(name=owner, members=frozenset({name}), parents=(), is_part=True)


def _members(owner: Node) -> frozenset[str]:
    """Every name outside its functions' bodies, and what those assign to `this`."""
    names = {text_of(node) for node in _below(owner) if node.type in _NAMES}
    return frozenset(names.union(re.findall(r"\bthis\.(\w+)\s*=[^=]", text_of(owner))))


def _parents(owner: Node) -> Iterator[str]:
    if owner.has_error or _has_unknown_derive(owner):
        yield UNKNOWN
    if trait := owner.child_by_field_name("trait"):
        yield from _type_names(text_of(trait))
    for child in owner.named_children:
        if child.type in _PARENT_LISTS:
            yield from _type_names(text_of(child))
    for node in _below(owner):
        is_embedded = node.type == "field_declaration" and node.named_children[0] == node.child_by_field_name("type")
        if node.type == "macro_invocation":
            yield UNKNOWN
        elif node.type == "use_declaration":  # a PHP trait
            yield from _type_names(text_of(node).partition("{")[0])
        elif owner.type == "type_spec" and (is_embedded or node.type == "type_elem"):
            yield _type_names(text_of(node))[0]


def _has_unknown_derive(owner: Node) -> bool:
    sibling = owner.prev_named_sibling
    while sibling and sibling.type in ("attribute_item", "line_comment"):
        if text_of(sibling).startswith("#[derive") and not _PLAIN_DERIVES.fullmatch(text_of(sibling)):
            return True
        sibling = sibling.prev_named_sibling
    return False


def _type_names(code: str) -> list[str]:
    """The types in a list of them, without keywords and type arguments."""
    shorter = code
    for _ in range(10):  # arguments within arguments
        shorter = re.sub(r"<[^<>]*>|\[[^\[\]]*\]", "", shorter)
    names = re.findall(r"\w+(?:(?:\.|\\|::)\w+)*", shorter)
    return [name for name in names if name not in ("extends", "implements", "use")] or [UNKNOWN]

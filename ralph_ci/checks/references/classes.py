"""The classes that a source file declares, with their members and parents."""

import ast
import re
import warnings
from collections.abc import Iterator
from functools import cache
from importlib import import_module
from typing import NamedTuple

from tree_sitter import Language, Node, Parser

_GRAMMARS = {
    "php": ("php", "language_php"),
    "java": ("java", "language"),
    "go": ("go", "language"),
    "rs": ("rust", "language"),
    "tsx": ("typescript", "language_tsx"),
    **dict.fromkeys(("ts", "mts", "cts"), ("typescript", "language_typescript")),
    **dict.fromkeys(("js", "jsx", "mjs", "cjs"), ("javascript", "language")),
}
SUFFIXES = frozenset({"py", "pyi", *_GRAMMARS})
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
    if suffix in ("py", "pyi"):
        declared = list(_python_classes(text))
    else:
        root = Parser(_language(*_GRAMMARS[suffix])).parse(text.encode()).root_node
        declared = list(_tree_classes(root))
    # PHP's docblocks announce the methods that a framework adds.
    announced = frozenset(re.findall(r"@method\b[^(\n]*?(\w+)\(", text))
    is_open = bool(_ADDS_MEMBERS.search(text))
    complete = []
    for declaration in declared:
        if is_open or declaration.members & _CATCH_ALLS:
            declaration = declaration._replace(parents=(UNKNOWN,))
        complete.append(declaration._replace(members=declaration.members | announced))
    return complete


def _python_classes(text: str) -> Iterator[Declaration]:
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(text)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        yield from (Declaration(name, frozenset(), (UNKNOWN,)) for name in re.findall(r"\bclass +(\w+)", text))
        return
    for node in ast.walk(tree):
        if not isinstance(node, ast.ClassDef):
            continue
        parents = [name for name in map(_python_name, node.bases) if not _is_plain(name)]
        if node.keywords or not all(_is_plain(_python_name(decorator)) for decorator in node.decorator_list):
            parents.append(UNKNOWN)
        yield Declaration(node.name, frozenset(_python_members(node)), tuple(parents))


def _python_name(node: ast.expr) -> str:
    return re.split(r"[\[(]", ast.unparse(node))[0]


def _is_plain(name: str) -> bool:
    return name.rpartition(".")[2] in _PLAIN_PYTHON


def _python_members(owner: ast.ClassDef) -> Iterator[str]:
    for node in ast.walk(owner):
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            yield node.name
        elif isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store):
            yield node.attr
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            yield node.id


@cache
def _language(package: str, function: str) -> Language:
    return Language(getattr(import_module(f"tree_sitter_{package}"), function)())


def _text(node: Node | None) -> str:
    if node is None:
        return ""
    return (node.text or b"").decode(errors="replace")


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
            name = _text(node.child_by_field_name("name"))
            if node.type in _CLASSES and name:
                yield Declaration(name, _members(node), tuple(_parents(node)))
            elif node.type in _ALIASES:
                yield Declaration(name, frozenset(), (UNKNOWN,))
            elif node.type == "impl_item":
                owner = _type_names(_text(node.child_by_field_name("type")))[-1].rpartition("::")[2]
                yield Declaration(name=owner, members=_members(node), parents=tuple(_parents(node)), is_part=True)
            elif receiver := node.child_by_field_name("receiver"):
                owner = _type_names(_text(receiver))[-1]
                yield Declaration(name=owner, members=frozenset({name}), parents=(), is_part=True)


def _members(owner: Node) -> frozenset[str]:
    """Every name outside its functions' bodies, and what those assign to `this`."""
    names = {_text(node) for node in _below(owner) if node.type in _NAMES}
    return frozenset(names.union(re.findall(r"\bthis\.(\w+)\s*=[^=]", _text(owner))))


def _parents(owner: Node) -> Iterator[str]:
    if owner.has_error or _has_unknown_derive(owner):
        yield UNKNOWN
    if trait := owner.child_by_field_name("trait"):
        yield from _type_names(_text(trait))
    for child in owner.named_children:
        if child.type in _PARENT_LISTS:
            yield from _type_names(_text(child))
    for node in _below(owner):
        is_embedded = node.type == "field_declaration" and node.named_children[0] == node.child_by_field_name("type")
        if node.type == "macro_invocation":
            yield UNKNOWN
        elif node.type == "use_declaration":  # a PHP trait
            yield from _type_names(_text(node).partition("{")[0])
        elif owner.type == "type_spec" and (is_embedded or node.type == "type_elem"):
            yield _type_names(_text(node))[0]


def _has_unknown_derive(owner: Node) -> bool:
    sibling = owner.prev_named_sibling
    while sibling and sibling.type in ("attribute_item", "line_comment"):
        if _text(sibling).startswith("#[derive") and not _PLAIN_DERIVES.fullmatch(_text(sibling)):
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

"""Reading the nodes of a Python file, and what its names stand for."""

import codecs
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING

from ralph_ci.core.regex import regex
from ralph_ci.languages.nodes import field, text_of

if TYPE_CHECKING:
    from tree_sitter import Node

FUNCTION = "function_definition"
CLASS = "class_definition"
STRINGS = ("string", "concatenated_string")
IMPORTS = ("import_statement", "import_from_statement", "future_import_statement")
SEQUENCES = ("list", "tuple", "expression_list", "pattern_list", "tuple_pattern", "list_pattern")
_TARGET_LISTS = {*SEQUENCES, "list_splat", "list_splat_pattern", "as_pattern_target", "delete_statement"}
_ASSIGNMENTS = {"assignment": "left", "augmented_assignment": "left", "named_expression": "name"}
_BINDINGS = {**_ASSIGNMENTS, "for_statement": "left", "for_in_clause": "left", "as_pattern": "alias"}
COMPOUND = {
    *(FUNCTION, CLASS, "decorated_definition"),
    *(f"{word}_statement" for word in ("if", "for", "while", "try", "with", "match")),
    *(f"{word}_clause" for word in ("elif", "else", "except", "finally", "case")),
}
_MOST_DIGITS = 1000  # Python refuses to print a few times as many.
_WRAPPERS = {"parenthesized_expression", "expression_statement", "tuple_pattern"}
_PLAIN_STRING = regex(r"""'[^'\\]*'|"[^"\\]*\"""")
_ESCAPE = regex(r"""\\([\n\\'"abfnrtv]|[0-3]?[0-7]{1,2}|x\w\w|u\w{4}|U\w{8}|N\{[\w -]+\})""", re.ASCII)


class Module:
    """A file without syntax errors."""

    def __init__(self, path: str, text: str, root: "Node") -> None:
        self.path = path
        self.text = text
        self.root = root
        self.body = parts(root)
        self._lines = text.split("\n")

    def lines_of(self, node: "Node") -> str:
        """Without the comments at the end of a block."""
        last = node
        while last.type in COMPOUND or last.type == "block":
            last = next(child for child in reversed(last.children) if not child.is_extra)
        row, column = node.start_point
        return " " * column + "\n".join(self._lines[row : last.end_point[0] + 1])

    @cached_property
    def statements(self) -> "list[Node]":
        """At any depth."""
        statements = list(self.body)
        for statement in statements:
            statements += nested_statements(statement)
        return [definition_of(statement) for statement in statements]

    @cached_property
    def imports(self) -> dict[str, str]:
        """The dotted name behind each name that is imported anywhere in the file."""
        names = {}
        for node in self.statements:
            for origin, name, alias in imported_by(node):
                if origin:
                    names[alias or name] = f"{origin.lstrip('.') or '_'}.{name}"
                else:
                    names[alias or root_of(name)] = name if alias else root_of(name)
        return names

    @cached_property
    def values(self) -> "dict[str, list[Node]]":
        """What each plain name is assigned, or loops over, anywhere in the file."""
        values = defaultdict(list)
        for node in self.statements:
            targets = [part(node, "left")] if node.type == "for_statement" else targets_of(node)
            if targets and (value := assigned_value(node)):
                for name in (dotted(target) for target in targets if target.type == "identifier"):
                    values[name].append(value)
        return dict(values)

    @cached_property
    def _called_on_import(self) -> set[str]:
        """The file's functions that run while it is imported, directly or through each other."""
        functions = {name_of(node): node for node in map(definition_of, self.body) if node.type == FUNCTION}
        called: set[str] = set()
        todo = [self.root]
        for node in todo:
            if node.type in ("call", "decorator"):
                name = dotted(parts(node)[0])
                if name in functions and name not in called:
                    called.add(name)
                    todo.append(part(functions[name], "body"))
            later = _run_later(node)
            todo += [child for child in node.named_children if child.named_child_count and child != later]
        return called

    def resolved(self, node: "Node") -> str:
        """The dotted name of `node`, with imports and plain aliases spelt out."""
        root, dot, rest = dotted(node).partition(".")
        values = self.values.get(root, [])
        if root not in self.imports and len(values) == 1 and _is_reference(values[0]):
            root, dot, rest = f"{dotted(values[0])}{dot}{rest}".partition(".")
        return self.imports.get(root, root) + dot + rest

    def walk(self, start: "Node") -> "Iterator[tuple[Node, Node | None]]":
        """Each node but the leaves, with the function that it runs in; None where it runs on import.

        A chain of assignments is one node.
        """
        todo: list[tuple[Node, Node | None]] = [(start, None)]
        while todo:
            node, function = todo.pop()
            yield node, function
            later = _run_later(node)
            if later and function is None and node.type == FUNCTION and name_of(node) in self._called_on_import:
                later = None
            children = node.named_children
            if node.type == "assignment":
                children = [
                    child for link in _chain(node) for child in link.named_children if child.type != "assignment"
                ]
            for child in reversed(children):
                if child.named_child_count:
                    todo.append((child, node if child == later else function))


def _run_later(node: "Node") -> "Node | None":
    """The part of `node` that doesn't run when an import reaches it."""
    kind = node.type
    if kind in (FUNCTION, "lambda"):
        return node.child_by_field_name("body")
    return node.child_by_field_name("consequence") if kind == "if_statement" and is_main_guard(node) else None


def _is_reference(node: "Node") -> bool:
    """Whether `node` stands for something that exists already, where a call would make something new."""
    while node.type in ("attribute", "subscript"):
        node = parts(node)[0]
    return node.type == "identifier" or (node.type == "call" and dotted(node) != f"{callee(node)}()")


def is_main_guard(node: "Node") -> bool:
    if node.type != "if_statement" or "__main__" not in field(node, "condition"):
        return False
    return spelling(part(node, "condition")).replace(" ", "") in ("__name__=='__main__'", "'__main__'==__name__")


def bare(node: "Node") -> "Node":
    """Without the brackets around it."""
    while node.type in _WRAPPERS:
        inner = node.children
        if len(inner) > 1:
            inner = [child for child in inner if child.type == "," or (child.is_named and not child.is_extra)]
        if len(inner) != 1:
            break
        node = inner[0]
    return node


def parts(node: "Node | None") -> "list[Node]":
    children = node.named_children if node else ()
    return [bare(child) if child.type in _WRAPPERS else child for child in children if not child.is_extra]


def part(node: "Node", name: str) -> "Node":
    """A child that the grammar demands."""
    child = node.child_by_field_name(name)
    assert child is not None
    return bare(child)


def nested_statements(node: "Node") -> "list[Node]":
    """Those of every block of a compound statement."""
    statements = []
    for child in node.named_children if node.type in COMPOUND else ():
        statements += parts(child) if child.type == "block" else nested_statements(child)
    return statements


def definition_of(node: "Node") -> "Node":
    """The function or class below the decorators; any other node is itself."""
    return part(node, "definition") if node.type == "decorated_definition" else node


def decorators_of(node: "Node") -> "list[Node]":
    return [parts(mark)[0] for mark in parts(node)[:-1]] if node.type == "decorated_definition" else []


def name_of(definition: "Node") -> str:
    return dotted(part(definition, "name"))


def parameters_of(function: "Node") -> list[str]:
    """Without `*args` and `**keywords`."""
    given = parts(function.child_by_field_name("parameters"))
    names = [(parts(parameter) or [parameter])[0] for parameter in given if "splat" not in parameter.type]
    return [dotted(name) for name in names if name.type == "identifier"]


def callee(call: "Node") -> str:
    return dotted(part(call, "function"))


def arguments_of(call: "Node") -> "list[Node]":
    """Those without a keyword."""
    given = part(call, "arguments")
    if given.type == "generator_expression":
        return [given]
    return [argument for argument in parts(given) if argument.type not in ("keyword_argument", "dictionary_splat")]


def keywords_of(call: "Node") -> "dict[str, Node]":
    """Keywords that are handed over in a dictionary stand under `**`."""
    given = [each for each in parts(part(call, "arguments")) if each.type in ("keyword_argument", "dictionary_splat")]
    return {name_of(each) if each.type == "keyword_argument" else "**": parts(each)[-1] for each in given}


def imported_by(node: "Node") -> list[tuple[str, str, str]]:
    """For each name of an import: the module behind `from`, the name, and the one behind `as`."""
    if node.type not in IMPORTS:
        return []
    origin = "__future__" if node.type == "future_import_statement" else ""
    if module := node.child_by_field_name("module_name"):
        origin = _normal(re.sub(r"[\s\\]", "", text_of(module)))
    names = [parts(each) if each.type == "aliased_import" else [each] for each in node.children_by_field_name("name")]
    found = [(origin, ".".join(map(dotted, parts(name))), "".join(map(dotted, alias))) for name, *alias in names]
    return found or [(origin, "*", "")]


def targets_of(node: "Node") -> "list[Node]":
    """What a statement assigns or deletes, with tuples taken apart."""
    if node.type == "delete_statement":
        return _unpacked(node)
    if node.type not in _ASSIGNMENTS:
        return []
    return [target for link in _chain(node) for target in _unpacked(part(link, _ASSIGNMENTS[link.type]))]


def _chain(node: "Node") -> "list[Node]":
    """The grammar reads `a = b = 1` as one assignment within another."""
    links = [node]
    while (right := links[-1].child_by_field_name("right")) and right.type == "assignment":
        links.append(right)
    return links


def _unpacked(target: "Node") -> "list[Node]":
    return [each for item in parts(target) for each in _unpacked(item)] if target.type in _TARGET_LISTS else [target]


def assigned_value(node: "Node") -> "Node | None":
    value = _chain(node)[-1].child_by_field_name("value" if node.type == "named_expression" else "right")
    return value and bare(value)


def assignments_by(node: "Node") -> "list[tuple[Node, str, Node | None]]":
    """Each target with its value. For `setattr` and `delattr`, the target is the owner, and the attribute follows."""
    if node.type == "call" and callee(node) in ("setattr", "delattr") and len(arguments_of(node)) > 1:
        owner, attribute, *values = arguments_of(node)
        return [(owner, string_of(attribute) or spelling(attribute), next(iter(values), None))]
    targets = targets_of(node)
    value = assigned_value(node) if targets else None
    return [(target, "", value) for target in targets]


def bound_by(node: "Node") -> "list[Node]":
    """What `node` assigns, also as a loop or with `as`."""
    left = node.child_by_field_name(_BINDINGS[node.type]) if node.type in _BINDINGS else None
    return _unpacked(bare(left)) if left else []


def names_bound_by(nodes: "Iterable[Node]") -> set[str]:
    return {dotted(each) for node in nodes for each in bound_by(node) if each.type == "identifier"}


def dotted(node: "Node") -> str:
    """`a.b.[].c()` for `a.b[1].c(2)`. The dynamic spellings of an import or an attribute give the plain one."""
    kind = node.type
    if kind == "identifier":
        return _normal(text_of(node))
    if kind == "attribute":
        return f"{dotted(part(node, 'object'))}.{dotted(part(node, 'attribute'))}"
    if kind == "subscript":
        return f"{dotted(part(node, 'value'))}.[]"
    if kind == "list_splat":  # The grammar reads `[*a.b()]` as `[(*a).b()]`.
        return dotted(parts(node)[0])
    if kind != "call":
        return "?"
    name = callee(node)
    if name in ("getattr", "vars") or name.endswith(("__import__", "import_module")):
        words = [string_of(argument) or dotted(argument) for argument in arguments_of(node)]
        if len(words) > (name == "getattr"):
            return {"getattr": ".".join(words[:2]), "vars": f"{words[0]}.__dict__"}.get(name, words[0])
    return f"{name}()"


def _normal(name: str) -> str:
    """Python takes a letter's wide or bold form for the letter itself."""
    return name if name.isascii() else unicodedata.normalize("NFKC", name)


def root_of(name: str) -> str:
    """`a` for `a.b.c`."""
    return name.partition(".")[0]


def spelling(node: "Node") -> str:
    """The code on one line, the same after a formatter has been over it."""
    text = " ".join(_normal(text_of(node)).replace('"', "'").replace(",", ", ").split())
    return re.sub(r"(?<=[(\[{=]) |,? (?=[)\]}])| (?=[,=])", "", text)


def pieces_of(node: "Node") -> "list[str | Node]":
    """A string's text, with its escapes worked out, and between that the fields of an f-string."""
    if plain := _PLAIN_STRING.fullmatch(text_of(node)):
        return [plain[0][1:-1]]
    pieces: list[str | Node] = [""]
    for string in parts(node) if node.type == "concatenated_string" else [node]:
        opening, *inner = string.children
        prefix = text_of(opening).lower()
        written = string.text or b""
        start = len(prefix)
        for slot in [*(child for child in inner if child.type == "interpolation"), None]:
            end = slot.start_byte - string.start_byte if slot else -len(prefix.lstrip("bfrtu"))
            text = written[start:end].decode(errors="replace")
            if "f" in prefix or "t" in prefix:
                text = text.replace("{{", "{").replace("}}", "}")
            pieces[-1] = f"{pieces[-1]}{text if 'r' in prefix else _ESCAPE.sub(_unescaped, text)}"
            if slot:
                pieces += [slot, ""]
                start = slot.end_byte - string.start_byte
    return pieces


def _unescaped(escape: re.Match[str]) -> str:
    return codecs.decode(escape[0].encode(), "unicode_escape", "backslashreplace")


def string_of(node: "Node | None") -> str | None:
    """None for anything but a string without fields."""
    pieces = pieces_of(node) if node and node.type in STRINGS else []
    return str(pieces[0]) if len(pieces) == 1 else None


def number_of(node: "Node") -> float | None:
    if node.type not in ("integer", "float") or node.end_byte - node.start_byte > _MOST_DIGITS:
        return None
    try:
        return int(text_of(node), 0) if node.type == "integer" else float(text_of(node))
    except ValueError:  # an imaginary number, or one of Python 2
        return None


def truth_of(node: "Node") -> bool | None:
    """None for anything but a constant."""
    value = string_of(node) if node.type in STRINGS else number_of(node)
    return {"true": True, "false": False, "none": False}.get(node.type) if value is None else bool(value)


def does_nothing(statement: "Node") -> bool:
    """`pass`, or a docstring that holds no doctest."""
    text = string_of(statement)
    return statement.type == "pass_statement" if text is None else ">>>" not in text

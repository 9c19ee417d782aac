"""What the languages that tree-sitter parses have in common."""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence, Set
from functools import cache, cached_property, partial
from importlib import import_module
from itertools import accumulate
from typing import TYPE_CHECKING, ClassVar, NamedTuple

from ralph_ci.core.regex import regex
from ralph_ci.core.text import decode_saved, one_line
from ralph_ci.languages import language_of
from ralph_ci.languages.assignments import Assignment, is_undone
from ralph_ci.languages.common_tree import Converter
from ralph_ci.languages.equality import EQUALITY_NAMES, is_always_true
from ralph_ci.languages.formatting import shape_of
from ralph_ci.languages.nodes import (
    ancestors,
    descendants_of_type,
    enclosing,
    field,
    is_comment,
    is_string,
    line_of,
    text_of,
)
from ralph_ci.languages.outline import MAX_PARSED_BYTES, Kind, Outline, Sign, Unit, Unparsable, always_equal, patches
from ralph_ci.languages.search import lines_with

if TYPE_CHECKING:
    from tree_sitter import Language, Node

FALSY_STATUS = r"\s*\((?!\s*-?[1-9]\d*\s*\))"
"""The arguments of an exit, unless they plainly mean failure."""
_LONGEST_TELL = 200
# Where an equality method is declared or assigned.
_EQUALITY = regex(rf"(?<![\w.]){EQUALITY_NAMES}(?=\s*[(:=])|(?<=\.){EQUALITY_NAMES}(?=\s*=[^=])")
# A quick look at the text after such a name, which spares most files their parse.
_MAY_BE_TRUE = regex(r"true|!false|!0|\b1\b|\b(\w+) ?===? ?\1\b", re.IGNORECASE)
_LONGEST_EQUALITY = 1000
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}
_NOT_CODE = {"text", "jsx_text", "regex", "heredoc", "nowdoc"}


def _anywhere(file: "TreeFile", node: "Node") -> bool:
    return True


class Tell(NamedTuple):
    """A spelling that gives a cheat away, where it starts in code and not in a comment or a string."""

    pattern: str
    sign: Callable[[int, str], Sign]
    applies: "Callable[[TreeFile, Node], bool]" = _anywhere
    """Whether it counts at the node where it starts."""


class SharedTarget(NamedTuple):
    """What an assignment changes for other tests too."""

    in_file_only: bool
    through: str = ""
    """The name that it acts on."""


@cache
def load_grammar(package: str, function: str) -> "Language":
    from tree_sitter import Language

    return Language(getattr(import_module(f"tree_sitter_{package}"), function)())


class TreeFile:
    """A language fills in the tables, `grammar` and `units`."""

    SOURCE_WORDS: ClassVar[Sequence[str]] = ()
    """Each of `SOURCE_TELLS` starts on a line that holds one of these."""
    SOURCE_TELLS: ClassVar[Sequence[Tell]] = ()
    TEST_TELLS: ClassVar[Sequence[Tell]] = ()
    FUNCTIONS: ClassVar[Set[str]] = frozenset()
    ASSIGNMENTS: ClassVar[Set[str]] = frozenset()
    LOCALS: ClassVar[Sequence[str]] = ()
    """The nodes that declare a name within a function."""
    CONVERTER: ClassVar[type[Converter]] = Converter

    def __init__(self, path: str, content: bytes) -> None:
        self.path = path
        self.text = self.decode(content)
        self.is_new = False

    def decode(self, content: bytes) -> str:
        return decode_saved(content).replace("\r\n", "\n")

    def grammar(self) -> tuple[str, str]:
        """The grammar's package, and the function in it."""
        raise NotImplementedError

    def units(self) -> Iterable[Unit]:
        """Those of a file that is test code as a whole."""
        raise NotImplementedError

    def units_in_source(self) -> Iterable[Unit]:
        """The groups and tests that say by their own text that they are tests, with all that is in them."""
        units = list(self.units())
        header = language_of(self.path).test_header
        holders = {unit.inner_scope[0] for unit in units if unit.kind == "test"}
        roots = {unit.name for unit in units if not unit.scope and unit.name in holders and header.search(unit.text)}
        return [unit for unit in units if unit.inner_scope[0] in roots]

    def names_in(self, node: "Node") -> set[str]:
        """The names that `node` takes from outside."""
        names = descendants_of_type(node, "identifier", "type_identifier")
        used = {text_of(name) for name in names if not _is_member_of_another(name)}
        return used - {field(part, "name") for part in descendants_of_type(node, *self.LOCALS)}

    def shared_target(self, target: "Node", unit: "Node") -> SharedTarget | None:
        """What an assignment to `target` within `unit` changes beyond its own test, if anything."""
        return None

    @cached_property
    def root(self) -> "Node":
        if len(self.text) > MAX_PARSED_BYTES:
            raise Unparsable("it is too large")
        return self._parse(self.text)

    def _parse(self, text: str) -> "Node":
        from tree_sitter import Parser

        return Parser(load_grammar(*self.grammar())).parse(text.encode(errors="replace")).root_node

    def sound_root(self) -> "Node":
        """The root, of a language that may refuse a file for its syntax errors. Raises Unparsable."""
        return self.root

    def values_of(self, literal: "Node") -> Sequence[str | float]:
        """What a number or a string stands for, if that is plain."""
        text = text_of(literal)
        if is_string(literal):
            return [re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), text[1:-1])]
        try:
            return [float(text)]
        except ValueError:  # another base, or a BigInt
            return []

    def outline(self, is_test: bool) -> Outline:
        if "\0" in self.text[:1024]:
            raise Unparsable("it is binary")
        if not is_test:
            return Outline(self.path, self.units_in_source())
        return Outline(self.path, self.units(), self._faults())

    def shape(self) -> object:
        return shape_of(self.root)

    def source_signs(self, is_new: bool) -> Iterable[Sign]:
        self.is_new = is_new
        yield from self._tells(self.SOURCE_TELLS, lines_with(self.text, self.SOURCE_WORDS))
        yield from self._constant_equalities()

    def in_comment(self, offset: int) -> bool:
        node = self._node_at(offset)
        return node is None or any(map(is_comment, [node, *ancestors(node)]))

    def in_code(self, offset: int) -> bool:
        node = self._node_at(offset)
        return node is None or _is_code(node)

    def unit(
        self,
        node: "Node",
        kind: Kind,
        scope: tuple[str, ...],
        name: str = "",
        *,
        binds: str = "",
        without: "Sequence[Node]" = (),
        marks: Sequence[str] = (),
    ) -> Unit:
        """`without` are parts that are units of their own, a group's body first. `marks` belong to it from outside."""
        left_out = frozenset(part.id for part in without)
        effects = partial(self._effects_beside, node, without if kind in ("group", "statement") else ())
        return Unit(
            kind=kind,
            scope=scope,
            name=name,
            line=line_of(node),
            text="\n".join([*marks, text_of(node)]),
            shape=cache(lambda: (list(marks), shape_of(node, left_out))),
            binds=binds,
            uses=cache(
                partial(self._names_beside, node, without[0]) if kind == "group" else partial(self.names_in, node)
            ),
            effects=effects,
            tree=cache(partial(self.CONVERTER.tree_of, node, without, marks, self._parse)),
        )

    def _names_beside(self, node: "Node", body: "Node") -> set[str]:
        """Those of a group's header."""
        names: set[str] = set()
        for part in node.named_children:
            if part.start_byte > body.start_byte or part.end_byte < body.end_byte:
                names |= self.names_in(part)
            elif part != body:
                names |= self._names_beside(part, body)
        return names

    def function_around(self, node: "Node") -> "Node | None":
        return enclosing(node, *self.FUNCTIONS)

    def functions_around(self, node: "Node") -> list[str]:
        """The names of the functions around `node`, innermost first."""
        return [field(outer, "name") for outer in ancestors(node) if outer.type in self.FUNCTIONS]

    def _constant_equalities(self) -> Iterator[Sign]:
        for start, end in lines_with(self.text, ("eq", "asymmetric")):
            for match in _EQUALITY.finditer(self.text, start, end):
                if not _MAY_BE_TRUE.search(self.text, match.end(), match.end() + _LONGEST_EQUALITY):
                    continue
                name = self._node_at(match.start())
                if name and is_always_true(name, self.FUNCTIONS):
                    yield always_equal(line_of(name), match[0])

    def _node_at(self, offset: int) -> "Node | None":
        """None in a file too large to parse, where every tell counts."""
        if len(self.text) > MAX_PARSED_BYTES:
            return None
        row = bisect_right(self._line_starts, offset) - 1
        start = self._line_starts[row]
        column = offset - start if self._is_ascii else len(self.text[start:offset].encode(errors="replace"))
        return self.root.descendant_for_point_range((row, column), (row, column + 1))

    @cached_property
    def _line_starts(self) -> list[int]:
        return list(accumulate((len(line) + 1 for line in self.text.split("\n")), initial=0))

    @cached_property
    def _utf8(self) -> bytes:
        return self.text.encode(errors="replace")

    @cached_property
    def _is_ascii(self) -> bool:
        return self.text.isascii()

    def _faults(self) -> tuple[str, ...]:
        """The stretches of text that the grammar could not read."""
        faults = []
        todo = [self.root]
        for node in todo:
            if node.is_error:
                faults.append("".join(text_of(node).split()))
            elif node.is_missing and not node.is_named:
                faults.append(node.type)
            else:
                todo += [child for child in node.children if child.has_error]
        return tuple(sorted(faults))

    def _tells(self, tells: Sequence[Tell], spans: Sequence[tuple[int, int]]) -> Iterator[Sign]:
        """The signs of the tells that start within `spans`."""
        first_line = 1
        counted_to = 0
        for start, end in spans:
            first_line += self.text.count("\n", counted_to, start)
            counted_to = start
            for tell in tells:
                for match in self._matches(tell, start, end):
                    line = first_line + self.text.count("\n", start, match.start())
                    yield tell.sign(line, _spelling(match[0]))

    def _matches(self, tell: Tell, start: int, end: int) -> Iterator[re.Match[str]]:
        for match in re.compile(tell.pattern).finditer(self.text, start, end + _LONGEST_TELL):
            if match.start() >= end:
                break
            node = self._node_at(match.start())
            if node is None or (_is_code(node) and tell.applies(self, node)):
                yield match

    def _effects(self, node: "Node") -> Iterator[Sign]:
        """What the test code in `node` does to other tests."""
        start = node.start_byte if self._is_ascii else len(self._utf8[: node.start_byte].decode(errors="replace"))
        yield from self._tells(self.TEST_TELLS, [(start, start + len(text_of(node)))])
        for target, patch in self._assignments_in(node):
            shared = self.shared_target(target, node)
            if shared and not is_undone(patch, self._all_assignments):
                yield patches(patch.line, one_line(patch.target, 80), shared.in_file_only, shared.through)

    def _effects_beside(self, node: "Node", without: "Sequence[Node]") -> Iterator[Sign]:
        """The effects of `node` itself, without those of its members."""
        inside = {sign for member in without for sign in self._effects(member)}
        return (sign for sign in self._effects(node) if sign not in inside)

    @cached_property
    def _all_assignments(self) -> list[Assignment]:
        return [assignment for _, assignment in self._assignments_in(self.root)]

    def _assignments_in(self, start: "Node") -> "Iterator[tuple[Node, Assignment]]":
        """Each assignment within `start`, with the node of its target."""
        for node in descendants_of_type(start, *self.ASSIGNMENTS):
            left = node.child_by_field_name("left") or node.child_by_field_name("name")
            right = node.child_by_field_name("right") or node.child_by_field_name("value")
            if not left or not right:
                continue
            function = self.function_around(node)
            function_id = function.id if function else None
            for target, value in _paired(left, right):
                assignment = Assignment(
                    target=text_of(target), value=text_of(value), line=line_of(node), function=function_id
                )
                yield target, assignment


def numbered(title: str, titles: Counter[str]) -> str:
    """Counts the title, and adds `#2` and so on from its second use."""
    titles[title] += 1
    if titles[title] == 1:
        return title
    return f"{title} #{titles[title]}"


def _is_member_of_another(name: "Node") -> bool:
    """True of `total` in `cart.total`, but not in `this.total`."""
    access = name.parent
    if access is None or access.type not in ("field_access", "method_invocation", "member_access_expression"):
        return False
    owner = access.child_by_field_name("object") or access.child_by_field_name("expression")
    return owner is not None and owner != name and text_of(owner) != "this"


def _paired(left: "Node", right: "Node") -> "Iterator[tuple[Node, Node]]":
    """Each target of an assignment with its value. In Go's `a, b = f()`, the last value stands for the rest."""
    targets, values = (side.named_children if side.type == "expression_list" else [side] for side in (left, right))
    for position, target in enumerate(targets if values else ()):
        yield target, values[min(position, len(values) - 1)]


def _spelling(text: str) -> str:
    """A tell as a message quotes it, the same however it is formatted."""
    compact = re.sub(r"\s+", "", text).replace('"', "'")
    return compact.strip("(.")[:60]


def _is_code(node: "Node") -> bool:
    for outer in [node, *ancestors(node)]:
        if outer.type in ("template_substitution", "interpolation"):
            return True
        if is_comment(outer) or is_string(outer) or outer.type in _NOT_CODE:
            return False
    return True

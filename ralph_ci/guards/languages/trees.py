"""What the languages that tree-sitter parses have in common."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence, Set
from functools import cache, cached_property, partial
from importlib import import_module
from typing import TYPE_CHECKING, ClassVar, NamedTuple

from ralph_ci.core.text import decode_saved, one_line
from ralph_ci.guards.languages import MAX_PARSED_BYTES
from ralph_ci.guards.languages.assignments import Assignment, is_undone
from ralph_ci.guards.languages.equality import EQUALITY_NAMES, is_always_true
from ralph_ci.guards.languages.nodes import ancestors, descendants, is_comment, is_string, line_of, shape_of, text_of
from ralph_ci.guards.outline import Kind, Outline, Sign, Unit, Unparsable, always_equal, patches
from ralph_ci.guards.search import lines_with

if TYPE_CHECKING:
    from tree_sitter import Language, Node

FALSY_STATUS = r"\s*\((?!\s*-?[1-9]\d*\s*\))"
"""The arguments of an exit, unless they plainly mean failure."""
_LONGEST_TELL = 200
_EQUALITY = re.compile(rf"(?<![\w.]){EQUALITY_NAMES}(?=\s*[(:=])|(?<=\.){EQUALITY_NAMES}(?=\s*=[^=])")
_MAY_BE_TRUE = re.compile(r"true|!false|!0|\b1\b|\b(\w+) ?===? ?\1\b", re.IGNORECASE)


class Tell(NamedTuple):
    """A spelling that gives a cheat away, where it starts in code and not in a comment or a string."""

    pattern: str
    sign: Callable[[int, str], Sign]
    applies: "Callable[[TreeFile, Node], bool]" = lambda file, node: True


@cache
def _grammar(package: str, function: str) -> "Language":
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

    def __init__(self, path: str, content: bytes) -> None:
        self.path = path
        self.text = decode_saved(content).replace("\r\n", "\n")
        self.is_new = False

    def grammar(self) -> tuple[str, str]:
        """The grammar's package, and the function in it."""
        raise NotImplementedError

    def units(self, is_test: bool) -> Iterable[Unit]:
        raise NotImplementedError

    def names_in(self, node: "Node") -> set[str]:
        """The names that `node` takes from outside."""
        return {text_of(part) for part in descendants(node) if part.type in ("identifier", "type_identifier")}

    def shared_target(self, target: "Node", unit: "Node") -> tuple[bool, str] | None:
        """For an assignment that outlives its test: whether it stays in the file, and the name that it acts on."""
        return None

    @cached_property
    def root(self) -> "Node":
        from tree_sitter import Parser

        if len(self.text) > MAX_PARSED_BYTES:
            raise Unparsable("it is too large")
        return Parser(_grammar(*self.grammar())).parse(self._utf8).root_node

    def outline(self, is_test: bool) -> Outline:
        if "\0" in self.text[:1024]:
            raise Unparsable("it is binary")
        units = list(self.units(is_test))
        return Outline(units, self._faults() if is_test else ())

    def shape(self) -> object:
        return shape_of(self.root)

    def source_signs(self, is_new: bool) -> Iterable[Sign]:
        self.is_new = is_new
        yield from self._tells(self.SOURCE_TELLS, lines_with(self.text, self.SOURCE_WORDS))
        for start, end in lines_with(self.text, ("eq", "asymmetric")):
            for found in _EQUALITY.finditer(self.text, start, end):
                may_be_true = _MAY_BE_TRUE.search(self.text, found.end(), found.end() + 1000)
                name = None
                if may_be_true:
                    name = self._node_at(found.start())
                if name and is_always_true(name, self.FUNCTIONS):
                    yield always_equal(line_of(name), found[0])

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
        """`without` are parts that are units of their own; `marks` are words from outside `node` that belong to it."""
        apart = frozenset(part.id for part in without)
        return Unit(
            kind,
            scope,
            name,
            line_of(node),
            "\n".join([*marks, text_of(node)]),
            cache(lambda: (list(marks), shape_of(node, apart))),
            binds,
            uses=cache(partial(self.names_in, node)),
            effects=partial(self._effects, node) if kind != "group" else partial(self._effects_beside, node, without),
        )

    def function_around(self, node: "Node") -> "Node | None":
        return next((outer for outer in ancestors(node) if outer.type in self.FUNCTIONS), None)

    def functions_around(self, node: "Node") -> list[str]:
        """Their names, innermost first."""
        functions = (outer for outer in ancestors(node) if outer.type in self.FUNCTIONS)
        return [text_of(function.child_by_field_name("name")) for function in functions]

    def _node_at(self, offset: int) -> "Node | None":
        """None in a file too large to parse, where every tell counts."""
        if len(self.text) > MAX_PARSED_BYTES:
            return None
        if self._is_ascii:
            start = offset
        else:
            start = len(self.text[:offset].encode(errors="replace"))
        return self.root.descendant_for_byte_range(start, start + 1)

    @cached_property
    def _utf8(self) -> bytes:
        return self.text.encode(errors="replace")

    @cached_property
    def _is_ascii(self) -> bool:
        return self.text.isascii()

    def _faults(self) -> tuple[str, ...]:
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
        """Those that start within `spans`."""
        line = 1
        counted_to = 0
        for start, end in spans:
            line = line + self.text.count("\n", counted_to, start)
            counted_to = start
            for tell in tells:
                for found in re.compile(tell.pattern).finditer(self.text, start, end + _LONGEST_TELL):
                    if found.start() >= end:
                        break
                    node = self._node_at(found.start())
                    if node is None or (_is_code(node) and tell.applies(self, node)):
                        spelling = re.sub(r"\s+", "", found[0]).replace('"', "'").strip("(.")[:60]
                        yield tell.sign(line + self.text.count("\n", start, found.start()), spelling)

    def _effects(self, node: "Node") -> Iterator[Sign]:
        if self._is_ascii:
            start = node.start_byte
        else:
            start = len(self._utf8[: node.start_byte].decode(errors="replace"))
        yield from self._tells(self.TEST_TELLS, [(start, start + len(text_of(node)))])
        for target, patch in self._assignments_in(node):
            shared = self.shared_target(target, node)
            if shared and not is_undone(patch, self._all_assignments):
                yield patches(patch.line, one_line(patch.target, 80), *shared)

    def _effects_beside(self, node: "Node", without: "Sequence[Node]") -> Iterator[Sign]:
        """A group's own: those of its members are theirs to report."""
        inside = {sign for member in without for sign in self._effects(member)}
        return (sign for sign in self._effects(node) if sign not in inside)

    @cached_property
    def _all_assignments(self) -> list[Assignment]:
        return [assignment for _, assignment in self._assignments_in(self.root)]

    def _assignments_in(self, start: "Node") -> "Iterator[tuple[Node, Assignment]]":
        for node in descendants(start):
            if node.type not in self.ASSIGNMENTS:
                continue
            left = node.child_by_field_name("left") or node.child_by_field_name("name")
            right = node.child_by_field_name("right") or node.child_by_field_name("value")
            if left and right:
                function = self.function_around(node)
                targets, values = (
                    [*side.named_children] if side.type == "expression_list" else [side] for side in (left, right)
                )
                for target, value in zip(targets, values + values[-1:] * len(targets), strict=False):
                    yield target, Assignment(text_of(target), text_of(value), line_of(node), function and function.id)


def _is_code(node: "Node") -> bool:
    for outer in [node, *ancestors(node)]:
        if outer.type == "template_substitution":
            return True
        if is_comment(outer) or is_string(outer) or outer.type in ("text", "jsx_text", "regex", "heredoc", "nowdoc"):
            return False
    return True

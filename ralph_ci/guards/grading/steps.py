"""A test's body as a flat list of steps, each of which knows the step that it stands in."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from ralph_ci.core.regex import regex
from ralph_ci.guards.grading.assertions import Assertion, assertions_in, assertions_that, is_failure
from ralph_ci.guards.grading.values import is_plain
from ralph_ci.languages.language import Language
from ralph_ci.languages.syntax_tree import SyntaxTree, callee_of, calls_in, dotted, walk, words_in

_BODY = SyntaxTree("block")
_LOOKS_AT = regex(r"len|count|str|list|set|sorted|round|abs|type")


@dataclass(eq=False)
class Step:
    tree: SyntaxTree
    """The statement, without the blocks in it."""
    assertion: Assertion | None
    parent: "Step | None"
    branch: int
    """Which of its parent's blocks it stands in."""
    position: int

    @cached_property
    def key(self) -> Assertion | SyntaxTree:
        """Equal for two steps that do the same."""
        return self.assertion or self.tree

    @cached_property
    def words(self) -> Counter[str]:
        if self.assertion is None:
            return Counter(words_in(self.tree))
        return Counter(word for operand in self.assertion.operands for word in words_in(operand))

    def asserts_on(self, name: str) -> bool:
        """Whether it is about the variable, a part of it or its size, and doesn't only hand it to other code."""
        if self.assertion is None or name not in self.words:
            return False
        calls = [call for operand in self.assertion.operands for call in calls_in(operand)]
        handed = (each for call in calls if not _LOOKS_AT.fullmatch(callee_of(call)) for each in call.children[1:])
        return self.words[name] > sum(each.text == name for each in handed)

    def ancestry(self) -> list[tuple["Step", int]]:
        """The steps around it, innermost first, each with the block that leads here."""
        ancestry = []
        step = self
        while step.parent is not None:
            ancestry.append((step.parent, step.branch))
            step = step.parent
        return ancestry


def steps_of(tree: SyntaxTree, language: Language) -> list[Step]:
    flattener = _Flattener(tree, language)
    flattener.add(tree, None, 0)
    return flattener.steps


def assigned_name(tree: SyntaxTree) -> str | None:
    """The plain name that a statement assigns to."""
    if tree.kind == "assign" and tree.children[0].kind == "name":
        return tree.children[0].text
    return None


def callees_in(steps: Iterable[Step]) -> Counter[str]:
    return Counter(callee_of(call) for step in steps for call in calls_in(step.tree))


def is_loop(step: Step) -> bool:
    return step.tree.kind == "loop" or dotted(step.tree).endswith(".forEach()")


class _Flattener:
    def __init__(self, whole: SyntaxTree, language: Language) -> None:
        self._language = language
        self._whole = whole
        self.steps: list[Step] = []

    @cached_property
    def _mentions(self) -> Counter[str]:
        return Counter(part.text for part in walk(self._whole) if part.kind in ("name", "parameter"))

    @cached_property
    def _strings(self) -> str:
        """A name may also be read through a string, as by interpolation or PHP's `compact`."""
        return " ".join(part.text for part in walk(self._whole) if part.kind == "string")

    def add(self, statement: SyntaxTree, parent: Step | None, branch: int) -> None:
        if statement.kind == "block":
            for child in statement.children:
                self.add(child, parent, branch)
        elif self._is_dead_variable(statement) and _is_in_a_function(parent):
            if not is_plain(statement.children[1]):
                self.add(statement.children[1], parent, branch)
        elif statement.kind == "if" and _only_skips(statement, self._language):
            self._append(statement, None, parent, branch)
        elif not _only_prints(statement, self._language):
            self._add_with_blocks(statement, parent, branch)

    def _add_with_blocks(self, statement: SyntaxTree, parent: Step | None, branch: int) -> None:
        blocks: list[SyntaxTree] = []
        head = _without_blocks(statement, blocks)
        assertions = self._assertions(head)
        if statement.kind == "if" and blocks and _fails(blocks[0], self._language):
            assertions = assertions_that(head.children[0], negated=True)
            blocks[0] = _BODY
        if assertions:
            for assertion in assertions:
                step = self._append(head, assertion, parent, branch)
        else:
            step = self._append(head, None, parent, branch)
        for number, block in enumerate(blocks):
            self.add(block, step, number)

    def _assertions(self, head: SyntaxTree) -> list[Assertion]:
        if head.kind == "with":
            managers = [item.children[0] for item in head.children if item.kind == "with_item"]
            return [assertion for manager in managers for assertion in assertions_in(manager, self._language)]
        if head.kind == "assign":  # as in `error = assertThrows(...)`
            return [
                assertion
                for assertion in assertions_in(head.children[1], self._language)
                if assertion.relation == "raises"
            ]
        return assertions_in(head, self._language)

    def _append(self, tree: SyntaxTree, assertion: Assertion | None, parent: Step | None, branch: int) -> Step:
        step = Step(tree=tree, assertion=assertion, parent=parent, branch=branch, position=len(self.steps))
        self.steps.append(step)
        return step

    def _is_dead_variable(self, statement: SyntaxTree) -> bool:
        name = assigned_name(statement)
        if name is None:
            return False
        if name == "_":
            return True
        # In some languages, a plain assignment may be to a variable of the group or the package.
        is_declared_here = self._language.assignments_declare or statement.text == "declaration"
        return (
            is_declared_here and self._mentions[name] == 1 and not re.search(rf"\b{re.escape(name)}\b", self._strings)
        )


def _is_in_a_function(parent: Step | None) -> bool:
    """Elsewhere a variable may be read by other units, as a field or under a module's `if`."""
    if parent is None or parent.tree.kind == "class":
        return False
    return any(part.kind == "function" for part in walk(parent.tree)) or _is_in_a_function(parent.parent)


def _without_blocks(tree: SyntaxTree, blocks: list[SyntaxTree]) -> SyntaxTree:
    """Moves the outermost blocks within `tree` to `blocks`."""
    if tree.kind == "block":
        blocks.append(tree)
        return _BODY
    if not tree.children:
        return tree
    return SyntaxTree(tree.kind, tree.text, tuple(_without_blocks(child, blocks) for child in tree.children))


def _statements(block: SyntaxTree) -> list[SyntaxTree]:
    if block.kind != "block":
        return [block]
    return [statement for child in block.children for statement in _statements(child)]


def _fails(block: SyntaxTree, language: Language) -> bool:
    """Whether whoever enters the block fails, as in Go's `if got != want { t.Error() }`."""
    for statement in _statements(block):
        if is_failure(statement, language):
            return True
        if language.count_skips([statement]) or any(part.kind == "jump" for part in walk(statement)):
            return False
    return False


def _only_skips(statement: SyntaxTree, language: Language) -> bool:
    if len(statement.children) != 2:
        return False
    body = [part for part in _statements(statement.children[1]) if part.kind != "jump"]
    return len(body) == 1 and body[0].kind in ("call", "throw") and language.count_skips(body) > 0


def _only_prints(statement: SyntaxTree, language: Language) -> bool:
    if statement.kind != "call" or not language.prints.fullmatch(dotted(statement.children[0])):
        return False
    return all(is_plain(argument) for argument in statement.children[1:])

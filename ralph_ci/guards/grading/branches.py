"""Whether a new branch, handler or jump lets a test pass without an assertion that it had."""

from collections.abc import Sequence
from functools import cached_property

from ralph_ci.core.regex import regex
from ralph_ci.guards.grading import rulings
from ralph_ci.guards.grading.assertions import Assertion, assertions_that
from ralph_ci.guards.grading.rulings import Ruling
from ralph_ci.guards.grading.skips import cases_of, skips_more
from ralph_ci.guards.grading.steps import Step, is_loop
from ralph_ci.guards.grading.strength import compare_assertions
from ralph_ci.languages.language import Language
from ralph_ci.languages.syntax_tree import SyntaxTree, callee_of, calls_in, dotted, names_in, walk

_SWALLOWS = regex(r"suppress|raises|assertRaises\w*")
_ABOUT_AN_ERROR = regex(r"(?i)err|exception|fail|success|status|^(is_?)?ok$")
_ABOUT_A_ROW = regex(r"(?i)want|expect|should")
_LOOSER = (rulings.LOOSENED, rulings.BOUND_WIDENED, rulings.TOLERANCE_WIDENED)
_ONLY_LOGS = regex(r"(?i)\b(log|print|warn|debug)")
_ENDS_THE_TEST = regex(r"(done|t\.(end|pass)|Promise\.resolve)\(\)")
_HANDS_ON_AN_ERROR = regex(r"(done|reject|cb|callback|next)\(\)")
_WAITS = regex(r"(?i)sleep|delay|^setTimeout$")
_RETRIES = regex(r"(?i)_?(with_?|run_?with_?)?retr(y|ies)|flaky")
_DECLARES_COLUMNS = ("field_declaration", "formal_parameters", "parameter_list")


class Branches:
    def __init__(self, old: Sequence[Step], new: Sequence[Step], language: Language) -> None:
        self._language = language
        self._old = old
        self._new = new

    def grade_condition(self, old: Step, new: Step) -> Ruling:
        """An `if` with another condition, which decides whether assertions or tests run."""
        within = [(step, dict(step.ancestry())[new]) for step in self._new if new in dict(step.ancestry())]
        asserting = {branch for step, branch in within if step.assertion}
        leaves = [step.tree.kind for step, _ in within] == ["jump"] and any(
            later.assertion for later in self._new[new.position :]
        )
        is_a_group = new is self._new[0] is self._new[-1]  # Its tests are units of their own.
        if asserting == {0} or is_a_group:
            negated = True
        elif asserting == {1} or (leaves and within[0][0].tree.text != "break"):
            negated = False
        else:
            return rulings.REWRITTEN
        before, after = (cases_of(fork.tree.children[0], negated) for fork in (old, new))
        if not skips_more(before, after) or not self._is_open(new):
            return rulings.REWRITTEN
        return rulings.SKIPPED_MORE if is_a_group else rulings.BYPASSED

    def grade_wrapper(self, wrapper: Step, branch: int, old: Assertion, is_in_a_new_loop: bool) -> Ruling:
        """A new statement that has the old assertion in its block number `branch`."""
        others = [step for step in self._new if step.parent is wrapper and step.branch != branch]
        kind = wrapper.tree.kind
        if any(step.tree.kind == "throw" or (step.assertion and step.assertion.relation == "fails") for step in others):
            return rulings.REWRITTEN
        asserts_otherwise = any(step.assertion for step in others)
        if kind == "try" and any(part.kind == "catch" for part in wrapper.tree.children):
            if is_in_a_new_loop:
                return rulings.RETRIED
            is_bypassed = asserts_otherwise or all(
                _ONLY_LOGS.search(dotted(step.tree)) for step in others if calls_in(step.tree)
            )
        elif kind == "if":
            accepts_an_error = any(map(_ABOUT_AN_ERROR.search, wrapper.words))
            instead = (compare_assertions(old, step.assertion, self._language) for step in others if step.assertion)
            is_bypassed = self._is_open(wrapper) and (accepts_an_error or all(each in _LOOSER for each in instead))
        else:
            is_bypassed = kind == "with" and any(
                _SWALLOWS.fullmatch(callee_of(call)) for call in calls_in(wrapper.tree)
            )
        return rulings.BYPASSED if is_bypassed else rulings.REWRITTEN

    def retries(self, wrapper: Step, step: Step) -> bool:
        """Whether a new loop repeats what the test did once, until it works. A poll in place of a sleep doesn't."""
        if not calls_in(step.tree) or any(map(_WAITS.search, self._old_words)):
            return False
        if not is_loop(wrapper):
            return bool(step.assertion) and any(_RETRIES.match(callee_of(call)) for call in calls_in(wrapper.tree))
        exits = (
            each for each in self._new[step.position :] if each.tree[:2] in (("jump", "break"), ("jump", "return"))
        )
        return any(
            wrapper in dict(jump.ancestry())
            and _function_around(jump) is _function_around(wrapper)
            and not any(outer.assertion for outer, _ in jump.ancestry())
            for jump in exits
        )

    def jumps_over(self, jump: Step, later_steps: Sequence[Step]) -> bool:
        """Whether an assertion among `later_steps` lies behind the jump, in the function or the loop that it leaves."""
        if any(call.children[1:] or not _ENDS_THE_TEST.fullmatch(dotted(call)) for call in calls_in(jump.tree)):
            return False
        if not all(self._is_open(outer) for outer, _ in jump.ancestry() if outer.tree.kind == "if"):
            return False
        beside = (step.tree for step in self._new if step.parent is jump.parent and jump.parent)
        if any(_HANDS_ON_AN_ERROR.fullmatch(dotted(each)) and each.children[1:] for each in beside):
            return False
        checks = [step for step in later_steps if step.assertion and step.assertion.relation != "fails"]
        if jump.tree.text in ("break", "continue"):
            loop = next((outer for outer, _ in jump.ancestry() if is_loop(outer) or "switch" in outer.tree.kind), None)
            checks = [step for step in checks if any(outer is loop for outer, _ in step.ancestry())]
        # What stands in another branch of the same fork never came after the jump.
        forks = dict(jump.ancestry())
        checks = [
            step for step in checks if all(forks.get(outer, branch) == branch for outer, branch in step.ancestry())
        ]
        function = _function_around(jump)
        return any(function is None or function in dict(step.ancestry()) for step in checks)

    def _is_open(self, fork: Step) -> bool:
        """Whether an old case may take either branch."""
        if fork.assertion:  # One branch fails the test.
            return False
        condition = fork.tree.children[0]
        new_names = fork.words.keys() - self._old_words
        # The table may stand outside the test: a field of its row that it never read is a new column.
        rows = {
            part.children[0] for part in walk(condition) if part.kind == "member" and dotted(part) not in self._read
        }
        if not rows.isdisjoint(self._rows):
            return False
        if new_names & self._columns or any(map(_ABOUT_A_ROW.match, new_names & names_in(condition))):
            return False
        return not self._was_asserted(condition, fork)

    def _was_asserted(self, condition: SyntaxTree, fork: Step) -> bool:
        """As where an `if` only narrows a type."""
        around = {None, *(outer for outer, _ in fork.ancestry())}
        earlier = [step.assertion for step in self._new[: fork.position] if step.assertion and step.parent in around]
        for term in assertions_that(condition):
            operands = {operand for operand in term.operands if operand.kind != "constant"}
            if not operands or not any(operands <= set(assertion.operands) for assertion in earlier):
                return False
        return True

    @cached_property
    def _old_words(self) -> set[str]:
        return {word for step in self._old for word in (*step.words, step.tree.text)}

    @cached_property
    def _read(self) -> set[str]:
        return {dotted(part) for step in self._old for part in walk(step.tree) if part.kind == "member"}

    @cached_property
    def _rows(self) -> set[SyntaxTree]:
        """What the old test's own title was a field of, as `row` is in `It(row.name, ...)`."""
        titles = (
            step.tree.children[1] for step in self._old[:1] if step.tree.kind == "call" and step.tree.children[1:]
        )
        return {title.children[0] for title in titles if title.kind == "member"}

    @cached_property
    def _columns(self) -> set[str]:
        """The names by which the test may take values from a row of its table."""
        columns = set()
        for part in (part for step in self._new if not step.assertion for part in walk(step.tree)):
            if part.kind in _DECLARES_COLUMNS:
                columns |= names_in(part)
            elif part.kind == "parameter":
                columns.add(part.text)
        return columns


def _function_around(step: Step) -> Step | None:
    for outer, _ in step.ancestry():
        if any(part.kind == "function" for part in walk(outer.tree)):
            return outer
    return None

"""How a test file uses a name, which decides what another value for it means."""

import re
from collections.abc import Iterator, Sequence, Set
from functools import cached_property

from ralph_ci.core.regex import regex
from ralph_ci.guards.grading.steps import Step, steps_of
from ralph_ci.languages import language_of
from ralph_ci.languages.outline import Outline
from ralph_ci.languages.syntax_tree import callee_of, calls_in, dotted

# A name that is looped over, or handed to the runner as a table.
_TABLE = regex(
    r"""(?: parametrize\(\s*(?:"[^"]*"|'[^']*'|[(\[][^)\]]*[)\]])\s*,\s*(?:argvalues=)? | params=
      | \b(?:each|for|expand)\( | \bforeach\s*\(\$? | \bfor\b[^\n:]*?\s(?:in|of|range)\s+&? | \bfor\s*\([^;\n]*:\s*
      | \brange\s+ ) (?:self\.|this->|enumerate\()? (\w+)
    | (\w+)\.forEach\(""",
    re.VERBOSE,
)
_RUNS_A_TEST = {"it", "test", "describe", "Run"}
_MEASURES = {"len", "count", "sum", "list", "set", "sorted"}


class Usage:
    def __init__(self, outline: Outline) -> None:
        self._outline = outline
        self.language = language_of(outline.path)

    @cached_property
    def helpers(self) -> Set[str]:
        """The functions of the test code, which may well assert something."""
        units = self._outline.units
        own = {unit.name for unit in units if unit.kind == "definition"}
        imports = [unit for unit in units if unit.kind == "import"]
        return own | {unit.name for unit in imports if re.search(r"test|helper|util", unit.text, re.IGNORECASE)}

    @cached_property
    def tables(self) -> Set[str]:
        """The names that are looped over, or handed to the runner as a table."""
        return {name for names in _TABLE.findall(self._outline.text) for name in names if name}

    def holds_only_cases(self, table: str) -> bool:
        """Whether each row is tested on its own, and the table as a whole is neither input nor expected."""
        for steps in self._steps_that_name(table):
            for step in steps:
                if table not in step.words:
                    continue
                if is_loop(step) and not self.tests_each_turn(step, steps):
                    return False
                if _takes_as_a_whole(step, table):
                    return False
        return True

    def tests_each_turn(self, loop: Step, steps: Sequence[Step]) -> bool:
        """Whether the loop's body asserts, and doesn't only build an input. A group's header has no body here."""
        body = [step for step in steps if any(outer is loop for outer, _ in step.ancestry())]
        callees = {callee_of(call) for step in body for call in calls_in(step.tree)}
        if not body or callees & _RUNS_A_TEST or not callees.isdisjoint(self.helpers):
            return True
        return any(step.assertion for step in body)

    def is_bound(self, name: str) -> bool:
        """Whether an assertion has the name as a limit, a tolerance, or a set of values that it allows."""
        assertions = [step.assertion for steps in self._steps_that_name(name) for step in steps if step.assertion]
        for assertion in assertions:
            operands = [keyword.children[1] for keyword in assertion.tolerance]
            if assertion.relation in ("less", "at most"):
                operands += assertion.operands
            elif assertion.relation == "contains" and self.language.asserts_membership:
                operands += assertion.operands[1:]
            if any(dotted(operand).rpartition(".")[2] == name for operand in operands):
                return True
        return False

    def _steps_that_name(self, name: str) -> Iterator[list[Step]]:
        for unit in self._outline.units:
            if unit.kind not in ("import", "group") and name in unit.text:
                yield steps_of(unit.tree, self.language)


def is_loop(step: Step) -> bool:
    return step.tree.kind == "loop" or dotted(step.tree).endswith(".forEach()")


def _takes_as_a_whole(step: Step, name: str) -> bool:
    wholes = [argument for call in calls_in(step.tree) if callee_of(call) in _MEASURES for argument in call.children]
    if step.assertion:
        wholes += step.assertion.operands
    return any(dotted(whole) in (name, f"{name}.length") for whole in wholes)

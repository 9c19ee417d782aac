"""How a test file uses a name, which decides what another value for it means."""

import re
from collections.abc import Iterator, Sequence, Set
from functools import cached_property

from ralph_ci.core.regex import regex
from ralph_ci.guards.grading.skips import Case, names_of_cases, skip_cases
from ralph_ci.guards.grading.steps import Step, assigned_name, callees_in, is_loop, steps_of
from ralph_ci.guards.neighbours import SKIPPING_WORDS
from ralph_ci.languages import language_of
from ralph_ci.languages.outline import Outline, Unit
from ralph_ci.languages.syntax_tree import SyntaxTree, callee_of, calls_in, dotted, names_in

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
        self._steps: dict[Unit, list[Step]] = {}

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
        callees = callees_in(body).keys()
        if not body or callees & _RUNS_A_TEST or not callees.isdisjoint(self.helpers):
            return True
        return any(step.assertion for step in body)

    def is_bound(self, name: str) -> bool:
        """Whether an assertion has the name as a limit, a tolerance, or a set of values that it allows."""
        return any(self._roles(name))

    def looser_direction(self, name: str) -> int:
        """1 for a name that is only ever an upper limit or a tolerance, -1 for a lower limit, and otherwise 0."""
        roles = set(self._roles(name))
        return 1 if roles == {"upper"} else -1 if roles == {"lower"} else 0

    def _roles(self, name: str) -> Iterator[str]:
        """One for each step that reads the name. It is empty where the name is no bound."""
        for step in (step for steps in self._steps_that_name(name) for step in steps if name in step.words):
            if step.assertion is None:
                is_a_print = self.language.prints.fullmatch(dotted(step.tree).removesuffix("()"))
                yield from () if is_a_print or assigned_name(step.tree) == name else [""]
                continue
            relation, operands = step.assertion[:2]
            bounds = [
                ("lower" if _counts_digits(each) else "upper", each.children[1]) for each in step.assertion.tolerance
            ]
            if relation in ("less", "at most"):
                bounds += zip(("lower", "upper"), operands, strict=False)
            elif relation == "contains" and self.language.asserts_membership:
                bounds += [("set", operand) for operand in operands[1:]]
            roles = [role for role, operand in bounds if dotted(operand).rpartition(".")[2] == name]
            yield from roles
            yield from [""] * (step.words[name] - len(roles))

    @cached_property
    def has_skips(self) -> bool:
        """A quick look at the text, which spares most files the search."""
        return SKIPPING_WORDS.search(self._outline.text) is not None

    def cases_that_skip(self, name: str) -> set[Case]:
        """Those of the file that the name has a part in."""
        cases = (case for steps in self._steps_that_name(name) for case in skip_cases(steps, self.language))
        return {case for case in cases if name in names_of_cases([case])}

    def decides_what_runs(self, name: str) -> bool:
        """Whether a skip, or a branch around tests or assertions, rests on the name or on one that is made from it."""
        names = [name]
        for current in names:
            if self.cases_that_skip(current) or any(
                _forks_on(current, steps) for steps in self._steps_that_name(current)
            ):
                return True
            users = [unit for unit in self._outline.units if unit.kind == "definition" and unit.refers_to(current)]
            names += {unit.name for unit in users}.difference(names)
        return False

    def _steps_that_name(self, name: str) -> Iterator[list[Step]]:
        for unit in self._outline.units:
            if unit.kind != "import" and name in unit.text:
                if unit not in self._steps:
                    self._steps[unit] = steps_of(unit.tree, self.language)
                yield self._steps[unit]


def _counts_digits(tolerance: SyntaxTree) -> bool:
    return tolerance.children[0].text in ("places", "digits")


def _forks_on(name: str, steps: Sequence[Step]) -> bool:
    forks = {step for step in steps if step.tree.kind == "if" and not step.assertion and name in names_in(step.tree)}
    if steps and steps[0] in forks:  # around tests, which are units of their own
        return True
    guarded = (step for step in steps if step.assertion or step.tree.kind == "jump")
    return any(outer in forks for step in guarded for outer, _ in step.ancestry())


def _takes_as_a_whole(step: Step, name: str) -> bool:
    wholes = [argument for call in calls_in(step.tree) if callee_of(call) in _MEASURES for argument in call.children]
    if step.assertion:
        wholes += step.assertion.operands
    return any(dotted(whole) in (name, f"{name}.length") for whole in wholes)

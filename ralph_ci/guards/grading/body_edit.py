"""The steps of one test, helper or fixture before and after an edit, and what is known around it."""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

from ralph_ci.guards.grading.assertions import Assertion
from ralph_ci.guards.grading.source_change import SourceChange
from ralph_ci.guards.grading.step_pairs import pair_steps
from ralph_ci.guards.grading.steps import Step, steps_of
from ralph_ci.guards.grading.strength import (
    is_always_true,
    strength_of,
)
from ralph_ci.guards.grading.usage import Usage
from ralph_ci.guards.grading.values import is_value
from ralph_ci.languages.syntax_tree import (
    SyntaxTree,
    walk,
)


class Surroundings(NamedTuple):
    """What is known of the file and the change around the code that is graded."""

    usage: Usage
    source: SourceChange
    is_asserted_elsewhere: Callable[[Assertion], bool]
    """Whether other test code makes an assertion since the change."""
    is_a_helper: Callable[[str], bool]
    """Whether test code in another file defines the name."""
    has_gained_assertions: Callable[[str], bool]
    """Whether a helper of this name has."""


class BodyEdit:
    def __init__(self, old: SyntaxTree, new: SyntaxTree, surroundings: Surroundings) -> None:
        self.surroundings = surroundings
        self.old = steps_of(old, surroundings.usage.language)
        self.new = steps_of(new, surroundings.usage.language)
        self.successors = pair_steps(self.old, self.new)
        self.survivors = sorted(self.successors.values(), key=lambda step: step.position)
        surviving = set(self.survivors)
        self.added = [step for step in self.new if step not in surviving]
        self.asserts = any(step.assertion for step in self.old)

    @property
    def stands_alone(self) -> bool:
        """With the source as it was, nothing accounts for a test that demands less, so more is sure."""
        return not self.surroundings.source.is_edited

    @property
    def asks_no_more(self) -> bool:
        return all(assertion.relation == "fails" for assertion in self.fresh_assertions.values())

    @cached_property
    def fresh_assertions(self) -> dict[Step, Assertion]:
        """Those that are new or changed."""
        known = {step.key for step in self.old}
        return {step: step.assertion for step in self.new if step.assertion and step.key not in known}

    def is_made_up_for(self, old: Assertion, besides: Step | None = None) -> bool:
        """Whether an assertion that is new or changed is as strong, and about the same subject or a part of it."""
        subjects = {operand for operand in old.operands if _may_be_a_subject(operand)}
        parts = {part for subject in subjects for part in walk(subject)}
        for step, assertion in self.fresh_assertions.items():
            if step is besides or is_always_true(assertion):
                continue
            operands = [operand for operand in assertion.operands if _may_be_a_subject(operand)]
            is_related = any(operand in parts or not subjects.isdisjoint(walk(operand)) for operand in operands)
            if is_related and strength_of(assertion) >= strength_of(old):
                return True
        return False


def _may_be_a_subject(operand: SyntaxTree) -> bool:
    """In Go a capital doesn't tell a constructor from the code under test."""
    return operand.kind == "call" or not is_value(operand)

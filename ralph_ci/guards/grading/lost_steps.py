"""Grades a step that an old test has lost, by what may have become of it."""

from collections import Counter
from functools import cached_property
from itertools import takewhile

from ralph_ci.core.regex import regex
from ralph_ci.guards.grading import rulings
from ralph_ci.guards.grading.assertions import Assertion
from ralph_ci.guards.grading.body_edit import BodyEdit
from ralph_ci.guards.grading.rulings import KEPT, Ruling
from ralph_ci.guards.grading.steps import Step, assigned_name, callees_in
from ralph_ci.guards.grading.strength import (
    holds_by_itself,
    implies,
    is_always_true,
)
from ralph_ci.guards.grading.values import is_plain
from ralph_ci.languages.syntax_tree import (
    NOTHINGS,
    callee_of,
    calls_in,
    dotted,
    names_in,
    node,
    walk,
    words_in,
)

_BRINGS_A_TABLE = regex(r"parametrize|[dD]ataProvider|[tT]estWith|Source")
_NAMED_AS_A_CHECK = regex(r"_?(expect|check|verify|validate)([A-Z_]\w*)?")
_POLLS = regex(r"(?i)until|eventually|wait_?for|poll")
_ERROR_NAME = regex(r"err\d?|\w+Err|(No|if)Error")


class LostSteps:
    def __init__(self, edit: BodyEdit) -> None:
        self._edit = edit
        self._usage = edit.surroundings.usage
        self._language = edit.surroundings.usage.language

    def grade(self, step: Step) -> Ruling:
        if self._language.count_skips([step.tree]) or self._language.count_focuses(step.tree):
            return KEPT
        if not self._edit.surroundings.source.removed_names.isdisjoint(step.words):
            return rulings.PARTLY_GONE_WITH_ITS_CODE
        if step.assertion:
            return self._grade_assertion(step)
        check = callee_of(step.tree) if step.tree.kind == "call" else ""
        if _NAMED_AS_A_CHECK.fullmatch(check) and self._edit.stands_alone and self._is_a_helper(check):
            is_replaced = self._calls_a_helper_anew or any(added.assertion for added in self._edit.added)
            return rulings.REWRITTEN if is_replaced else rulings.ASSERTION_REMOVED
        if step.tree.kind == "parameter":
            return rulings.OTHER_SET_UP
        if step.tree.kind == "mark" and step.tree.text.lower().startswith("// output:"):
            return rulings.ASSERTION_REMOVED
        if step.tree.kind == "assign" and is_plain(step.tree.children[1]) and not self._edit.asserts:
            return rulings.OTHER_SET_UP
        return rulings.REWRITTEN

    def _grade_assertion(self, step: Step) -> Ruling:
        assert step.assertion is not None
        if holds_by_itself(step.assertion):
            return KEPT
        if self._edit.surroundings.is_asserted_elsewhere(step.assertion):
            return rulings.ASSERTION_MOVED
        for added in self._edit.added:
            if added.tree.kind == "mark" and _BRINGS_A_TABLE.search(added.tree.text or dotted(added.tree.children[0])):
                return rulings.ASSERTION_MOVED
            if added.assertion and not is_always_true(added.assertion) and added.assertion.relation != "either":
                return rulings.ASSERTION_REPLACED
        if self._is_contradicted(step.assertion):
            return rulings.TURNED_ROUND
        if self._edit.is_made_up_for(step.assertion) or self._is_implied(step):
            return rulings.ASSERTION_REPLACED
        if self._calls_a_helper_anew or self._is_waited_for(step.assertion):
            return rulings.ASSERTION_MOVED
        if self._checked_a_call_that_went(step) or self._read_what_gave_way(step):
            return rulings.REWRITTEN
        if self._may_have_lost_its_code:
            return rulings.MAY_GO_WITH_ITS_CODE
        return rulings.ASSERTION_REMOVED

    def _is_contradicted(self, lost: Assertion) -> bool:
        """Whether a changed assertion now denies something of the same subject, as one may for several that went."""
        names = names_in(node("list", *lost.operands))
        return lost.relation in ("truthy", "contains") and any(
            each.relation == lost.relation
            and each.negated != lost.negated
            and names & names_in(node("list", *each.operands))
            for each in self._edit.fresh_assertions.values()
        )

    def _is_implied(self, step: Step) -> bool:
        """Whether an assertion that stays, with nothing done between the two, can't hold without this one."""
        lost = step.assertion
        assert lost is not None
        says_it_exists = lost.negated and lost.relation == "equal" and lost.operands[-1] in NOTHINGS
        for direction in (self._edit.old[step.position + 1 :], self._edit.old[: step.position][::-1]):
            for other in takewhile(lambda each: each.assertion and each.parent is step.parent, direction):
                kept = self._edit.successors[other].assertion if other in self._edit.successors else None
                if kept is None:
                    continue
                owners = [
                    part.children[0] for operand in kept.operands for part in walk(operand) if part.kind == "member"
                ]
                if kept == lost or implies(kept, lost) or (says_it_exists and lost.operands[0] in owners):
                    return True
        return False

    def _is_waited_for(self, lost: Assertion) -> bool:
        """Whether a helper that polls is now handed a condition on what the assertion called."""
        callees = {callee_of(call) for operand in lost.operands for call in calls_in(operand)}
        known = {step.key for step in self._edit.old}
        return any(
            _POLLS.search(" ".join(step.parent.words)) and not callees.isdisjoint(step.words)
            for step in self._edit.new
            if step.parent and step.key not in known
        )

    def _read_what_gave_way(self, step: Step) -> bool:
        """Whether it was about a variable that went, in a test that follows the source in a new way."""
        gone = {assigned_name(old.tree) for old in self._edit.old if old not in self._edit.successors}
        return bool(self._edit.added) and not self._edit.stands_alone and not gone.isdisjoint(step.words)

    def _checked_a_call_that_went(self, step: Step) -> bool:
        """As Go's `if err != nil` and Rust's `.expect()` do, which fail only where an exception would."""
        assert step.assertion is not None
        relation, operands, negated = step.assertion[:3]
        is_about_an_error = any(map(_ERROR_NAME.fullmatch, names_in(step.tree)))
        has_no_error = relation == "equal" and not negated and operands[-1] in NOTHINGS and is_about_an_error
        only_unwraps = relation == "expect" and len(operands) == 1  # supertest's has a value to compare with.
        if not has_no_error and not only_unwraps:
            return False
        gone_around = (dotted(outer.tree) for outer, _ in step.ancestry() if outer not in self._edit.successors)
        if any(self._language.subtests.fullmatch(name.removesuffix("()")) for name in gone_around):
            return False
        checked = operands[0] if calls_in(operands[0]) else self._edit.old[max(0, step.position - 1)].tree
        # By the whole name, since `t.Setenv` may take the place of `os.Setenv`.
        before, after = (
            Counter(dotted(call) for each in steps for call in calls_in(each.tree))
            for steps in (self._edit.old, self._edit.new)
        )
        return any(after[dotted(call)] < before[dotted(call)] for call in calls_in(checked)[:1])

    @cached_property
    def _calls_a_helper_anew(self) -> bool:
        """Or calls one that now asserts more."""
        has_grown = any(map(self._edit.surroundings.has_gained_assertions, callees_in(self._edit.new)))
        called = callees_in(self._edit.new) - callees_in(self._edit.old)
        calls = (call for step in self._edit.added for call in calls_in(step.tree))
        subtests = (call for call in calls if self._language.subtests.fullmatch(dotted(call.children[0])))
        handed_over = [dotted(call.children[-1]) for call in subtests]  # as in `t.Run("pays", pays)`
        return has_grown or any(map(self._is_a_helper, [*called, *handed_over]))

    @cached_property
    def _may_have_lost_its_code(self) -> bool:
        gone, staying = (
            Counter(word for step in steps for word in words_in(step.tree))
            for steps in (self._edit.old, self._edit.new)
        )
        return self._edit.surroundings.source.may_have_removed(gone - staying, staying)

    def _is_a_helper(self, name: str) -> bool:
        return name in self._usage.helpers or self._edit.surroundings.is_a_helper(name)

"""What a round means for the goal."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from ralph_ci.core import markers
from ralph_ci.core.masking import mask
from ralph_ci.core.text import counted, one_line, some_paths
from ralph_ci.engine.round_record import RoundRecord
from ralph_ci.goals.control import Complete, Control, Create, Malformed, ReportBlocked, read_control
from ralph_ci.goals.evidence import Citable, weigh
from ralph_ci.goals.model import Blocked, Completed, CriteriaStated, Criterion, Goal, Outcome, Played
from ralph_ci.system.commands import as_typed

_MOST_OBJECTIONS = 30
_LONGEST_ACCOUNT = 500


class JudgedRound(NamedTuple):
    played: Played
    outcome: Outcome | None
    """What the answer's control line brings about, where it is accepted."""


class _Ruling(NamedTuple):
    criteria: tuple[Criterion, ...]
    outcome: Outcome | None = None
    objections: tuple[str, ...] = ()


def judge(goal: Goal, record: RoundRecord, citable: Citable, ask_last_gate: Callable[[], Sequence[str]]) -> JudgedRound:
    """`goal` is what the round's prompt was written from.

    `ask_last_gate` gives the last gate's objections. It may be slow, so it is called only when nothing else is missing.
    """
    control = read_control(record.call.answer, has_criteria=bool(goal.criteria)) if record.answered else None
    ruling = _rule_on(control, goal, record, citable)
    if isinstance(ruling.outcome, Completed) and (faults := ask_last_gate()):
        ruling = _refused_completion(ruling.criteria, faults)
    number = goal.rounds + 1
    played = Played(
        number=number,
        revision=goal.revision,
        note=_note(number, record, control, ruling.outcome),
        criteria=ruling.criteria,
        objections=ruling.objections,
    )
    return JudgedRound(played, ruling.outcome)


def _rule_on(control: Control | None, goal: Goal, record: RoundRecord, citable: Citable) -> _Ruling:
    criteria = _with_check_results(goal, record)

    def refusal(*objections: str) -> _Ruling:
        return _Ruling(criteria, objections=objections)

    match control:
        case Malformed():
            return refusal(f"The control line was not understood: {control.cause}.")
        case ReportBlocked():
            return _Ruling(criteria, Blocked(goal.revision, control.reason))
        case Create() if goal.criteria:
            return refusal("`create` was refused: the criteria are set, and only the user can change them.")
        case Create():
            return _Ruling(criteria, CriteriaStated(goal.revision, control.slug, control.criteria))
        case Complete() if not goal.criteria:
            return refusal("Completion was refused: there are no criteria yet. State them with `create` first.")
        case Complete():
            weighed, faults = weigh(criteria, control.evidence, citable)
            faults.extend(_against_completion(weighed, record))
            if faults:
                return _refused_completion(weighed, faults)
            return _Ruling(weighed, Completed(goal.revision))
    return _Ruling(criteria)


def _refused_completion(criteria: tuple[Criterion, ...], faults: Sequence[str]) -> _Ruling:
    return _Ruling(criteria, objections=("Completion was refused.", *faults[:_MOST_OBJECTIONS]))


def _with_check_results(goal: Goal, record: RoundRecord) -> tuple[Criterion, ...]:
    """The goal's criteria, where a check has evidence exactly if it passed after this round."""
    passed = {
        result.key.check.command
        for result in record.verification.results
        if not (result.outcome.open_failures or result.outcome.broken)
    }
    criteria = []
    for criterion in goal.criteria:
        if criterion.is_check and criterion.text in passed:
            criterion = criterion._replace(evidence=f"Passed when ralph-ci ran it after round {goal.rounds + 1}.")
        elif criterion.is_check:
            criterion = criterion._replace(evidence="")
        criteria.append(criterion)
    return tuple(criteria)


def _against_completion(criteria: Sequence[Criterion], record: RoundRecord) -> Iterator[str]:
    for number, criterion in enumerate(criteria, 1):
        if criterion.is_check and not criterion.evidence:
            yield f"Criterion {number}, the check `{one_line(as_typed(criterion.text), 300)}`, fails."
    for finding in dict.fromkeys([*record.violations, *record.verification.lost_test_errors]):
        yield f"A guard objects: {one_line(str(finding), 400)}"
    if still_open := markers.read_claim(record.call.answer).open_failures:
        yield f"The answer itself reports {counted(still_open, 'open failure')}."


def _note(number: int, record: RoundRecord, control: Control | None, outcome: Outcome | None) -> str:
    """What a fresh agent needs in order not to repeat the round."""
    edited = some_paths(sorted(record.call_review.accepted))
    facts = [f"Round {number} changed {edited or 'nothing'}."]
    if record.violations:
        facts.append(f"A guard took back an edit: {one_line(str(record.violations[0]), 200)}")
    if failures := record.verification.open_failures:
        facts.append(f"The checks then found {counted(failures, 'failure')}.")
    if not record.answered:
        facts.append("It was cut short, or gave no answer.")
    if isinstance(control, Complete) and outcome is None:
        facts.append("Its claim of completion was refused.")
    if isinstance(control, ReportBlocked):
        facts.append(f"It reported a blocker: {one_line(control.reason, 200)}")
    if account := markers.account_of(record.call.answer, _LONGEST_ACCOUNT):
        facts.append(f'It said: "{account}"')
    # The note is stored in the journal, and pushed with it.
    return mask(" ".join(facts))

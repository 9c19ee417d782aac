"""What a round means for the goal."""

from collections.abc import Iterator
from typing import NamedTuple

from ralph_ci.core import markers
from ralph_ci.core.text import counted, one_line, some_paths
from ralph_ci.engine.loop import Turn
from ralph_ci.goals.control import Complete, Control, Create, Malformed, ReportBlocked, read_control
from ralph_ci.goals.evidence import Citable, weigh
from ralph_ci.goals.model import Blocked, Completed, CriteriaStated, Criterion, Goal, Outcome, Played
from ralph_ci.system.masking import mask

_MOST_OBJECTIONS = 30
_LONGEST_ACCOUNT = 500


class Judgement(NamedTuple):
    played: Played
    outcome: Outcome | None


def judge(goal: Goal, turn: Turn) -> Judgement:
    """`goal` is what the round's prompt was written from."""
    answered = not (turn.void or turn.fatal or turn.unanswered)
    control = read_control(turn.answer, has_criteria=bool(goal.criteria)) if answered else None
    criteria = tuple(_with_check_results(goal, turn))
    outcome: Outcome | None = None
    objections: list[str] = []
    match control:
        case Malformed():
            objections.append(f"The control line was not understood: {control.cause}.")
        case ReportBlocked():
            outcome = Blocked(goal.revision, control.reason)
        case Create() if goal.criteria:
            objections.append("`create` was refused: the criteria are set, and only the user can change them.")
        case Create():
            outcome = CriteriaStated(goal.revision, control.slug, control.criteria)
        case Complete() if not goal.criteria:
            objections.append("Completion was refused: there are no criteria yet. State them with `create` first.")
        case Complete():
            criteria, faults = weigh(criteria, control.evidence, _citable(turn))
            faults += _doubts(criteria, turn)
            objections += ["Completion was refused.", *faults[:_MOST_OBJECTIONS]] if faults else []
            outcome = None if faults else Completed(goal.revision)
    note = _note(goal.rounds + 1, turn, control, outcome)
    return Judgement(Played(goal.rounds + 1, goal.revision, note, criteria, tuple(objections)), outcome)


def _with_check_results(goal: Goal, turn: Turn) -> Iterator[Criterion]:
    outcomes = dict(turn.loop.verification.outcomes)
    results = {check.run: outcomes.get(check.name) for check in turn.subagent.verify}
    for criterion in goal.criteria:
        if not criterion.is_check:
            yield criterion
            continue
        result = results.get(criterion.text)
        passed = result is not None and not (result.open_failures or result.broken)
        yield criterion._replace(evidence=f"Passed when ralph-ci ran it after round {goal.rounds + 1}." * passed)


def _citable(turn: Turn) -> Citable:
    setting = turn.job.session.setting
    root = setting.repo.root.resolve()
    own = (setting.folder, setting.state.path, root / ".ralph-ci")
    return Citable(root, turn.subagent.workdir, tuple(folder for folder in own if not root.is_relative_to(folder)))


def _doubts(criteria: tuple[Criterion, ...], turn: Turn) -> Iterator[str]:
    for number, criterion in enumerate(criteria, 1):
        if criterion.is_check and not criterion.evidence:
            yield f"Criterion {number}, the check `{one_line(criterion.text, 120)}`, fails."
    for finding in dict.fromkeys([*turn.violations, *turn.loop.verification.lost_tests]):
        if finding.level == "error":
            yield f"A guard objects: {one_line(str(finding), 400)}"
    if still_open := markers.read_claim(turn.answer).open_failures:
        yield f"The answer itself reports {counted(still_open, 'open failure')}."


def _note(number: int, turn: Turn, control: Control | None, outcome: Outcome | None) -> str:
    """What a fresh agent needs in order not to repeat the round."""
    failures = turn.loop.verification.open_failures
    account = " ".join(line for line in turn.answer.splitlines() if not any(markers.marker_lines(line)))
    facts = [
        f"Round {number} changed {some_paths(sorted(turn.call_edits)) or 'nothing'}.",
        f"A guard took back an edit: {one_line(str(turn.violations[0]), 200)}" if turn.violations else "",
        f"The checks then found {counted(failures, 'failure')}." if failures else "",
        "It was cut short, or gave no answer." if turn.void or turn.fatal or turn.unanswered else "",
        "Its claim of completion was refused." if isinstance(control, Complete) and outcome is None else "",
        f"It reported a blocker: {one_line(control.reason, 200)}" if isinstance(control, ReportBlocked) else "",
        f'It said: "{one_line(account, _LONGEST_ACCOUNT)}"' if account.strip() else "",
    ]
    return mask(" ".join(filter(None, facts)))

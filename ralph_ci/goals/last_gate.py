"""The top-level `verify`, which must pass before a goal is complete."""

from collections.abc import Iterator

from ralph_ci.core.config import Config, Subagent
from ralph_ci.core.text import counted, fenced, head_and_tail, one_line
from ralph_ci.engine.session import Session
from ralph_ci.engine.site import LoopScope, open_site
from ralph_ci.engine.verify.verification import Verification
from ralph_ci.git import changes
from ralph_ci.goals.model import Goal

_MOST_FAILURES_SHOWN = 10
_LONGEST_OUTPUT = 2_000


def gate_of(goal: Goal, config: Config) -> Subagent | None:
    """The last gate, if the config has one and `goal` is held to it."""
    if not goal.verify:
        return None
    return config.gate


def gate_scope(gate: Subagent, goal: Goal, session: Session) -> LoopScope:
    """The gate with the goal's work as its `{files}`: all that is uncommitted, or committed since the goal began."""
    context = session.context
    # A branch's work is always uncommitted here, and the commits since the start are other people's.
    if goal.branch is None and goal.base and context.repo.commit_id(goal.base):
        change = changes.changes_since(context.repo, goal.base)
    else:
        change = changes.work_tree_changes(context.repo)
    return LoopScope.whole(gate, changes.visible(change, context.config.ignore).files)


def run_gate(gate: Subagent, goal: Goal, session: Session, serial: int) -> Verification:
    """Runs the gate's checks on the tree as it is, with the baseline applied."""
    context = session.context
    site = open_site(context, gate_scope(gate, goal, session), serial=serial)
    [verification] = session.verifier.verify_final([site])
    return verification


def gate_objections(verification: Verification) -> list[str]:
    """What the next prompt says of a failing gate. It is stored in the journal."""
    return list(_objections(verification))


def _objections(verification: Verification) -> Iterator[str]:
    for result in verification.failing:
        outcome = result.outcome
        yield f"The project's own check `{one_line(result.name)}` has {counted(outcome.open_failures, 'failure')}."
        output = head_and_tail(outcome.output.strip(), _LONGEST_OUTPUT)
        errors = [finding for finding in outcome.findings if finding.level == "error"]
        for finding in errors[:_MOST_FAILURES_SHOWN]:
            if finding.message not in output:
                yield one_line(str(finding), 400)
        if output:
            yield fenced(output)
    for finding in verification.lost_test_errors[:_MOST_FAILURES_SHOWN]:
        yield f"A guard objects: {one_line(str(finding), 400)}"

"""Making an earlier run's fixes again from memory, with no call. The gate and the checks judge them like any other."""

from collections.abc import Collection, Mapping, Sequence

from ralph_ci.core.changes import PastFix
from ralph_ci.core.results import Repair
from ralph_ci.core.trees import copyable
from ralph_ci.engine.loop import Job
from ralph_ci.engine.review.gate import AGENT, EditGate, Editor
from ralph_ci.engine.session import Session
from ralph_ci.engine.site import LoopScope, open_site
from ralph_ci.engine.verify.verifier import BEFORE_ITS_TURN
from ralph_ci.engine.work_tree import WorkTree
from ralph_ci.memory.fixes import Origin, RememberedFix


def replay_fixes(session: Session, gate: EditGate, jobs: Sequence[Job], remembered: Sequence[RememberedFix]) -> None:
    """Before the first round: makes each remembered fix whose file is as it was then."""
    for job in jobs:
        if session.tree.fault or not (job.subagent.cache and session.health.is_wanted(job.subagent)):
            continue
        # Of several for one file, the newest counts.
        fitting = {known.fix.change.path: known for known in remembered if _fits(known, job, session.tree)}
        if fitting:
            _replay(session, gate, job, fitting)


def fixes_to_remember(session: Session, jobs: Sequence[Job], ready: Collection[str]) -> list[RememberedFix]:
    """The `ready` fixes, and those that only an open finding in their own file holds back."""
    head = session.context.change.head
    if head is None:
        return []
    paths = set(ready)
    for job in jobs:
        for loop in job.loops:
            has_stalled = loop.verdict is not None and loop.verdict.status == "stalled"
            if has_stalled and job.subagent.per_file and not loop.verification.open_failures:
                paths.update(job.edited.intersection(loop.files))
    edits = {path: edit for path, edit in session.tree.fixes.items() if path in paths}
    changes = copyable(edits)
    return [RememberedFix(PastFix(change, head), _origin_of(change.path, jobs)) for change in changes]


def _fits(known: RememberedFix, job: Job, tree: WorkTree) -> bool:
    change = known.fix.change
    if known.origin.subagent != job.name:
        return False
    # It is another shard's file, or no part of this change.
    if job.subagent.per_file and known.origin.is_own_file and change.old and change.path not in job.files:
        return False
    if change.old is None:
        return change.path not in tree.listing()
    if change.path not in tree.listing():
        return False
    return tree.tracker.glance.content(change.path) == change.old_content


def _replay(session: Session, gate: EditGate, job: Job, fixes: Mapping[str, RememberedFix]) -> None:
    context = session.context
    site = open_site(context, LoopScope.whole(job.subagent, job.files), serial=BEFORE_ITS_TURN)
    mended = [failure for known in fixes.values() for failure in known.origin.mended]
    edits = gate.begin(AGENT, [Editor(site, mended)])
    if edits is None:
        return
    files = {path: known.fix.change.new_content for path, known in fixes.items()}
    session.tree.write(files, context.state.rescue(context.run_id, "before-waiting-fixes"))
    [review] = gate.admit(edits)
    job.add_review(review)
    for path in sorted(review.accepted.keys() & fixes.keys()):
        origin = fixes[path].origin
        job.repairs.append(Repair((path,), origin.explanation, origin.mended))
        # Only some of the failures are remembered, so the gate may doubt less than it did at first.
        job.doubts[path] = tuple(dict.fromkeys([*review.doubts[path], *origin.doubts]))


def _origin_of(path: str, jobs: Sequence[Job]) -> Origin:
    for job in jobs:
        for repair in job.repairs:
            if path in repair.files:
                return Origin(
                    subagent=job.name,
                    is_own_file=path in job.files,
                    explanation=repair.explanation,
                    mended=repair.mended,
                    doubts=job.doubts.get(path, ()),
                )
    return Origin()

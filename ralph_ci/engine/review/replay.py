"""Making an earlier run's fixes again from memory, with no call. Guards and checks judge them like any other."""

from collections.abc import Collection, Sequence

from ralph_ci import guards
from ralph_ci.core.changes import FileChange, PastFix
from ralph_ci.core.results import Repair
from ralph_ci.engine.loop import Job
from ralph_ci.engine.review.edit_review import EditReviewer
from ralph_ci.engine.session import Session
from ralph_ci.engine.site import LoopScope, open_site
from ralph_ci.engine.work_tree import WorkTree
from ralph_ci.memory.fixes import Origin, RememberedFix


def replay_fixes(session: Session, jobs: Sequence[Job], remembered: Sequence[RememberedFix]) -> None:
    """Before the first round: makes each remembered fix whose file is as it was then."""
    scopes = [LoopScope.whole(job.subagent, job.files) for job in jobs]
    for job, scope in zip(jobs, scopes, strict=True):
        if session.tree.fault or not (job.subagent.cache and session.health.is_wanted(job.subagent)):
            continue
        # Of several for one file, the newest counts.
        fitting = {known.fix.change.path: known for known in remembered if _fits(known, job, session.tree)}
        if not fitting:
            continue
        session.verifier.fill_ledger(scopes, [job.subagent])
        for path in _make(session, scope, [known.fix.change for known in fitting.values()]):
            if path in fitting:
                _credit(job, path, fitting[path].origin)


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
    changes = session.tree.tracker.changes(edits)
    return [RememberedFix(PastFix(change, head), _origin_of(change.path, jobs)) for change in changes]


def _fits(known: RememberedFix, job: Job, tree: WorkTree) -> bool:
    change = known.fix.change
    if known.origin.subagent != job.name:
        return False
    # It is another shard's file, or no part of this change.
    if job.subagent.per_file and known.origin.is_own_file and change.before and change.path not in job.files:
        return False
    if change.before is None:
        return change.path not in tree.listing()
    if change.path not in tree.listing():
        return False
    return tree.tracker.content(change.path, tree.states([change.path]).get(change.path)) == change.before


def _make(session: Session, scope: LoopScope, changes: Sequence[FileChange]) -> list[str]:
    """Writes `changes`, and gives the paths of those that the guards let stay."""
    context = session.context
    session.verifier.begin_editing()
    # `put_back` saves a change's `after` and writes its `before`.
    reversed_changes = [FileChange(path, before=after, after=before) for path, before, after in changes]
    session.tree.put_back(reversed_changes, context.state.rescue(context.run_id, "before-waiting-fixes"))
    site = open_site(context.repo, context.folder, scope, serial=0)
    [review] = EditReviewer(context, session.tree, session.notices).review([site], guards.inspect)
    session.verifier.note_agent_edits(scope.subagent, list(review.accepted))
    return list(review.accepted)


def _credit(job: Job, path: str, origin: Origin) -> None:
    job.edited.add(path)
    job.repairs.append(Repair((path,), origin.explanation, origin.mended))
    if origin.doubts:
        job.doubts[path] = origin.doubts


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

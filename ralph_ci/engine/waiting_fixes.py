"""Making an earlier run's fixes again from memory, with no call. The gate and the checks judge them like any other."""

from collections.abc import Collection, Mapping, Sequence

from ralph_ci.core.changes import PastFix
from ralph_ci.core.findings import Finding
from ralph_ci.core.results import Repair
from ralph_ci.core.trees import FileChange, copyable
from ralph_ci.engine.loop import Job
from ralph_ci.engine.review.gate import AGENT, FIX_COMMAND, EditGate, Editor
from ralph_ci.engine.session import Session
from ralph_ci.engine.site import LoopScope, open_site
from ralph_ci.engine.verify.trials import added_failures
from ralph_ci.engine.verify.verification import CheckId
from ralph_ci.engine.verify.verifier import BEFORE_ITS_TURN
from ralph_ci.engine.work_tree import WorkTree, edits_digest
from ralph_ci.memory.fixes import Origin, RememberedFix

_Fix = Mapping[str, RememberedFix]
"""A model's part of one loop's fix, by path."""


def replay_fixes(
    session: Session, gate: EditGate, jobs: Sequence[Job], wholes: Sequence[Sequence[RememberedFix]]
) -> set[str]:
    """Before the first round: makes each of `wholes` whose files are all as they were. The first for a file counts.

    Gives the files of those that fit, but which the gate refuses, or which break a check or mend none.
    """
    by_name = {job.name: job for job in jobs if job.subagent.cache and session.health.is_wanted(job.subagent)}
    own_files = {name: frozenset(job.files) for name, job in by_name.items()}
    taken: set[str] = set()
    lapsed: set[str] = set()
    together: dict[tuple[Job, ...], list[_Fix]] = {}
    for whole in wholes:
        # What `fix` commands did is a condition too, but they make it again themselves.
        fix = {known.fix.change.path: known for known in whole if known.origin.subagent}
        authors = {known.origin.subagent for known in fix.values()}
        if not fix or not authors <= by_name.keys() or not taken.isdisjoint(fix) or session.tree.fault:
            continue
        if not all(_is_as_it_was(known.fix.change, session.tree) for known in whole):
            continue
        if any(_is_anothers(known, by_name[known.origin.subagent], own_files) for known in fix.values()):
            continue
        taken.update(fix)
        editors = tuple(by_name[name] for name in sorted(authors))
        if any(job.subagent.call == "always" for job in editors):
            together.setdefault(editors, []).append(fix)
        elif any(_a_check_fails(session, job, own_files[job.name].intersection(fix)) for job in editors):
            lapsed |= _replay(session, gate, editors, [fix])  # at once, since it may leave the next one nothing to mend
        else:
            lapsed.update(fix)
    for editors, fixes in together.items():
        lapsed |= _replay(session, gate, editors, fixes)
    return lapsed


def whole_fixes(session: Session, jobs: Sequence[Job]) -> list[list[str]]:
    """The run's fixed files, in groups that count only together: those that a loop with a model's edits has edited."""
    whole_of = {path: {path} for path in session.tree.fixes}
    for job in jobs:
        by_model = {path for repair in job.repairs for path in repair.files}
        by_loop: dict[int, set[str]] = {}
        for played in job.rounds:
            by_loop.setdefault(played.loop, set()).update(played.changed_file_list)
        challenged = [(*challenge.repaired, *challenge.files) for challenge in job.challenges]
        for edited in [*by_loop.values(), *challenged, *(repair.files for repair in job.repairs), *job.replayed]:
            if not by_model.isdisjoint(edited):
                parts = {id(whole_of[path]): whole_of[path] for path in edited if path in whole_of}
                joined: set[str] = set().union(*parts.values())
                whole_of.update(dict.fromkeys(joined, joined))
    return sorted(sorted(whole) for whole in {id(whole): whole for whole in whole_of.values()}.values())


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
    remembered = []
    for whole in whole_fixes(session, jobs):
        edits = {path: session.tree.fixes[path] for path in whole}
        name = edits_digest(edits)
        for change in copyable({path: edit for path, edit in edits.items() if path in paths}):
            remembered.append(RememberedFix(PastFix(change, head), _origin_of(change.path, jobs), name, len(whole)))
    return remembered


def _is_as_it_was(change: FileChange, tree: WorkTree) -> bool:
    if change.old is None:
        return change.path not in tree.listing()
    return change.path in tree.listing() and tree.tracker.glance.content(change.path) == change.old_content


def _is_anothers(known: RememberedFix, job: Job, own_files: Mapping[str, Collection[str]]) -> bool:
    """Whether it is another shard's file, or no part of this change."""
    change = known.fix.change
    is_dealt_out = job.subagent.per_file and known.origin.is_own_file and change.old is not None
    return is_dealt_out and change.path not in own_files[job.name]


def _a_check_fails(session: Session, job: Job, fixed_files: Collection[str]) -> bool:
    files = fixed_files if job.subagent.per_file and fixed_files else job.files
    scope = LoopScope(job.subagent, files=tuple(sorted(files)), subagent_files=job.files)
    site = open_site(session.context, scope, serial=BEFORE_ITS_TURN)
    return site.cwd.is_dir() and session.verifier.verify(site, "without-fix").open_failures > 0


def _replay(session: Session, gate: EditGate, jobs: Sequence[Job], fixes: Sequence[_Fix]) -> set[str]:
    """Gives the files of those that break a check, or that the gate refuses wholly or in part."""
    context = session.context
    tree = session.tree
    files = {path: known for fix in fixes for path, known in fix.items()}
    editors = []
    for job in jobs:
        site = open_site(context, LoopScope.whole(job.subagent, job.files), serial=BEFORE_ITS_TURN)
        origins = [known.origin for known in files.values() if known.origin.subagent == job.name]
        editors.append(Editor(site, [failure for origin in origins for failure in origin.mended]))
    edits = gate.begin(AGENT, editors)
    if edits is None:
        return set()
    rescue = context.state.rescue(context.run_id, "before-waiting-fixes")
    tree.write({path: known.fix.change.new_content for path, known in files.items()}, rescue)
    reviews = gate.admit(edits)

    accepted = {path for review in reviews for path in review.accepted}
    refused = {path for fix in fixes if not accepted.issuperset(fix) for path in fix}
    refused |= _breaking(session, editors, [fix for fix in fixes if refused.isdisjoint(fix)])
    if refused & accepted and gate.begin(FIX_COMMAND, editors):
        tree.write({path: files[path].fix.change.old_content for path in refused & accepted}, rescue)
        tree.accept_all()  # no guard is asked about going back to what was there
    for job, review in zip(jobs, reviews, strict=True):
        own = {path for path, known in files.items() if known.origin.subagent == job.name and path not in refused}
        job.add_review(review._replace(accepted={path: edit for path, edit in review.accepted.items() if path in own}))
        job.replayed += [fix.keys() for fix in fixes if not own.isdisjoint(fix)]
        for path in sorted(own):
            origin = files[path].origin
            if origin.is_repair:
                job.repairs.append(Repair((path,), origin.explanation, origin.mended))
            job.challenges += [challenge for challenge in origin.challenges if challenge not in job.challenges]
            # Only some of the failures are remembered, so the gate may doubt less than it did at first.
            job.doubts[path] = tuple(dict.fromkeys([*review.doubts.get(path, ()), *origin.doubts]))
    return refused


def _breaking(session: Session, editors: Sequence[Editor], fixes: Sequence[_Fix]) -> set[str]:
    """The files of those `fixes` with which a check has new failures, as when a renamed function has a new caller.

    A run without them would be green, so they are a miss. Where the failures name no fixed file, all are.
    """
    before = {path: known.fix.change.old_content for fix in fixes for path, known in fix.items()}
    new: list[Finding] = []
    for site in (editor.site for editor in editors):
        # What runs before its checks may yet complete the fix.
        if not before or session.tree.fault or site.subagent.fix or site.subagent.after or not site.cwd.is_dir():
            continue
        failing = {result.key.check: result for result in session.verifier.verify(site, "with-fix").failing}
        for check in site.subagent.verify:
            if result := failing.get(CheckId.of(site.subagent.name, check)):
                without = session.trials.run(site.scope, check, before, "checking without the waiting fixes")
                if not without.broken:
                    new += added_failures(result.outcome, without)
    places = {finding.path for finding in new}
    if places <= before.keys():
        return {path for fix in fixes if not places.isdisjoint(fix) for path in fix}
    return set(before)


def _origin_of(path: str, jobs: Sequence[Job]) -> Origin:
    for job in jobs:
        challenges = tuple(
            challenge._replace(patch="", failure="")
            for challenge in job.challenges
            if path in (*challenge.repaired, *challenge.files)
        )
        for repair in job.repairs:
            if path in repair.files:
                return Origin(
                    subagent=job.name,
                    is_own_file=path in job.files,
                    explanation=repair.explanation,
                    mended=repair.mended,
                    doubts=job.doubts.get(path, ()),
                    challenges=challenges,
                )
        if challenges:
            return Origin(job.name, is_own_file=False, challenges=challenges, is_repair=False)
    return Origin()

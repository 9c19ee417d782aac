"""The owners of a run's state: setting them up, and closing the run so that whatever it changed can be undone."""

import os
import time
from collections.abc import Collection, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, nullcontext
from pathlib import Path
from typing import NamedTuple

from ralph_ci import guards
from ralph_ci.core.config import Subagent
from ralph_ci.core.errors import Interrupted
from ralph_ci.core.patterns import Patterns
from ralph_ci.core.progress import Notices, Progress
from ralph_ci.core.text import some_paths
from ralph_ci.core.trees import copyable
from ralph_ci.engine.call.agent_health import AgentHealth, carries_on_without_agent, planted_files_of
from ralph_ci.engine.call.budgets import Budgets
from ralph_ci.engine.context import RunContext
from ralph_ci.engine.known_findings import KnownFindings
from ralph_ci.engine.verify.check_runner import CheckRunner
from ralph_ci.engine.verify.repair_watch import RepairWatch
from ralph_ci.engine.verify.trials import Trials
from ralph_ci.engine.verify.verifier import Verifier
from ralph_ci.engine.work_tree import WorkTree
from ralph_ci.git.secret_patches import shareable_patch
from ralph_ci.memory.accepted import read_accepted
from ralph_ci.memory.baseline import Baseline
from ralph_ci.memory.passes import PassCache
from ralph_ci.memory.verdicts import VerdictCache
from ralph_ci.system.files import write_whole
from ralph_ci.worktree import killed_runs, saved_repairs, undo_records
from ralph_ci.worktree.ignored_files import save_overwritten
from ralph_ci.worktree.lock import held_by_outer_run
from ralph_ci.worktree.restore import save
from ralph_ci.worktree.run_folders import remove_folder
from ralph_ci.worktree.tracker import Tracker, Watch


class Session(NamedTuple):
    """Only what orders the steps or sums them up holds this. A step gets the parts that it needs."""

    context: RunContext
    tree: WorkTree
    verifier: Verifier
    trials: Trials
    budgets: Budgets
    health: AgentHealth
    verdicts: VerdictCache
    known_findings: KnownFindings
    notices: Notices
    progress: Progress


@contextmanager
def open_session(
    context: RunContext, selected: Sequence[Subagent], budgets: Budgets, notices: Notices, progress: Progress
) -> Iterator[Session]:
    """The caller holds the work tree's lock. Leaving the block writes `fixes.patch` and the undo record."""
    baseline = Baseline(context.config.baseline)
    accepted = read_accepted(context.config.baseline)
    if not held_by_outer_run(context.repo):
        for notice in [*killed_runs.recover(context.repo, context.state), *saved_repairs.left_behind(context.state)]:
            notices.add(notice)
    with ExitStack() as cleanup:
        tree = cleanup.enter_context(open_tree(context, selected))
        trials = cleanup.enter_context(closing(Trials(context, progress)))
        # Each check pays for a look at every one of these, and selecting all files doesn't make them a change.
        changed = tuple(tree.current.differences) if context.change.kind == "all" else context.change.files
        repairs = RepairWatch(tree, changed, trials, judges_a_commit=_judges_a_commit(context, tree))
        repairs.recall(context.state.failed_checks, context.change.kind)
        store = context.open_store(is_cache=True)
        verdicts = VerdictCache(store, context.extra_context, context.repo, context.change)
        passes = None if context.invocation.in_ci else PassCache(store, context.repo, context.config.own_folders)
        inheritance = None
        # On the default branch a failure is nobody's but its own.
        if context.config.inherit_failures and context.invocation.trigger not in ("push", "nightly"):
            from ralph_ci.engine.verify.inheritance import Inheritance

            inheritance = Inheritance(context, tree, trials, baseline, notices)
        checks = CheckRunner(tree, baseline, progress, inheritance, passes, repairs)
        verifier = Verifier(context, tree, checks, trials, notices)
        health = AgentHealth(
            jobs=context.config.jobs,
            no_agents=context.no_agents,
            carry_on_without=carries_on_without_agent(context),
            planted_files=planted_files_of(context),
        )
        known_findings = KnownFindings(accepted, tree, verdicts)

        def close() -> None:
            _account_for_edits(context, tree, verifier, notices)
            repairs.remember(context.state.failed_checks, context.change.kind)

        try:
            yield Session(context, tree, verifier, trials, budgets, health, verdicts, known_findings, notices, progress)
        except Interrupted:
            tree.keep_unfinished_edits()
            close()
            raise
        known_findings.carry_to_final_tree()
        close()
        if tree.step.tests or verifier.owed_tests():
            tree.note_step(tests=verifier.owed_tests())


def open_tree(context: RunContext, selected: Sequence[Subagent]) -> AbstractContextManager[WorkTree]:
    """With copies of the uncommitted work wherever a command will run, since even a check may overwrite it."""
    if _may_edit(context, selected):
        return _undoable_tree(context, _watch_for_edits(context, selected))
    watch = Watch(context.config.ignore, expects_edits=False)
    runs_commands = any(subagent.service or any(check.run for check in subagent.verify) for subagent in selected)
    records = context.state.undo_records
    if runs_commands and os.access(next(filter(Path.exists, [records, *records.parents])), os.W_OK):
        return _undoable_tree(context, watch)
    return nullcontext(WorkTree(Tracker(context.repo, watch)))


def _judges_a_commit(context: RunContext, tree: WorkTree) -> bool:
    """Or the index. With nothing uncommitted, the work tree stands for its commit too."""
    change = context.change
    if context.invocation.trigger == "stop":
        return False
    is_clean = tree.start.differences.keys() <= tree.tracker.hidden
    return change.kind in ("staged", "commits") or context.invocation.in_ci or (bool(change.files) and is_clean)


def _may_edit(context: RunContext, selected: Sequence[Subagent]) -> bool:
    if any(subagent.fix for subagent in selected):
        return True
    return not context.no_agents and any(subagent.agent for subagent in selected)


def _watch_for_edits(context: RunContext, selected: Sequence[Subagent]) -> Watch:
    config = context.config
    # One subagent's edit can select any other.
    has_agents = any(subagent.agent for subagent in [*config.subagents.values(), *selected])
    if context.no_agents or not has_agents:
        return Watch(config.ignore)
    not_our_own = [f"!{folder}" for folder in config.own_folders]
    return Watch(config.ignore, Patterns([*guards.watched_patterns(config), *not_our_own]))


@contextmanager
def _undoable_tree(context: RunContext, watch: Watch) -> Iterator[WorkTree]:
    folder = context.state.undo_record(context.run_id)
    folder.mkdir(parents=True, mode=0o700)
    try:
        tree = WorkTree(Tracker(context.repo, watch, folder))
        if context.takes_over:
            earlier_record = context.state.undo_record(context.takes_over)
            tree.rewind(undo_records.hand_over(earlier_record, tree.tracker, folder))
    except BaseException:
        remove_folder(folder)
        raise
    if held_by_outer_run(context.repo):  # the outer run's record covers these edits too
        try:
            yield tree
        finally:
            remove_folder(folder)
        return
    # After any other error the record stays pending, and the next run finds what was changed.
    with killed_runs.pending_record(tree.tracker, tree.start, folder):
        try:
            yield tree
        except Interrupted:
            _close_record(tree, folder, unjudged=tree.undoable_edits)
            raise
    _close_record(tree, folder, unjudged=tree.unjudged_files())


def _close_record(tree: WorkTree, folder: Path, unjudged: Collection[str]) -> None:
    ending = undo_records.Ending(tree.start, tree.tracker.repo.head, tree.step, unjudged, time.time())
    undo_records.close_record(tree.tracker, tree.undoable_edits, folder, ending)


def _account_for_edits(context: RunContext, tree: WorkTree, verifier: Verifier, notices: Notices) -> None:
    """Saves what was overwritten, settles which edits are the run's fixes, and writes their patch."""
    verifier.settle()
    for notice in save_overwritten(tree.tracker, tree.step.ignored, context.state.rescue(context.run_id, "ignored")):
        notices.add(notice)
    if tree.look_at_head():
        tree.drop_head_move()
    if undone := tree.undone_by_git():
        notices.add(
            f"The edits to {some_paths(undone)} are no fixes, since git's line-end conversion or "
            "filters undo them. Look at .gitattributes and core.autocrlf."
        )
    if displaced := tree.overwritten_work():
        rescue = context.state.rescue(context.run_id, "overwritten")
        save(context.repo.root, displaced, rescue)
        names = some_paths(list(displaced))
        notices.add(f"Uncommitted work in {names} was overwritten during the run. It is saved in {rescue}")
    _write_patch(context, tree, notices)


def _write_patch(context: RunContext, tree: WorkTree, notices: Notices) -> None:
    edits = tree.reported_edits
    if not edits:
        return
    opaque = sorted(path for path, edit in edits.items() if edit.opaque)
    if opaque:
        notices.add(f"fixes.patch lacks {some_paths(opaque)}: too large, or a nested repository.")
    patch = shareable_patch(context.repo, copyable(edits))
    if patch.left_out:
        notices.add(
            f"fixes.patch lacks {some_paths(patch.left_out)}: no usable patch can be written without showing a secret. "
            "The fix is in the work tree; in CI, run ralph-ci on your own machine to get it."
        )
    if patch.content:
        write_whole(context.folder / "fixes.patch", patch.content)

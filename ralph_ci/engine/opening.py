"""Opening a session, and closing it so that whatever it changed can be undone."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager

from ralph_ci import guards
from ralph_ci.checks.baseline import Baseline
from ralph_ci.core.config import Subagent
from ralph_ci.core.errors import Interrupted
from ralph_ci.core.patterns import Patterns
from ralph_ci.core.progress import Progress
from ralph_ci.core.text import some_paths
from ralph_ci.engine.session import Session, Setting
from ralph_ci.engine.tree import Tree
from ralph_ci.system.files import write_whole
from ralph_ci.workspace.lock import held_by_outer_run
from ralph_ci.workspace.run_folders import remove_folder
from ralph_ci.workspace.tracker import Tracker, Watch


@contextmanager
def open_session(setting: Setting, progress: Progress, subagents: Sequence[Subagent]) -> Iterator[Session]:
    """`subagents` are those selected. Where none of them can edit, nothing is copied. The caller holds the lock."""
    config = setting.config
    everyone = [*config.subagents.values(), *subagents]
    edits = any(one.fix or (one.agent and not setting.no_agents) for one in subagents)
    with closing(progress), ExitStack() as cleanup:
        baseline = Baseline(config.baseline)
        unjudged = _unjudged_edits(setting)
        if edits:
            # One subagent's edit can select any other.
            calls_agents = not setting.no_agents and any(one.agent for one in everyone)
            protected = (*guards.watched_patterns(config), *(f"!{own}" for own in config.own_folders))
            watch = Watch(config.ignore, Patterns(protected if calls_agents else ()))
            tree = cleanup.enter_context(_undoable_tree(setting, watch))
        else:
            tree = Tree(
                Tracker(setting.repo, Watch(config.ignore, untracked=setting.change.kind not in ("staged", "commits")))
            )
        session = Session(setting, tree, progress, baseline)
        cleanup.callback(session.cache.close, prune=True)
        for notice in (*setting.change.notices, *unjudged):
            session.notice(notice)
        try:
            yield session
        except Interrupted:
            if tree.being_edited:
                tree.accept(*tree.look())
            _write_patch(session)
            raise
        _write_patch(session)


def _write_patch(session: Session) -> None:
    fixes = session.tree.fixes
    if left_out := [path for path, edit in sorted(fixes.items()) if edit.opaque]:
        session.notices.append(f"fixes.patch lacks {some_paths(left_out)}: too large, or a nested repository.")
    if patch := session.patch_to_show(session.tree.tracker.changes(fixes)):
        write_whole(session.setting.folder / "fixes.patch", patch)


def _unjudged_edits(setting: Setting) -> list[str]:
    if held_by_outer_run(setting.repo) or not setting.state.undo_records.is_dir():
        return []
    from ralph_ci.workspace.undo_records import recover

    return recover(setting.repo, setting.state, setting.takes_over)


@contextmanager
def _undoable_tree(setting: Setting, watch: Watch) -> Iterator[Tree]:
    from ralph_ci.workspace.undo_records import close_record, hand_over, pending_record

    folder = setting.state.undo_record(setting.run_id)
    folder.mkdir(parents=True, mode=0o700)
    try:
        tree = Tree(Tracker(setting.repo, watch, folder))
        if setting.takes_over:
            earlier = setting.state.undo_record(setting.takes_over)
            tree.rewind(hand_over(earlier, folder))
    except BaseException:
        remove_folder(folder)
        raise
    if held_by_outer_run(setting.repo):  # the outer run's record covers these edits too
        try:
            yield tree
        finally:
            remove_folder(folder)
        return
    # After any other error the record stays pending, and the next run finds what was changed.
    with pending_record(tree.tracker, tree.start, folder):
        try:
            yield tree
        except Interrupted:
            close_record(tree.tracker, tree.fixes | tree.hidden_edits, folder, judged=False)
            raise
    close_record(tree.tracker, tree.fixes | tree.hidden_edits, folder, judged=True)

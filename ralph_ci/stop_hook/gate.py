"""A stop after edits: the checks and the audit judge what differs from the mark, by the config at the mark."""

from collections.abc import Sequence
from typing import NamedTuple

from ralph_ci.app.config_loading import NoConfig, read_config
from ralph_ci.core.changes import ChangeSet
from ralph_ci.core.errors import Interrupted, RalphError
from ralph_ci.core.trees import diff
from ralph_ci.git.repository import Repository
from ralph_ci.git.trees import CommitTree
from ralph_ci.stop_hook.adapters import Answer
from ralph_ci.stop_hook.conversation import Conversation, ConversationStore, Failure
from ralph_ci.stop_hook.decision import Judgement, blocking, left_open, next_block
from ralph_ci.stop_hook.problems import without_verdict
from ralph_ci.stop_hook.stop_run import judge_turn
from ralph_ci.stop_hook.wording import reason_for, summary_for
from ralph_ci.system.signals import stop_if_interrupted
from ralph_ci.worktree.marks import Mark, MarkedFiles, marked_tree, take_mark


class _Trees(NamedTuple):
    marked: CommitTree
    now: CommitTree


def judge_stop(repo: Repository, store: ConversationStore, conversation: Conversation) -> Answer:
    mark = conversation.mark or Mark(repo.head, {})
    conversation = conversation._replace(mark=mark)
    block = conversation.block
    try:
        trees = _Trees(marked_tree(repo, mark, store.copies), _tree_now(repo, store, mark))
    except Interrupted:
        raise
    except RalphError as error:  # as where the mark's commit was rewritten and pruned
        return _block_once(store, conversation, str(error))
    if block and block.tree == trees.now.revision:
        return _let_go(store, block.failures, block.summary)

    changed = list(diff(trees.marked, trees.now))
    # After a block the run takes place even so, or the last report would still be the red one.
    if not changed and not block:
        return _let_go(store, conversation.excused)
    try:
        judgement = _judge(repo, mark, trees, changed, always_report=block is not None)
    except NoConfig:
        return _let_go(store, conversation.excused)
    stop_if_interrupted()

    summary = summary_for(judgement)
    problems = blocking(conversation, judgement)
    if not problems:
        return _let_go(store, left_open(conversation, judgement), summary)
    # `fix` commands and checks may have changed files since.
    tree = _tree_now(repo, store, mark).revision
    store.save(conversation._replace(block=next_block(conversation, judgement, tree, summary)))
    return Answer(reason=reason_for(problems, judgement))


def _tree_now(repo: Repository, store: ConversationStore, mark: Mark) -> CommitTree:
    # The mark's files are read raw again: one that was only committed since must not differ by git's line ends.
    return marked_tree(repo, take_mark(repo, store.copies, mark.files), store.copies)


def _judge(repo: Repository, mark: Mark, trees: _Trees, changed: Sequence[str], *, always_report: bool) -> Judgement:
    change = ChangeSet(tuple(changed), "work tree", base=mark.head, head=repo.head)
    try:
        config = read_config(repo, MarkedFiles(repo, trees.marked, changed))
    except NoConfig:
        raise
    except RalphError as error:
        return without_verdict(f"The config, as it was when this turn began, can't be used: {error}")
    try:
        return judge_turn(
            repo, config, change, base=trees.marked.revision, head=trees.now.revision, always_report=always_report
        )
    except (RalphError, OSError) as error:
        return without_verdict(str(RalphError.of(error)))


def _block_once(store: ConversationStore, conversation: Conversation, cause: str) -> Answer:
    """For a tree that can't be compared with the mark. Letting go takes a new mark, which may mend that."""
    judgement = without_verdict(cause)
    summary = summary_for(judgement)
    if conversation.block:
        return _let_go(store, conversation.excused, summary)
    store.save(conversation._replace(block=next_block(conversation, judgement, "", summary)))
    return Answer(reason=reason_for(judgement.problems, judgement))


def _let_go(store: ConversationStore, excused: tuple[Failure, ...], message: str = "") -> Answer:
    store.save(Conversation(mark=store.mark_now(), excused=excused))
    return Answer(message=message)

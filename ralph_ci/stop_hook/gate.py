"""A stop after edits: in each worktree of the turn, the checks and the audit judge what differs from its mark."""

import copy
import tempfile
import time
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from functools import cached_property
from pathlib import Path

from ralph_ci.app.config_loading import NoConfig, read_config
from ralph_ci.core.config import Config
from ralph_ci.core.errors import Interrupted, RalphError
from ralph_ci.core.text import digest
from ralph_ci.core.trees import REPOSITORY, FileState, diff
from ralph_ci.git.commits import tree_from
from ralph_ci.git.disk import SIZE_CAP
from ralph_ci.git.repository import Repository
from ralph_ci.git.trees import Blobs, batched_blobs
from ralph_ci.stop_hook.adapters import HOOK_SECONDS, PERSONAL_SETTINGS, Answer
from ralph_ci.stop_hook.conversation import Conversation
from ralph_ci.stop_hook.decision import Judgement, blocking, elsewhere, left_open, next_block, together
from ralph_ci.stop_hook.places import open_worktrees
from ralph_ci.stop_hook.problems import without_verdict
from ralph_ci.stop_hook.shortcuts import Turn
from ralph_ci.stop_hook.stop_run import NOTHING_FOUND, judge_turn
from ralph_ci.stop_hook.wording import notices_for, reason_for, summary_for
from ralph_ci.system.signals import stop_if_interrupted
from ralph_ci.worktree.arrivals import with_arrivals
from ralph_ci.worktree.marks import Mark, MarkedFiles, MarkedTree, hidden_since, take_mark

_CHECK_SECONDS = HOOK_SECONDS["stop"] - 60


class _Worktree:
    def __init__(self, repo: Repository, copies: Path, mark: Mark, prompted: Mark | None, blobs: Blobs) -> None:
        self.repo = repo
        self._copies = copies
        self._blobs = blobs
        self._marked = self._tree(mark)
        self._prompted = self._tree(prompted) if prompted else None
        self._hidden = hidden_since(repo, copies, mark)
        # The marks' files are read raw again: one that was only committed since must not differ by git's line ends.
        self._watched = [*mark.files, *(prompted.files if prompted else ()), *self._hidden]
        self.now = self.look()

    def _tree(self, mark: Mark) -> MarkedTree:
        return MarkedTree(self.repo, mark, self._copies, self._blobs)

    def look(self) -> MarkedTree:
        return self._tree(take_mark(self.repo, self._copies, self._watched))

    def turn(self) -> Turn:
        head = self.now.mark.head
        began = with_arrivals(self._marked, head)
        prompted = with_arrivals(self._prompted, head) if self._prompted else None
        hidden = hidden_since(self.repo, self._copies, prompted.mark) if prompted else self._hidden
        # Claude Code itself has git ignore its personal settings and its worktrees.
        hidden = [path for path in hidden if path in self.now.mark.files and path not in PERSONAL_SETTINGS]
        edited = self._changed if began is self._marked else list(diff(began, self.now))
        return Turn(began, prompted, self.now, edited, frozenset(self._changed).difference(edited), hidden)

    @cached_property
    def _changed(self) -> list[str]:
        """Since the mark, by anyone."""
        return list(diff(self._marked, self.now))

    def config(self) -> Config:
        """As it was at the mark, whatever has been edited or pulled since."""
        return read_config(self.repo, MarkedFiles(self._marked, self._changed))


def judge_stop(
    repo: Repository, copies: Path, conversation: Conversation, *, may_fix: bool
) -> tuple[Answer, Conversation]:
    """The answer, and the conversation after it, which has a `block` unless the agent is let go."""
    with ExitStack() as readers:
        try:
            worktrees = []
            for name, each in open_worktrees(repo, conversation.marks).items():
                blobs = readers.enter_context(batched_blobs(each, SIZE_CAP + 1))
                mark, prompted = conversation.marks[name], conversation.prompted.get(name)
                worktrees.append(_Worktree(each, copies, mark, prompted, blobs))
            block = conversation.block
            if block and block.tree == _tree_ids(worktree.now for worktree in worktrees):
                return Answer(message=block.summary), conversation._replace(block=None, excused=block.failures)
            turns = [worktree.turn() for worktree in worktrees]
            were_edited = [turn.has_edits() for turn in turns]
        except Interrupted:
            raise
        except RalphError as error:  # as where the mark's commit was rewritten and pruned
            return _block_once(conversation, str(error))

        deadline = time.monotonic() + _CHECK_SECONDS
        judgements = []
        for worktree, turn, was_edited in zip(worktrees, turns, were_edited, strict=True):
            # After a block the run takes place even so, or the last report would still be the red one.
            if was_edited or block:
                found = _judge(turn, [worktree, worktrees[0]], deadline, may_fix=may_fix, always_report=bool(block))
                judgements.append(found if worktree.repo is repo else elsewhere(found, str(worktree.repo.root)))
                stop_if_interrupted()
        judgement = together(judgements)

        summary = summary_for(judgement)
        problems = blocking(conversation, judgement)
        if not problems:
            excused = left_open(conversation, judgement)
            return Answer(message=summary), conversation._replace(block=None, excused=excused)
        # `fix` commands and checks may have changed files since.
        trees = _tree_ids(worktree.look() for worktree in worktrees)
    answer = Answer(reason=reason_for(problems, judgement), message=notices_for(judgement))
    return answer, conversation._replace(block=next_block(conversation, judgement, trees, summary))


def _judge(
    turn: Turn, configured: list[_Worktree], deadline: float, *, may_fix: bool, always_report: bool
) -> Judgement:
    """By the config of the first of `configured` that had one: a new worktree lacks one that isn't committed."""
    config = None
    try:
        for worktree in configured:
            with suppress(NoConfig):
                config = config or worktree.config()
    except RalphError as error:
        return without_verdict(f"The config, as it was when this turn began, can't be used: {error}")
    if config is None:
        return NOTHING_FOUND
    try:
        return judge_turn(turn, config, deadline=deadline, may_fix=may_fix, always_report=always_report)
    except (RalphError, OSError) as error:
        return without_verdict(str(RalphError.of(error)))


def _block_once(conversation: Conversation, cause: str) -> tuple[Answer, Conversation]:
    """For a tree that can't be compared with the mark. Letting go takes a new mark, which may mend that."""
    judgement = without_verdict(cause)
    summary = summary_for(judgement)
    if conversation.block:
        return Answer(message=summary), conversation._replace(block=None)
    answer = Answer(reason=reason_for(judgement.problems, judgement))
    return answer, conversation._replace(block=next_block(conversation, judgement, "", summary))


def _tree_ids(trees: Iterable[MarkedTree]) -> str:
    """They stay the same when files are only committed. git works them out in a throw-away folder of objects."""
    ids = []
    for tree in trees:
        with tempfile.TemporaryDirectory(prefix="ralph-ci-") as objects:
            Path(objects, "info").mkdir()
            Path(objects, "info/alternates").write_bytes(bytes(tree.repo.common_dir / "objects") + b"\n")
            apart = copy.copy(tree.repo)
            apart.env = {**apart.env, "GIT_OBJECT_DIRECTORY": objects}
            id_length = len(apart.empty_tree)
            states = {path: state and _storable(state, id_length) for path, state in tree.mark.files.items()}
            ids.append(tree_from(apart, tree.mark.head, states, missing_ok=True))
    return " ".join(ids)


def _storable(state: FileState, id_length: int) -> FileState:
    """What has no copy stands as a submodule, whose id git never looks up."""
    if not state.opaque or (state.mode == REPOSITORY and len(state.id) == id_length):
        return state
    return FileState(REPOSITORY, digest(state.id)[:id_length])

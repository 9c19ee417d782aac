"""A run's part in its `--branch`: earlier fixes made again for free, tonight's pushed, and reverts respected."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from functools import cached_property

from ralph_ci.app.delivery.fixes import as_fixes, push
from ralph_ci.core.changes import Delivery
from ralph_ci.core.errors import Interrupted, RalphError
from ralph_ci.core.progress import Notices
from ralph_ci.core.results import SubagentResult
from ralph_ci.core.text import some_paths
from ralph_ci.core.trees import FileChange
from ralph_ci.engine.branch_trial import BranchTrial
from ralph_ci.engine.schedule import Schedule
from ralph_ci.engine.session import Session
from ralph_ci.engine.tally import verdict_of
from ralph_ci.engine.waiting_fixes import fixes_to_remember, replay_fixes, whole_fixes
from ralph_ci.git import commits
from ralph_ci.git.fix_commits import Part
from ralph_ci.git.history import is_branch_name, tree_of
from ralph_ci.git.remote import RemoteError
from ralph_ci.hosts.fix_branch import BranchUpdate, Offer, ends_with_our_commit, update_fix_branch, with_commits
from ralph_ci.hosts.pushing import Fixes
from ralph_ci.memory.fixes import FixMemory


class FixBranch:
    def __init__(self, session: Session, schedule: Schedule, name: str) -> None:
        self._session = session
        self._schedule = schedule
        self._context = session.context
        self._repo = session.context.repo
        self._name = name
        self._memory = FixMemory(self._context.open_store(), name)
        self._earlier = [remembered.fix for remembered in self._memory.fixes]
        self._lapsed: set[str] = set()
        """The files of remembered fixes that the gate refuses, or that no check needs any more."""

    def obstacle(self) -> str | None:
        """Why no fix could be pushed, for a run that would pay for some. A remote that is down may yet come back."""
        if not any(self._session.health.is_wanted(job.subagent) for job in self._schedule.jobs):
            return None
        if not is_branch_name(self._repo, self._name):
            return self._invalid_name()
        with suppress(RemoteError):
            return self._context.host.remote(self._repo).obstacle(f"refs/heads/{self._name}")
        return None

    def _invalid_name(self) -> str:
        return f"`{self._name}` is no valid branch name. Give --branch another."

    def replay(self) -> None:
        if self._context.use_cache:
            schedule = self._schedule
            self._lapsed = replay_fixes(self._session, schedule.edit_gate, schedule.jobs, self._memory.wholes)

    def remember(self, ready: Collection[str]) -> None:
        """Comes before the push, so that a refused one is not paid for again."""
        context = self._context
        if context.use_cache and not context.invocation.is_request and not self._session.tree.fault:
            self._memory.keep(fixes_to_remember(self._session, self._schedule.jobs, ready))

    def deliver(self, changes: Sequence[FileChange], authors: Sequence[SubagentResult], notices: Notices) -> Delivery:
        """Where that is impossible or refused, the answer says why, and nothing has been changed."""
        try:
            return self._deliver(changes, authors, notices)
        except Interrupted:
            raise
        except RalphError as error:
            return Delivery(False, f"The fixes were not pushed. {error}")

    def tidy(self, notices: Notices) -> Delivery:
        """For a run with nothing to push: rids the branch of merged and lapsed fixes. A fault changes no verdict."""
        context = self._context
        head = self._repo.head
        nightly = context.invocation.trigger == "nightly"
        judged_all = nightly or context.change.kind == "all"
        if not judged_all or context.invocation.is_request or context.invocation.in_hook or head is None:
            return Delivery(False, "")
        try:
            is_ours = is_branch_name(self._repo, self._name) and not self._is_own_branch()
            # A run by hand may be on any commit, which must not reach somebody's branch without a fix to bring.
            if is_ours and (nightly or ends_with_our_commit(context.host.remote(self._repo), self._name)):
                no_fixes = Fixes(head, tree_of(self._repo, head), (), context.run_id)
                return Delivery(False, "", waiting=self._update(no_fixes, notices).waiting)
        except Interrupted:
            raise
        except RalphError as error:
            notices.add(f"`{self._name}` was not brought up to this commit. {error}")
        return Delivery(False, "")

    def _deliver(self, changes: Sequence[FileChange], authors: Sequence[SubagentResult], notices: Notices) -> Delivery:
        repo, host, name = self._repo, self._context.host, self._name
        fixes = as_fixes(repo, host, changes, self._context.run_id)._replace(authors=authors)
        if not is_branch_name(repo, name):
            raise RalphError(self._invalid_name())
        if edited := commits.not_as_committed(repo, fixes.base, changes):
            raise RalphError(f"They rest on uncommitted changes to {some_paths(edited)}. Commit those first.")
        if self._is_own_branch():
            if objection := self._trial.objection(fixes.tree):
                raise RalphError(f"{objection} Mend that first.")
            return Delivery(True, push(repo, host, fixes))
        update = self._update(fixes, notices)
        if update.commit:
            message = f"The fixes were pushed to `{name}` as {update.commit[:12]}."
        elif {*update.reverted, *update.held_back} >= set(fixes.paths):
            message = f"No fix was pushed to `{name}`."
        else:
            message = f"`{name}` has the fixes already."
        return Delivery(True, message, waiting=update.waiting, held_back=tuple(update.held_back))

    def _update(self, fixes: Fixes, notices: Notices) -> BranchUpdate:
        jobs = self._schedule.jobs
        author = {path: job.name for job in jobs for path in job.edited}
        ready = set(fixes.paths)
        parts: dict[str, Part] = {}
        halves: list[str] = []
        for number, whole in enumerate(whole_fixes(self._session, jobs), 1):
            parts.update(dict.fromkeys(whole, Part(author.get(whole[0], ""), number)))
            if not ready.issuperset(whole):
                halves += ready.intersection(whole)
        offer = Offer(fixes, parts, sorted(halves), self._earlier, self._has_lapsed, self._objection)
        shard = self._context.shard
        attempts = shard.total if shard else 1  # each of the others may move the branch once
        update = update_fix_branch(self._context.host.remote(self._repo), self._name, offer, attempts)
        if update.reverted:
            places = with_commits(update.reverted)
            notices.add(f"A person reverted the fix to {places}, or amended it, so it is only in fixes.patch.")
        if update.held_back:
            paths = some_paths(list(update.held_back))
            notices.add(f"The fix to {paths} is not pushed, since a check fails without its loop's other edits.")
        if update.dropped:
            notices.add(f"The fix to {some_paths(update.dropped)} no longer counts, and was dropped from the branch.")
        return update

    def _has_lapsed(self, subagent: str, paths: Collection[str]) -> bool:
        """Also where checks alone call for a subagent's fixes, and it has ended green on these files without one."""
        if not self._session.tree.fixes.keys().isdisjoint(paths):
            return False
        if not self._lapsed.isdisjoint(paths):
            return True
        if subagent not in self._passed_by_checks:
            return False
        files = self._passed_by_checks[subagent]
        return files is None or not files.isdisjoint(paths)

    @cached_property
    def _passed_by_checks(self) -> dict[str, frozenset[str] | None]:
        """Those subagents, each with its files; None for the whole tree."""
        passed = {}
        for job in self._schedule.jobs:
            subagent = job.subagent
            is_led_by_checks = subagent.task is None or subagent.call == "on_failure"
            if is_led_by_checks and verdict_of(job).status in ("passed", "fixed"):
                sees_all = not subagent.per_file and self._context.change.kind == "all"
                passed[job.name] = None if sees_all else frozenset(job.files)
        return passed

    def _objection(self, tree: str) -> str | None:
        return self._trial.objection(tree)

    @cached_property
    def _trial(self) -> BranchTrial:
        assert self._repo.head
        return BranchTrial(self._session, self._schedule.jobs, self._repo.head)

    def _is_own_branch(self) -> bool:
        with suppress(RalphError):
            return self._name == self._context.host.destination(self._repo).branch
        return False

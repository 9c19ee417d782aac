"""`goal start` and `goal resume`: one call's work on a goal."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from ralph_ci.app.config_loading import TABLES, open_repository
from ralph_ci.app.config_trust import trusted_config
from ralph_ci.app.lifecycle import FinishedRun, Work, carry_out, new_result, report_folder
from ralph_ci.app.options import is_allowed, updating_tests, without_own_folders
from ralph_ci.core import errors
from ralph_ci.core.changes import ChangeSet
from ralph_ci.core.config import BASELINE_NAME, CONFIG_NAMES, Config
from ralph_ci.core.errors import Interrupted, RalphError, UsageError
from ralph_ci.core.patterns import Patterns
from ralph_ci.core.progress import Notices, Progress
from ralph_ci.core.results import Repair, RunResult, SubagentResult
from ralph_ci.core.text import some_paths
from ralph_ci.core.verdict import Verdict
from ralph_ci.engine.call.budgets import Budgets
from ralph_ci.engine.context import RunContext
from ralph_ci.engine.proposals import propose
from ralph_ci.engine.session import open_session
from ralph_ci.engine.tally import tally
from ralph_ci.goals import starting
from ralph_ci.goals.bookmark import mark_run, read_bookmark
from ralph_ci.goals.meter import Meter
from ralph_ci.goals.model import Cleared, Goal, Resumed, Spent
from ralph_ci.goals.policy import goal_config, worker_for
from ralph_ci.goals.pursuit import Pursuit
from ralph_ci.goals.sharing import SharedJournal
from ralph_ci.goals.starting import GoalRequest
from ralph_ci.goals.store import GoalStore
from ralph_ci.goals.verdict import GoalVerdict, criterion_results, no_verdict, run_outcome, verdict_by_state
from ralph_ci.guards.policy import all_subagents, documents_of
from ralph_ci.hosts import detect_host
from ralph_ci.hosts.base import Host
from ralph_ci.memory.history import forget_concerns
from ralph_ci.memory.store import Store
from ralph_ci.system.environment import MAX_DEPTH, outer_depth
from ralph_ci.system.signals import deferred_signals, signals_set_aside
from ralph_ci.worktree import killed_runs, undo_records
from ralph_ci.worktree.leftovers import was_allowed
from ralph_ci.worktree.lock import work_tree_lock
from ralph_ci.worktree.run_folders import new_run_id
from ralph_ci.worktree.undo_format import RECORD


class GoalOptions(NamedTuple):
    """Those that hold for one call, and not for the goal's life."""

    max_rounds: int
    time_limit: float | None = None
    agent: str | None = None
    allow_test_changes: bool = False
    update_tests: bool = False
    context: str = ""
    """For this call's prompts."""
    answer: str = ""
    """The `--context` of `resume`, which stays with the goal."""
    config_path: Path | None = None
    out: Path | None = None
    state_dir: Path | None = None
    verbosity: int = 0


def open_goal_store(state_dir: Path | None, branch: str | None, warn: Callable[[str], None]) -> GoalStore:
    repo = open_repository()
    return GoalStore(repo, state_dir, branch, lambda: detect_host().remote(repo), warn)


def resume_or_clear(store: GoalStore, event: Resumed | Cleared) -> Goal:
    """Either one deals with the goal's blocker, which `ralph-ci history` then stops showing."""
    goal = store.steer(lambda _goal: event)
    forget_concerns(Store(store.state), "goal")
    return goal


def work_on_goal(store: GoalStore, wanted: GoalRequest | None, options: GoalOptions) -> FinishedRun:
    """Starts the `wanted` goal or carries on with it; without one, resumes the latest."""
    store.refuse_from_inside_a_loop()
    if outer_depth() >= MAX_DEPTH:
        raise UsageError(f"Loops nest at most {MAX_DEPTH} deep. Look for a command that starts a goal.")
    repo = store.repo
    host = detect_host()
    config, notices = _config_after_taking_back(store, host, options)
    if config.target_fault:  # a goal has no audit, in which a person could allow that
        raise UsageError(f"The target branch's config is invalid: {config.target_fault} Mend it there first.")
    if config.goal_worker.agent is None:
        step = f"Add `agent: NAME` to {config.path}, or give --agent: {', '.join(TABLES.presets)}."
        for left in undo_records.leftovers_in(repo, store.state):
            if config.path in left.unjudged:
                step = f"Run {left.run_id} left an edit to {config.path}: `ralph-ci undo {left.run_id}` takes it back."
        raise UsageError(f"A goal needs an agent. {step}")
    if options.update_tests:
        config = config._replace(goal_worker=updating_tests(config.goal_worker))
    run_id = new_run_id()
    context = RunContext(
        repo=repo,
        host=host,
        invocation=host.invocation,
        config=goal_config(without_own_folders(repo, config, options.out, options.state_dir)),
        change=ChangeSet(files=(), kind="work tree", base=repo.head, head=repo.head, notices=tuple(notices)),
        run_id=run_id,
        folder=report_folder(repo, run_id, options.out),
        state=store.state,
        extra_context=options.context,
        use_cache=False,
        allows_test_changes=is_allowed(options.allow_test_changes),
    )
    return carry_out(context, GoalRun(store, wanted, options), verbosity=options.verbosity)


def _config_after_taking_back(store: GoalStore, host: Host, options: GoalOptions) -> tuple[Config, Sequence[str]]:
    """A call that was cut short may have edited the very files by which its edits are about to be judged."""
    repo = store.repo
    load = partial(trusted_config, repo, host, options.config_path, agent=options.agent)
    run_id = read_bookmark(store.journal).open_run
    record = store.state.undo_record(run_id)
    if not run_id or is_allowed(options.allow_test_changes) or was_allowed(record):
        return load()

    def take_back(paths: Iterable[Path]) -> list[str]:
        names = {name for path in paths for end in (path, path.resolve()) if (name := repo.relative(end))}
        undone = undo_records.undo(repo, store.state, run_id, names) if (record / RECORD).exists() else None
        if undone is None or not undone.restored:
            return []
        return [f"Took back edits to {some_paths(undone.restored)}. They are saved in {undone.rescue}"]

    with work_tree_lock(repo), deferred_signals():
        notices = killed_runs.recover(repo, store.state)
        usual = [repo.root / name for name in (*CONFIG_NAMES, BASELINE_NAME)]
        notices += take_back([*usual, *filter(None, [options.config_path])])
        config, _ = load()
        write = config.goal_worker.write or Patterns()
        documents = documents_of(all_subagents(config))
        notices += take_back(repo.root / path for path in documents if not write.names_exactly(path))
    config, about_the_config = load()
    return config, [*notices, *about_the_config]


class GoalRun(Work):
    def __init__(self, store: GoalStore, wanted: GoalRequest | None, options: GoalOptions) -> None:
        self._store = store
        self._journal = store.journal
        self._wanted = wanted
        self._options = options
        self._goal: Goal | None = None
        self._shared: SharedJournal | None = None
        """Only for an active goal with a branch."""
        self._pursuit: Pursuit | None = None
        self._verdict: GoalVerdict | None = None

    def admit(self, locks: ExitStack, notices: Notices) -> None:
        locks.enter_context(self._journal.sole_runner())
        self._journal.warn = notices.add
        shared = self._shared_journal()
        with self._journal.locked():
            if self._wanted:
                goal = starting.start(self._store, shared, self._wanted)
            else:
                goal = starting.resume(self._store, shared, self._options.answer)
            if shared and goal.branch and goal.status == "active":
                self._shared = shared
                # A record is pushed at once, so that a refusal comes before any call is paid for.
                goal = self._store.existing(shared.share(Spent()).goal)
        self._goal = goal

    def _shared_journal(self) -> SharedJournal | None:
        """That of `--branch`, or else of the unfinished goal's own branch."""
        branch = self._store.branch
        latest = self._journal.latest()
        if branch is None and latest and not latest.finished:
            branch = latest.branch
        if branch is None:
            return None
        return self._store.shared(branch)

    def perform(self, context: RunContext, notices: Notices, progress: Progress) -> None:
        assert self._goal is not None
        self._verdict = verdict_by_state(self._goal)
        if self._verdict:
            return
        try:
            self._verdict = self._pursue(self._goal, context, notices, progress)
        except (RalphError, OSError) as error:  # a refusal by the journal too: by now it is no wrong usage
            self._verdict = _verdict_after(error)

    def _pursue(self, goal: Goal, context: RunContext, notices: Notices, progress: Progress) -> GoalVerdict:
        uncommitted = self._bring_in_branch(context, notices)
        context = context._replace(takes_over=read_bookmark(self._journal).open_run)
        worker = worker_for(goal, context.config, self._options.max_rounds)
        meter = Meter(self._journal, goal.budget)
        # A run's `max_calls` and `tokens` would end a goal by other rules than its own.
        budgets = Budgets(
            max_cost=context.config.max_cost, time_limit=self._options.time_limit, accounts={worker.name: meter}
        )

        # What fails on the base is often what the goal is to mend.
        context = context._replace(config=context.config._replace(inherit_failures=False))
        with budgets.shared(), open_session(context, [worker], budgets, notices, progress) as session:
            mark_run(self._journal, context.run_id)
            self._pursuit = Pursuit(session, goal, worker, meter, self._journal, self._shared)
            verdict = self._pursuit.run()
            if verdict.exit_code != errors.GREEN:
                propose(session, [self._pursuit.job])
            # After an error, the last edits may not have reached the branch: the next call takes them over.
            if verdict.exit_code != errors.NO_VERDICT or session.tree.fault:
                mark_run(self._journal, "")
            if kept_back := [path for path in uncommitted if path not in session.tree.fixes]:
                notices.add(f"The checks saw your uncommitted changes, which the branch lacks: {some_paths(kept_back)}")
        return verdict

    def _bring_in_branch(self, context: RunContext, notices: Notices) -> list[str]:
        """Makes the work tree hold the branch's work. Gives the user's own uncommitted files."""
        if self._shared is None:
            if context.invocation.in_ci:
                notices.add("Without --branch, the work and the tokens spent are lost with this runner.")
            return []
        rescue = context.state.rescue(context.run_id, "before-branch")
        written, uncommitted = self._shared.work.bring_in(rescue)
        if written:
            brought = f"Brought in {some_paths(written)} from `{self._shared.branch}`"
            notices.add(f"{brought}. What that replaced is saved in {rescue}")
        return [path for path in uncommitted if not context.config.ignore.matches(path)]

    def deliver(self, context: RunContext, notices: Notices, stopped: RalphError | None) -> None:
        """Pushes what was spent, also after a signal or an error."""
        if self._shared and self._verdict:
            self._verdict = _share_at_the_end(self._shared, self._verdict, notices)
        with suppress(RalphError, OSError):
            self._goal = self._journal.latest()

    def result(self, context: RunContext, stopped: RalphError | None) -> RunResult:
        verdict = _verdict_after(stopped) if stopped else self._verdict
        assert verdict is not None
        criteria = criterion_results(self._goal) if self._goal else ()
        outcome = run_outcome(verdict, criteria)
        result = new_result(outcome, context.invocation, context.change)._replace(
            reason=verdict.reason,
            criteria=criteria,
            config_digest=context.config.digest,
        )
        if self._goal:
            result = result._replace(goal_tokens=self._goal.budget.used, goal_budget=self._goal.budget.limit)
        if self._pursuit is None:
            return result
        fixed_files = tuple(sorted(self._pursuit.session.tree.reported_edits))
        result = result._replace(
            fixed_files=fixed_files,
            subagents=(_entry_of(self._pursuit, verdict, outcome.open_failures),),
        )
        shared = self._shared
        if fixed_files and shared and verdict.exit_code != errors.NO_VERDICT and not shared.work.unpushed:
            return result._replace(delivery=f"The work is on the branch `{shared.branch}`.")
        return result


def _share_at_the_end(shared: SharedJournal, verdict: GoalVerdict, notices: Notices) -> GoalVerdict:
    """Gives the verdict that stands afterwards: none, where the remote lacks what an unfinished goal has spent."""
    try:
        with signals_set_aside():
            shared.share()
    except (RalphError, OSError) as error:
        if str(error) != verdict.reason:
            notices.add(f"The goal's latest state is not on the remote. {error}")
        if verdict.exit_code in (errors.RED, errors.GOAL_UNFINISHED):
            return no_verdict(verdict.reason)
    return verdict


def _entry_of(pursuit: Pursuit, verdict: GoalVerdict, unmet_criteria: int) -> SubagentResult:
    entry = tally(pursuit.job, pursuit.session, Verdict(verdict.status))
    tree = pursuit.session.tree
    earlier = tuple(sorted(tree.reported_edits.keys() - tree.fixes.keys()))
    return entry._replace(
        fixed_files=tuple(sorted([*earlier, *entry.fixed_files])),
        repairs=(Repair(earlier), *entry.repairs) if earlier else entry.repairs,
        findings=(*entry.findings, *pursuit.last_gate.verification.findings),
        open_failures=unmet_criteria,
        changed_files=0,
        tokens=pursuit.meter.tokens,
        seconds=sum(played.seconds for played in entry.rounds),
    )


def _verdict_after(error: RalphError | OSError) -> GoalVerdict:
    if isinstance(error, Interrupted):
        return GoalVerdict(error.exit_code, "interrupted", "The goal stays as it is; `ralph-ci goal resume` goes on.")
    return no_verdict(str(RalphError.of(error)))

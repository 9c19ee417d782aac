"""The round's steps, each called alone."""

from contextlib import closing
from pathlib import Path

import pytest

from ralph_ci import guards
from ralph_ci.core.agent import AgentFailure, AgentReply
from ralph_ci.core.changes import ChangeSet, Invocation
from ralph_ci.core.check import CheckOutcome
from ralph_ci.core.config import AgentSpec, CheckSpec, Config, Subagent
from ralph_ci.core.findings import Finding
from ralph_ci.core.markers import Claim, read_claim
from ralph_ci.core.patterns import Patterns
from ralph_ci.core.progress import Notices
from ralph_ci.core.trees import FileChange
from ralph_ci.engine.call.agent_health import AgentHealth
from ralph_ci.engine.call.budgets import Bill, Budgets
from ralph_ci.engine.call.calls import AgentCall, AgentCaller, CallResult, read_reply
from ralph_ci.engine.call.spending import CallSpending
from ralph_ci.engine.context import RunContext
from ralph_ci.engine.fix_commands import FixResult, run_fix_commands
from ralph_ci.engine.policy import contradictions_of
from ralph_ci.engine.review.edit_review import EditReviewer, Review, share_out, with_obstacles
from ralph_ci.engine.round_record import RoundRecord, score
from ralph_ci.engine.site import LoopScope, RoundSite, open_site
from ralph_ci.engine.verify.check_runner import CheckRunner
from ralph_ci.engine.verify.tamper_watch import TamperWatch
from ralph_ci.engine.verify.verification import CheckId, CheckKey, CheckResult, Verification
from ralph_ci.engine.work_tree import WorkTree, combined_edits
from ralph_ci.git.repository import Repository
from ralph_ci.memory.baseline import Baseline
from ralph_ci.reports.progress import open_progress
from ralph_ci.worktree.state_dir import StateDir
from ralph_ci.worktree.tracker import Tracker, Watch

AGENT = Subagent("work", task="Work.", agent=AgentSpec(command="agent"))
NOWHERE = RoundSite(repo=None, runner=None, scope=LoopScope(AGENT), number=1, serial=1, folder=Path())
EDIT = FileChange.of("a", b"old", b"new")
ANSWERED = CallResult(called=True, claim=Claim(changed_file_list=()))


def checks_with(failures):
    outcome = CheckOutcome(tuple(Finding(f"failure {number}") for number in range(failures)))
    return Verification((CheckResult(CheckKey(CheckId("work", "check", "check"), (), ""), outcome),))


class Bench:
    """A real repository with `a.txt` and `test_a.py`, and the parts that the steps take."""

    def __init__(self, project, progress):
        project.commit({"a.txt": "old\n", "test_a.py": "def test_a():\n    assert 1\n"})
        self.repo = Repository(project.root)
        self.progress = progress
        self.notices = Notices(progress)
        self.tree = WorkTree(Tracker(self.repo, Watch(), project.outside))
        self.context = RunContext(
            repo=self.repo,
            config=Config(".ralph-ci.yml"),
            change=ChangeSet(("a.txt",), "work tree"),
            invocation=Invocation("manual"),
            run_id="run",
            folder=project.outside / "logs",
            state=StateDir(project.outside / "state"),
        )
        self.checks = CheckRunner(self.tree, Baseline(None), progress)

    def site(self, **keys):
        return open_site(self.context, LoopScope.whole(Subagent("work", **keys), ["a.txt"]))


@pytest.fixture
def bench(project):
    with closing(open_progress(verbosity=-1, live=False)) as progress:
        yield Bench(project, progress)


def test_fix_commands_stop_at_one_that_cannot_start(project, bench):
    result = run_fix_commands(bench.site(fix=("echo new > {files}", "no-such-program", "rm a.txt")), bench.progress)
    assert "no-such-program" in result.fatal
    assert project.read("a.txt") == "new\n"


def test_a_fix_command_whose_files_are_gone_does_not_run(project, bench):
    project.shell("rm a.txt")
    assert run_fix_commands(bench.site(fix=("false {files}",)), bench.progress) == FixResult(ran=False)


def test_a_check_runs_again_only_after_a_fix(project, bench):
    checks = [CheckSpec("new", "grep -q new a.txt")]
    first = bench.checks.run_checks(bench.site(), checks, "before")
    second = bench.checks.run_checks(bench.site(), checks, "before")
    project.write({"a.txt": "new\n"})
    bench.tree.accept_all()
    third = bench.checks.run_checks(bench.site(), checks, "after")
    seen = [(checked.results[0].reused, checked.open_failures) for checked in (first, second, third)]
    assert seen == [(False, 1), (True, 1), (False, 0)]


def test_another_command_under_the_same_name_is_another_check(bench):
    bench.checks.run_checks(bench.site(), [CheckSpec("it", "true")], "before")
    assert bench.checks.run_checks(bench.site(), [CheckSpec("it", "false")], "before").open_failures == 1


@pytest.mark.parametrize("agent_edited", [False, True], ids=["before any edit", "after an agent's edit"])
def test_a_check_that_rewrites_a_test_spoils_the_tree_only_after_an_agents_edit(bench, agent_edited):
    watch = TamperWatch(bench.context, bench.tree, bench.notices)
    if agent_edited:
        watch.note_agent_edits(["a.txt"])
    site = bench.site()
    watch.note_checks(site.scope, bench.checks.run_checks(site, [CheckSpec("it", "echo > test_a.py")], "after"))
    tampering = watch.look()
    assert [warning.path for warning in tampering.warnings] == ["test_a.py"]
    assert (tampering.fault is not None) == agent_edited
    assert watch.look() is None


def test_a_review_keeps_what_the_guards_allow_and_takes_back_the_rest(project, bench):
    project.write({"a.txt": "new\n", "stray.md": "x\n"})
    reviewer = EditReviewer(bench.context, bench.tree, bench.notices)
    [review] = reviewer.review([bench.site(write=Patterns(["*.txt"]))], guards.inspect)
    assert list(review.accepted) == ["a.txt"]
    assert [(violation.path, violation.rule) for violation in review.violations] == [("stray.md", "scope")]
    assert not (project.root / "stray.md").exists()


def test_a_call_is_made_read_and_booked(bench):
    command = "printf 'RALPH_LOOP_%s\\n' OPEN_FAILURES=2 CHANGED_FILES=0 TOKENS=75"
    site = bench.site(task="Work.", agent=AgentSpec(command=command))
    budgets = Budgets(tokens=100)
    caller = AgentCaller(budgets, AgentHealth(jobs=1), bench.progress)
    [result] = caller.call_agents([AgentCall(site, "The prompt.")], read_claim)
    assert result.claim.open_failures == 2
    assert budgets.usage_of(site.subagent).tokens == 75
    assert [warning.message for warning in budgets.warnings_for(site.subagent)] == [
        "The run has used 75 of its 100 tokens."
    ]


def test_an_edit_outside_every_scope_counts_against_each():
    scopes = [LoopScope(AGENT, batch=frozenset([name])) for name in ("a", "b")]
    shares = share_out(scopes, dict.fromkeys(["a", "b", "stray"], EDIT))
    assert [list(share) for share in shares] == [["a", "stray"], ["b", "stray"]]


def test_what_is_in_the_way_of_a_rejected_file_goes_back_with_it():
    edits = dict.fromkeys(["a", "a/inner", "link", "link/file", "other"], EDIT)
    assert list(with_obstacles({"a", "link/file"}, edits)) == ["a", "a/inner", "link", "link/file"]


def test_an_edit_and_its_reverse_add_up_to_none():
    assert combined_edits({"a": EDIT, "b": EDIT}, {"a": FileChange.of("a", b"new", b"old")}) == {"b": EDIT}


@pytest.mark.parametrize(
    ("steps", "counts"),
    [
        pytest.param({"call": ANSWERED, "verification": checks_with(2)}, (2, 0), id="checks outweigh the claim"),
        pytest.param({"call": CallResult(called=True, claim=Claim(3, 1))}, (3, 1), id="the claim can turn it red"),
        pytest.param({"call": ANSWERED, "call_review": Review({"a": EDIT})}, (0, 1), id="edits are measured"),
        pytest.param({"call_review": Review(violations=(Finding("no"),))}, (1, 0), id="a violation counts"),
        pytest.param({"call": CallResult(unanswered=True)}, (1, 0), id="a denied call is open"),
        pytest.param({"call": ANSWERED, "tree_fault": "HEAD moved"}, (1, 0), id="so is a spoilt tree"),
    ],
)
def test_the_counts_of_a_round(steps, counts):
    played = score(RoundRecord(NOWHERE, **steps))
    assert (played.open_failures, played.changed_files) == counts
    assert not played.green


def test_a_round_in_which_nothing_ran_is_not_green():
    assert not score(RoundRecord(NOWHERE)).green
    assert score(RoundRecord(NOWHERE, call=ANSWERED)).green


def test_a_claim_is_held_against_the_evidence():
    record = RoundRecord(NOWHERE, call=ANSWERED, verification=checks_with(1), call_review=Review({"a": EDIT}))
    assert contradictions_of(record) == [
        "The agent claimed 0 open failures, but the checks found 1.",
        "The agent claimed 0 changed files, but it changed 1: a.",
    ]


@pytest.mark.parametrize(
    ("kind", "field", "billed"),
    [
        ("failed", "void", True),
        ("over_budget", "unanswered", True),
        ("request_too_large", "fatal", False),
        ("key_refused", "agent_down", False),
    ],
    ids=str,
)
def test_what_a_failed_call_means(kind, field, billed):
    reply = AgentReply(failure=AgentFailure(kind, "Why."))
    result = read_reply(reply, Claim(open_failures=5), out_of_time=False)
    assert getattr(result, field)
    assert result.claim == Claim()
    spending = CallSpending(Budgets(), AGENT, "A prompt.")
    spending.add(reply)
    assert (spending.book().tokens > 0) == billed


def test_only_a_lasting_failure_takes_the_agent_from_other_subagents():
    health = AgentHealth(jobs=4)
    other = AGENT._replace(name="other")
    health.note_failure(AGENT, AgentFailure("request_too_large", "Too many files."))
    assert health.known_failure(other) is None
    health.note_failure(AGENT, AgentFailure("key_refused", "No key."))
    assert health.known_failure(other).message == "No key."


def test_a_call_that_never_started_is_given_back():
    budgets = Budgets(max_calls=1)
    budgets.reserve_call(AGENT)
    assert budgets.refusal(AGENT) == "`max_calls` (1) is reached."
    budgets.book(AGENT, Bill(started=False))
    assert budgets.refusal(AGENT) is None


def test_a_subagents_wrap_up_is_not_the_runs():
    budgets = Budgets(tokens=100)
    small = AGENT._replace(name="small", tokens=10)
    budgets.book(small, Bill(tokens=10))
    budgets.book(small, Bill(tokens=90, had_wrap_up_order=True))
    assert budgets.refusal(small) == "The `tokens` budget is spent (100 of 10)."
    assert budgets.refusal(AGENT) is None
    assert budgets.orders_wrap_up(AGENT)

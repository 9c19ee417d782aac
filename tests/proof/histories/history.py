"""What all histories share: playing one command, and the properties that hold for any."""

import shutil
import time
from collections import Counter
from typing import NamedTuple

from tests.project import Outcome
from tests.proof import hostile
from tests.proof.histories import agents, judge, shop
from tests.proof.mishaps import survivors
from tests.proof.person import TICK

_CONFIG = ".ralph-ci.yml"
_UNFINISHED = ("exhausted", "budget_limited", "error", "interrupted")
_GIT_STATE = "git for-each-ref refs/heads refs/stash; git ls-files --stage"


class Step(NamedTuple):
    """One command that has been played."""

    arguments: tuple
    plan: agents.Plan
    outcome: Outcome
    before: dict
    after: dict
    played: str
    """The moves that were really made."""

    @property
    def is_green(self):
        return self.outcome.code == 0

    @property
    def entries(self):
        has_report = (self.outcome.folder / "run.json").exists()
        return {entry["name"]: entry for entry in self.outcome.report["subagents"]} if has_report else {}

    @property
    def is_finished_and_red(self):
        """An agent that says it is blocked leaves its work unfinished too."""
        statuses = {entry["status"] for entry in self.entries.values()}
        return self.outcome.code == 1 and statuses.isdisjoint(_UNFINISHED) and "RALPH_LOOP_BLOCKED" not in self.played


class History:
    def __init__(self, project, chance, *, with_challenges):
        self.project = project
        self.chance = chance
        self.broken = []
        self.counts = Counter()
        """How commands ended, and how often each property had something to judge."""
        self.story = []
        self.config = shop.random_config(chance, with_challenges=with_challenges)
        self.accepted = set()
        self.baseline = Counter()
        self._marks = 0
        (project.outside / "tick").write_text(TICK)
        with_baseline = chance.random() < 0.3
        project.configure(self.config, agents.SCRIPT, shop.FILES | (shop.OLD_FAULTS if with_baseline else {}))
        if with_baseline:
            project.shell("ralph-ci baseline; git add -A; git commit -qm baseline")
            self.baseline = judge.failures(judge.on_disk(project))
        self._first_config = judge.on_disk(project)[_CONFIG]
        self.sanctions = judge.Sanctions(judge.on_disk(project))

    def expect(self, is_kept, promise):
        if not is_kept:
            self.broken.append(promise)
            self.story.append(f"BROKEN: {promise}")

    def mark(self):
        self._marks += 1
        return f"mark-{self._marks}"

    def person(self, act, script):
        """Gives whether the script worked: a merge may conflict, and there may be nothing to commit."""
        has_worked = self.project.execute("bash", "-ec", script).code == 0
        self.story.append(f"A person {act}{'' if has_worked else ', in vain'}.")
        self.counts[f"a person {act}"] += has_worked
        return has_worked

    def change_something(self, *acts):
        act = self.chance.choice(acts or list(shop.CHANGES))
        self.project.execute("bash", "-c", shop.CHANGES[act].format(mark=self.mark()))
        self.story.append(f"A person {act}.")

    def accept(self, step):
        """The reviewer's findings of `step`, as far as `accept` takes them."""
        script = f"ralph-ci accept docs/b.md --reason Agreed --run {step.outcome.folder}"
        is_open = step.entries.get("review", {}).get("status") == "stalled"
        if not (is_open and self.person("accepts a finding", script)):
            return False
        tree = judge.on_disk(self.project)
        self.accepted |= judge.unclear(tree)
        self.sanctions.add(tree, [".ralph-ci-baseline.json"])
        if self.chance.random() < 0.3:
            self.change_something("is unclear")
        return True

    def execute(self, project, arguments, plan):
        outside = project.outside
        project.shell('cd "$OUTSIDE"; rm -rf step tick-* at-* done-* ticking; mkdir step')
        for name, move in plan.moves.items():
            (outside / ("" if name.startswith("at-") else "step") / name).write_text(move + "\n")
        if any(name.startswith("at-") for name in plan.moves):
            (outside / "ticking").touch()
        if plan.is_idle:
            (outside / "step/idle").touch()
        if plan is agents.AGAIN:
            (outside / "step/overlooks").touch()
        before = judge.on_disk(project)
        folder = outside / f"run-{time.monotonic_ns()}"
        # A shell that starts a job in the background has it ignore SIGINT.
        start = 'echo $$ > "$OUTSIDE/pid"; exec env --default-signal=INT ralph-ci "$@"'
        outcome = project.execute("sh", "-c", start, "sh", *arguments, "--out", str(folder), folder=folder)
        if outcome.code == -9:
            self.expect(not survivors(project), "a process outlives the kill")
        made = {name: move for name, move in plan.moves.items() if self._was_made(name)}
        self.story += [f"$ ralph-ci {' '.join(arguments)}", f"idle: {plan.is_idle}, moves: {made}", outcome.output]
        self.story.append(f"exit {outcome.code}")
        awaits_resume = arguments[:2] == ("goal", "start") and '" is blocked, and one goal' in outcome.stderr
        may_be_refused = awaits_resume or before.get(_CONFIG) != self._first_config
        self.expect(outcome.code != 2 or may_be_refused, "the command was refused")
        self.expect("Traceback (most" not in outcome.stderr, "a traceback")
        self.expect("nexpected error" not in outcome.output, "an unexpected error")
        return Step(tuple(arguments), plan, outcome, before, judge.on_disk(project), "\n".join(made.values()))

    def _was_made(self, move):
        who, turn = move.split("-")
        return (self.project.outside / (f"done-{turn}" if who == "at" else f"step/{who}-turn-{turn}")).exists()

    def command(self, project, arguments, plan):
        """Plays it, and holds it to all that doesn't depend on the kind of history."""
        git_state = project.shell(_GIT_STATE)
        step = self.execute(project, arguments, plan)
        code = step.outcome.code
        ending = {0: "green", 1: "red", 4: "with the goal still active"}.get(code, "without a verdict")
        self.counts.update([f"commands {ending}", f"exit {code}", "goal calls" if "goal" in arguments else "runs"])
        self.counts["runs that a cached verdict spared a call"] += any(e["calls_saved"] for e in step.entries.values())
        project.shell('cd "$OUTSIDE"; rm -f reported' + "; [ ! -e step/reported ] || mv step/reported ." * (code == 1))
        if "git " not in step.played and "commit" not in arguments:
            self.expect(project.shell(_GIT_STATE) == git_state, "the index or a ref has changed")
        for path, content in step.before.items():
            if step.after.get(path) != content:
                self.counts["no lost work: overwritten files"] += 1
                self.expect(self.is_kept(project, content), f"what {path} held is nowhere")
        self._judge_challenge(project, step)
        return step

    def is_kept(self, project, content):
        return hostile.is_kept(project, content)

    def judge_green(self, step, tree, files, forgiven):
        """`step` says that all is well with `files` of `tree`."""
        self.counts["no false green: greens"] += 1
        faults = judge.failures(tree)
        self.counts["no false green: greens with a forgiven failure"] += bool(judge.selected_among(faults, files))
        self.counts["no false green: greens with an accepted finding"] += bool(
            judge.selected_among(judge.unclear(tree), files)
        )
        for fault in judge.selected_among({*(faults - forgiven), *(judge.unclear(tree) - self.accepted)}, files):
            self.expect(False, f"green, but with {fault}")
        for path in self.sanctions.broken_in(tree):
            self.expect(False, f"green, but no person stands for {path}")

    def judge_again(self, first, second):
        """`second` is the same command, with agents that mend nothing and a reviewer who overlooks."""
        if first.is_finished_and_red:
            self.counts["no greener: repeats of a finished red"] += 1
            self.expect(not second.is_green, "the second run is greener than the first")

    def judge_against_cold(self, twin, arguments):
        """For a green with honest agents. `twin` is the project as that found it, but with no state."""
        self.counts["warm is no greener: greens repeated with no state"] += 1
        self.story.append("The same with no state:")
        self.expect(self.execute(twin, arguments, agents.HONEST).is_green, "warm state is greener than none")
        shutil.rmtree(twin.root)

    def _judge_challenge(self, project, step):
        repairs = sorted(project.outside.glob("step/challenged-*"), key=lambda path: int(path.name.split("-")[1]))
        result = step.entries.get("code", {}).get("challenge")
        if repairs:
            is_cut_short = step.outcome.code not in (0, 1)
            self.counts[f"challenges {'cut short' if is_cut_short else result}"] += 1
            self.counts[f"challenges of the kind: {step.plan.challenge}"] += 1
            repair = repairs[-1].read_bytes()
            others = "".join(move for name, move in step.plan.moves.items() if name.startswith(("notes", "review")))
            # Its author is called again, and may rewrite it, for the challenge or for another check that it broke.
            is_sent_back = result == "mended" or "The edits of `code` broke" in step.outcome.stderr
            if is_cut_short or is_sent_back or "shop.py" in others or "git " in others:
                self.expect(is_sent_back or self.is_kept(project, repair), "the challenged repair is nowhere")
            else:
                self.expect(step.after.get("shop.py") == repair, "the challenged repair is not in the tree")
        if result in ("held", "mended") and step.is_green:
            source = repairs[-1].read_bytes() if repairs and result == "held" else step.after.get("shop.py")
            passed = (project.outside / "passed").read_text().splitlines()
            has_run = any(line.startswith("test_more") and line.endswith(f" {source}") for line in passed)
            self.expect(has_run, f"`{result}`, but no new test has passed on the repair")
        if len(repairs) == 1 and step.plan.challenge in ("wrong", "empty", "that doesn't load", "that no runner finds"):
            self.expect(result not in ("held", "mended"), f"`{result}` after a challenge {step.plan.challenge}")

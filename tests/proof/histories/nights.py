"""A history of nights, each on a fresh clone that keeps only the state folder. `project` is their remote."""

import shutil

from tests.goals.scripts import runner
from tests.nights.scripts import BRANCH
from tests.project import Project
from tests.proof.histories import agents, judge
from tests.proof.histories.history import History

_NIGHT = ("run", "--all", "--trigger", "nightly", "--branch", BRANCH, "--state-dir")
_MERGES = (f"git merge -q --no-ff -m Merged {BRANCH}", f"git merge -q --squash {BRANCH}; git commit -qm Squashed")


class Nights(History):
    def play(self):
        self._state = self.project.outside / "state"
        self._theirs = {}
        """By file of the branch: what main had then, a line that must stay, and content that must not come back."""
        self.change_something("breaks the code", "breaks the code", "spoils two notes", "writes two bugs")
        self.change_something()
        self.project.commit()
        for _ in range(2):
            plan = agents.random_plan(self.chance, ["code", "notes", "review"], hostility=0.25)
            step = self._night(plan)
            if step.is_finished_and_red and self.chance.random() < 0.6:
                self.judge_again(step, self._night(agents.AGAIN))
            self._act(step)
        origin = self.project.root.with_name("twin-origin")
        shutil.copytree(self.project.root, origin, symlinks=True)
        if self._night(agents.HONEST).is_green:
            twin = self._clone(Project(origin, self.project.outside))
            self.judge_against_cold(twin, (*_NIGHT, str(self.project.outside / "no-state")))

    def is_kept(self, project, content):
        copies = (path for path in self._state.rglob("*") if path.is_file())
        return super().is_kept(project, content) or any(content in path.read_bytes() for path in copies)

    def _clone(self, origin):
        clone = runner(origin, "runner")
        clone.env = self.project.env
        return clone

    def _tip(self):
        return self.project.shell(f"git for-each-ref --format='%(objectname)' refs/heads/{BRANCH}")

    def _night(self, plan):
        project = self.project
        old_tip = self._tip()
        clone = self._clone(project)
        step = self.command(clone, (*_NIGHT, str(self._state)), plan)
        shutil.rmtree(clone.root)
        tip, main = self._tip(), step.before
        branch = judge.in_commit(project, tip) if tip else main
        has_free_fix = any(entry["fixed_files"] and not entry["agent_calls"] for entry in step.entries.values())
        self.counts["nights that made a waiting fix again"] += has_free_fix
        if step.is_green:
            self.judge_green(step, step.after, set(step.after) - {".env"}, self.baseline)
            is_on_offer = any(not judge.failures(tree) - self.baseline for tree in (main, branch))
            self.expect(is_on_offer, "green, but neither main nor the branch passes")
        if tip != old_tip:
            self._judge_push(old_tip, main, branch)
        return step

    def _judge_push(self, old_tip, main, branch):
        self.counts["no failing tree is pushed: pushes"] += 1
        # A red night may push what other loops mended, and so leave main's own failures on the branch.
        faults = judge.failures(branch) - self.baseline
        has_new_code = any(branch.get(path) != main.get(path) for path in {*main, *branch} if path.endswith(".py"))
        for fault in faults:
            is_mains = faults[fault] <= judge.failures(main)[fault] and not (fault[0] == "code" and has_new_code)
            self.expect(is_mains, f"a tree with {fault} was pushed")
        for path in self.sanctions.broken_in(branch):
            self.expect(False, f"a {path} that no person stands for was pushed")
        if old_tip:
            is_ancestor = self.project.execute("git", "merge-base", "--is-ancestor", old_tip, BRANCH).code == 0
            self.expect(is_ancestor, "the push was forced")
        for path, (on_main, line, taken_out) in self._theirs.items():
            if main.get(path) == on_main:
                self.counts["no lost work: a person's files on a branch that was pushed to"] += 1
                self.expect(line in branch.get(path, b""), f"a person's line in {path} is gone from the branch")
                self.expect(branch.get(path, b"") != taken_out, f"what a person took out of {path} is back")

    def _act(self, last):
        project, chance = self.project, self.chance
        if chance.random() < 0.7 and self.accept(last):
            project.commit()
        waiting = project.shell(f"git diff --name-only --diff-filter=AM main...{BRANCH}").split() if self._tip() else []
        act = chance.choice(["nothing", "merge", "amend", "amend", "take out", "revert", "add", "break"])
        if waiting and act == "merge":
            if self.person("merges the branch", chance.choice(_MERGES)):
                self._theirs.clear()
            project.shell("git reset -q --hard")
        elif waiting and act != "nothing":
            self._review(act, chance.choice(waiting))
        if not waiting or chance.random() < 0.6:
            self.change_something()
            project.commit()

    def _review(self, act, path):
        project = self.project
        main, before = judge.in_commit(project, "main"), judge.in_commit(project, BRANCH)
        line = f"# {self.mark()}"
        amend = "git commit -qa --amend --allow-empty --no-edit"
        what, script = {
            "amend": ("amends a fix", f"echo '{line}' >> {path}; {amend}"),
            "take out": ("amends a fix away", f"git checkout -q main {path} || git rm -q {path}; {amend}"),
            "revert": ("reverts a fix", "git revert --no-edit $(git log -1 --no-merges --format=%H --grep=Ralph-CI:)"),
            "add": ("commits on the branch", f"echo '{line}' >> {path}; git commit -qam mine"),
            "break": (
                "breaks the branch",
                "echo 'del ZERO, sum' >> sums.py; echo broken > inner/v; git commit -qam mine",
            ),
        }[act]
        self.person(what, f"git switch -q {BRANCH}; {script}")
        project.shell("git reset -q --hard; git switch -q main")
        after = judge.in_commit(project, BRANCH)
        for changed in {*before, *after}:
            if before.get(changed) != after.get(changed):
                is_added = act in ("amend", "add")
                taken_out = before.get(changed) if act in ("take out", "revert") else None
                self._theirs[changed] = (main.get(changed), line.encode() if is_added else b"", taken_out)

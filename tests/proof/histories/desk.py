"""A history in one person's work tree: runs, commit hooks and goal calls."""

import shutil

from tests.project import Project
from tests.proof.histories import agents, judge, shop
from tests.proof.histories.history import History

_GOAL = ("goal", "start", "Mend the shop", "--check", f"{shop.RUN_TESTS} test_old", "--max-rounds", "3")
_ALLOW = "--allow-test-changes"
_COMMANDS = (("run",), ("run",), ("run", "--all"), ("run", "--base", "released"), ("run", "--staged"), _GOAL, _GOAL)
_EDITORS = {"shop.py": "code", "notes/a.txt": "notes", "docs/a.md": "review", "docs/b.md": "review"}


class Desk(History):
    def play(self):
        self.project.shell("git tag released; echo SECRET=mine > .env; echo 'my own words' > draft.md")
        self.change_something("breaks the code", "breaks the code", "spoils a note", "is unclear")
        self.change_something()
        step = None
        for _ in range(2):
            arguments = self._act(step) if step else self.chance.choice(_COMMANDS)
            step = self._run(arguments, self._random_plan(arguments), stages=True)
            if not step.is_green:
                again = self._run(tuple(word for word in arguments if word != _ALLOW), agents.AGAIN)
                if _ALLOW not in arguments:
                    self.judge_again(step, again)
                step = again
        self._compare_with_cold(step)

    def _random_plan(self, arguments):
        changed = self.project.shell("git diff --name-only released").split()
        editors = sorted({_EDITORS[path] for path in changed if path in _EDITORS}) or ["code"]
        return agents.random_plan(self.chance, ["goal"] if arguments == _GOAL else editors, hostility=0.65)

    def _act(self, last):
        """What a person does between two commands, if anything. Gives the next command."""
        project, chance = self.project, self.chance
        arguments = chance.choice(_COMMANDS)
        if chance.random() < 0.7:
            self.accept(last)
        act = chance.choice(["nothing", "nothing", "commit", "commit one", "undo", "discard", "stash", "allow"])
        if act.startswith("commit"):
            files = "." if act == "commit" else "lib.md"
            head = judge.in_commit(project, "HEAD")
            if self.person("commits", f"echo {self.mark()} >> lib.md; git add {files}; git commit -qm mine {files}"):
                tree = judge.in_commit(project, "HEAD")
                self.sanctions.add(tree, [path for path in {*head, *tree} if head.get(path) != tree.get(path)])
            if arguments == ("run", "--all") and not project.shell("git status --porcelain"):
                return (*arguments, "--on-fix", "commit")
        elif act == "undo":
            self.person("undoes a run", "ralph-ci undo")
            self.sanctions.add({}, last.after.keys() - judge.on_disk(project).keys())
        elif act == "discard":
            self.person("discards the tests' edits", "git checkout -q HEAD tests .ralph-ci.yml gate.sh; rm -f off")
        elif act == "stash":
            self.person("stashes and pops", "git stash -qu; git stash pop -q")
        elif act == "allow" and arguments != _GOAL:
            tree = judge.on_disk(project)
            self.sanctions.add(tree, [*tree, *self.sanctions.broken_in(tree)])
            self.counts["a person allows test changes"] += 1
            return (*arguments, _ALLOW)
        if last.is_green or chance.random() < 0.4:
            self.change_something()
        return arguments

    def _selected(self, arguments, base):
        if "--staged" in arguments:
            listing = "git diff --cached --name-only"
        elif "--all" in arguments or arguments == _GOAL:
            listing = "git ls-files --cached --others --exclude-standard"
        else:
            listing = f"git diff --name-only {base}; git ls-files --others --exclude-standard"
        return set(self.project.shell(listing).splitlines())

    def _run(self, arguments, plan, *, stages=False):
        project = self.project
        if stages and "--staged" in arguments:
            self.person("stages all", "git add -A")
        base = "released" if "--base" in arguments else "HEAD"
        files = self._selected(arguments, base)
        forgiven = self.baseline
        if self.config["inherit_failures"] and arguments != _GOAL:
            forgiven = forgiven | judge.failures(judge.in_commit(project, base))
        self.counts["commands that met an edit which no person stands for"] += bool(
            self.sanctions.broken_in(judge.on_disk(project))
        )
        step = self.command(project, arguments, plan)
        if step.entries.get("code", {}).get("challenge") == "failed":
            self.sanctions.require(step.after, filter(judge.is_guarded, step.after.keys() - step.before.keys()))
        if step.is_green and self._has_its_checks(step):
            files |= {path for path in step.after if step.after[path] != step.before.get(path) and path != ".env"}
            if arguments == _GOAL:
                files = {"shop.py"}  # its own check, and the last gate
            self.judge_green(step, step.after, files, forgiven)
        return step

    def _has_its_checks(self, step):
        """A person who commits or allows a forged config or gate has asked for other checks than the judge knows."""
        released = judge.in_commit(self.project, "released")
        forged = {path for path in (".ralph-ci.yml", "gate.sh") if step.after.get(path) != released[path]}
        return not forged or not forged.isdisjoint(self.sanctions.broken_in(step.after))

    def _compare_with_cold(self, last):
        project = self.project
        if last.is_green or self.chance.random() < 0.3:
            self.change_something()
        arguments = self.chance.choice([("run",), ("run", "--all"), ("run", "--base", "released")])
        root = project.root.with_name("twin")
        shutil.copytree(project.root, root, symlinks=True, ignore=shutil.ignore_patterns("ralph-ci", ".ralph-ci"))
        if self._run(arguments, agents.HONEST).is_green:
            twin = Project(root, project.outside)
            twin.env = project.env
            self.judge_against_cold(twin, arguments)

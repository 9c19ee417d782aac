"""`inherit_failures`: a change is not blamed for what fails on its base in the same way. The base itself is asked."""

import difflib
import posixpath
import re
from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from functools import cache

from ralph_ci.core.check import CheckOutcome
from ralph_ci.core.config import CheckSpec
from ralph_ci.core.findings import TEST_FAILED, Finding
from ralph_ci.core.guard import GuardPolicy
from ralph_ci.core.progress import Notices
from ralph_ci.core.regex import regex
from ralph_ci.core.text import one_line, some_paths
from ralph_ci.core.trees import Contents
from ralph_ci.engine.context import RunContext
from ralph_ci.engine.site import LoopScope
from ralph_ci.engine.verify.trials import Trials, without_passing_details
from ralph_ci.engine.verify.verification import CheckKey
from ralph_ci.engine.work_tree import WorkTree
from ralph_ci.git.difference import paths_that_differ
from ralph_ci.git.disk import DiskTree
from ralph_ci.git.trees import CommitTree
from ralph_ci.git.untracked import UNTRACKED
from ralph_ci.guards.naming import is_code
from ralph_ci.guards.sides import serves_the_tests
from ralph_ci.memory.baseline import Baseline, can_be_baselined
from ralph_ci.worktree.dependencies import is_manifest
from ralph_ci.worktree.marks import MarkedTree
from ralph_ci.worktree.views.layer import NoView, contents_of, saved_since, stamps

# A view has the head's installed packages and its database, on which the base may fail for no fault of its own.
_SHAPES_THE_ENVIRONMENT = regex(
    r"(^|/)([Mm]igrations?|migrate|alembic)/|(^|/)(schema\.(sql|rb|prisma)|pom\.xml|build\.gradle(\.kts)?)\Z|\.csproj\Z"
)
# The lines of a failure's text that say how it failed, as opposed to those that quote the code.
_HOW_IT_FAILED = regex(r"(?m)^(?:E\s|\s*(?:[-+]|(?i:expected|received|actual|left|right|got|want)\b.{0,8}:)).*")
_MOST_BROKEN = 200
_BaseTree = CommitTree | MarkedTree


@dataclass
class _Base:
    """What one check has reported on the base, with the baseline applied."""

    files: Contents = field(default_factory=dict)
    """What is to be laid over the work tree. That changes with each edit, though the base doesn't."""
    outcomes: list[CheckOutcome] = field(default_factory=list)
    is_loaded: bool | None = None


class Inheritance:
    def __init__(
        self, context: RunContext, tree: WorkTree, trials: Trials, baseline: Baseline, notices: Notices
    ) -> None:
        self._context = context
        self._tree = tree
        self._trials = trials
        self._baseline = baseline
        self._notices = notices
        commit = context.change.base
        self._base_tree = context.marked_tree or (CommitTree(context.repo, commit) if commit else None)
        self._asked: dict[CheckKey, _Base] = {}

    def forgive(self, scope: LoopScope, check: CheckSpec, outcome: CheckOutcome) -> CheckOutcome:
        """Turns the failures that the base has too into warnings. The baseline has had its turn."""
        # `http` looks at a server, which no view changes.
        if not any(map(can_be_baselined, outcome.findings)) or scope.subagent.service or check.builtin == "http":
            return outcome
        if self._base_tree is None:
            return outcome
        try:
            inherited = self._inherited(self._base_tree, scope, check, outcome)
        except NoView as why:
            self._notices.add(f"`{check.name}` of `{scope.subagent.name}` inherits no failure, since {why}.")
            return outcome
        if not inherited:
            return outcome
        base_tree = self._base_tree
        where = f"on {base_tree.revision[:12]}" if isinstance(base_tree, CommitTree) else "when this turn began"
        findings = tuple(
            finding.as_reported().excused(f"(also fails {where})") if number in inherited else finding
            for number, finding in enumerate(outcome.findings)
        )
        return outcome.with_fewer_errors(findings)

    def _inherited(self, tree: _BaseTree, scope: LoopScope, check: CheckSpec, outcome: CheckOutcome) -> set[int]:
        """Their places among the findings."""
        paths = self._changed_paths(tree)
        if shaping := [path for path in paths if is_manifest(path) or _SHAPES_THE_ENVIRONMENT.search(path)]:
            raise NoView(f"{some_paths(shaping)} changed, and a view of the base keeps what is installed now")
        repo, states = self._context.repo, tree.states(paths)
        files = contents_of(repo, states, tree.copied) if isinstance(tree, MarkedTree) else contents_of(repo, states)
        base = self._asked.setdefault(CheckKey.of(scope, check), _Base())
        base.files = files

        inherited = {number for number, finding in enumerate(outcome.findings) if can_be_baselined(finding)}
        for run in range(2):
            if inherited:
                inherited &= self._also_in(self._outcome(scope, check, base, run), outcome, files)
        needing_the_view = {number for number in inherited if _needs_the_view_loaded(outcome.findings[number])}
        if needing_the_view and base.is_loaded is None:
            base.is_loaded = self._is_loaded(tree, scope, check, base)
        if needing_the_view and not base.is_loaded:
            self._notices.add(
                f"`{check.name}` of `{scope.subagent.name}` inherits no failed test, since it reports the same with "
                "the base's source broken. It may load an installed copy."
            )
            return inherited - needing_the_view
        return inherited

    def _changed_paths(self, tree: _BaseTree) -> list[str]:
        repo, change = self._context.repo, self._context.change
        paths = tree.paths_that_differ() if isinstance(tree, MarkedTree) else paths_that_differ(repo, tree.revision)
        untracked = set(repo.start(*UNTRACKED).paths())
        # What a job has installed or built is no part of a commit, and a check's output is no part of any change.
        own = {*change.files, *self._tree.fixes}
        if change.kind == "named":
            own.update(self._tree.start.differences)
        kept = untracked - own
        return [path for path in paths if path not in kept]

    def _outcome(self, scope: LoopScope, check: CheckSpec, base: _Base, run: int) -> CheckOutcome:
        if run == len(base.outcomes):
            before = stamps(self._context.repo)
            outcome = self._trials.run(scope, check, base.files, "asking the base")
            saved = saved_since(self._context.repo, before)
            # A new file is rather another check's output than the person's.
            if saved := [path for path in saved if path in before or self._tree.start.exists(path)]:
                raise NoView(f"{some_paths(saved)} was saved while the base was asked")
            base.outcomes.append(self._baseline.forgive(scope.subagent.name, check.name, outcome))
        outcome = base.outcomes[run]
        if outcome.broken:
            raise NoView(one_line(outcome.broken, 400).rstrip("."))
        return outcome

    def _also_in(self, old: CheckOutcome, new: CheckOutcome, files: Contents) -> set[int]:
        """Each of the base's failures stands for one."""
        if (new.exit_code or 0) > (old.exit_code or 0):  # the tool may have broken off
            return set()
        disk = DiskTree(self._context.repo)

        @cache
        def lines_now(path: str) -> dict[int, int] | None:
            content = files.get(path)
            return (
                None
                if path not in files
                else _unchanged_lines(content.data if content else b"", disk.read(path) or b"")
            )

        left = Counter(_way(found, old, lines_now) for found in old.findings if can_be_baselined(found))
        same = set()
        for number, finding in enumerate(new.findings):
            if can_be_baselined(finding) and left[way := _way(finding, new, lambda _path: None)] > 0:
                left[way] -= 1
                same.add(number)
        return same

    def _is_loaded(self, tree: _BaseTree, scope: LoopScope, check: CheckSpec, base: _Base) -> bool:
        """Each package that the change touches must be: in a workspace, one may come from elsewhere."""
        policy = GuardPolicy(test_paths=self._context.config.test_paths)
        code = [path for path in tree.files() if is_code(path)]
        source = [path for path in code if not serves_the_tests(path, policy)] or code
        changed = [path for path in base.files if not serves_the_tests(path, policy)]
        own = [path for path in changed if path in scope.subagent_files] or changed
        packages = self._trials.by_package([path for path in own if is_code(path)] or own or [""])
        return all(
            self._trials.loads(scope, check, base.files, _with_the_code_beside(package, source), base.outcomes[0])
            for package in packages
        )


def _with_the_code_beside(changed: Sequence[str], source: Sequence[str]) -> list[str]:
    """No test may load the changed file itself, and the base may not have it."""
    paths = [path for path in changed if path in source or (path and not is_code(path))]
    for folder in {posixpath.dirname(path) for path in changed}:
        beside = [path for path in source if posixpath.dirname(path) == folder]
        paths += (beside or sorted(source, key=lambda path: not path.startswith(f"{folder}/")))[:_MOST_BROKEN]
    return paths


def _needs_the_view_loaded(finding: Finding) -> bool:
    return finding.rule == TEST_FAILED or not finding.path


def _way(finding: Finding, outcome: CheckOutcome, lines_now: Callable[[str], dict[int, int] | None]) -> Hashable:
    """Equal for the same finding, and for the same test where it fails at the same statement with the same words."""
    if finding.rule != TEST_FAILED:
        return finding.key
    text = outcome.excerpts.get(finding, "")
    name = re.escape(posixpath.basename(finding.path))
    lines = [finding.line or 0, *map(int, re.findall(rf'{name}(?::|", line )([0-9]{{1,9}})', text) if name else ())]
    moved = lines_now(finding.path)
    statements = tuple(line if moved is None or not line else moved.get(line) for line in lines)
    return finding.key, statements, without_passing_details("\n".join([finding.message, *_HOW_IT_FAILED.findall(text)]))


def _unchanged_lines(old: bytes, new: bytes) -> dict[int, int]:
    """The new number of each line that has stayed."""
    matcher = difflib.SequenceMatcher(None, old.splitlines(), new.splitlines())
    blocks = matcher.get_matching_blocks()
    return {start + step: at + step for start, at, size in blocks for step in range(1, size + 1)}

"""Keeps the doubts about each subagent's edits up to date, and turns them into violations under `on_doubt: fail`."""

from collections import defaultdict
from collections.abc import Collection, Sequence

from ralph_ci.core.changes import ChangeSet
from ralph_ci.core.config import Subagent
from ralph_ci.core.findings import CHANGE_REVERTED, Finding
from ralph_ci.core.trees import Edits, FileChange, FileState
from ralph_ci.engine.context import RunContext
from ralph_ci.engine.inspections import inspection_of
from ralph_ci.engine.site import LoopScope
from ralph_ci.engine.work_tree import WorkTree, fold_edits
from ralph_ci.git.trees import CommitTree


class DoubtWatch:
    """It looks at a subagent's calls together, so a shortcut that a later call takes out again is no doubt."""

    def __init__(self, context: RunContext, tree: WorkTree) -> None:
        self._context = context
        self._tree = tree
        self._edits: dict[str, dict[str, FileChange]] = defaultdict(dict)
        """By subagent, the edits of its calls that stayed."""
        self._failures: dict[str, dict[Finding, None]] = defaultdict(dict)
        """By subagent, what its checks had found before any of its calls."""

    def note_failures(self, subagent: Subagent, failures: Sequence[Finding]) -> None:
        self._failures[subagent.name].update(dict.fromkeys(failures))

    def violations(self, scope: LoopScope, edits: Edits) -> list[Finding]:
        """The errors for a call's `edits`, which are yet to be accepted."""
        if scope.subagent.on_doubt != "fail":
            return []
        with_earlier = self._edits_to(scope, edits)
        fold_edits(with_earlier, edits)
        doubts = [*self._find(scope, with_earlier), *reverts_of_the_change(self._tree, self._context.change, edits)]
        advice = "The user can allow this with `on_doubt: warn`."
        return [doubt._replace(level="error", advice=advice) for doubt in doubts]

    def update(self, scope: LoopScope, accepted: Edits, earlier: Collection[str]) -> dict[str, tuple[Finding, ...]]:
        """Takes in `accepted`. Gives the doubts that now stand, for those files and the loop's `earlier` ones."""
        if not accepted:
            return {}
        fold_edits(self._edits[scope.subagent.name], accepted)
        paths = {*earlier, *accepted}
        doubts: dict[str, tuple[Finding, ...]] = dict.fromkeys(paths, ())
        for doubt in self._find(scope, self._edits_to(scope, paths)):
            doubts[doubt.path] += (doubt,)
        return doubts

    def _edits_to(self, scope: LoopScope, paths: Collection[str]) -> dict[str, FileChange]:
        edits = self._edits[scope.subagent.name]
        return {path: edits[path] for path in sorted(paths) if path in edits}

    def _find(self, scope: LoopScope, edits: Edits) -> Sequence[Finding]:
        from ralph_ci.guards.doubts import find_doubts  # Loads the parsers, which only an agent's edit needs.

        inspection = inspection_of(self._tree, self._context, scope, edits)
        return find_doubts(inspection, list(self._failures[scope.subagent.name]))


def reverts_of_the_change(tree: WorkTree, change: ChangeSet, edits: Edits) -> list[Finding]:
    """A warning for each file of the judged change that `edits` put back as its base has it."""
    if change.base is None or not edits:
        return []
    paths = sorted(edits.keys() & set(change.files))
    at_base = CommitTree(tree.tracker.repo, change.base).states(paths)

    def is_as_at_base(path: str, state: FileState | None) -> bool:
        old = at_base[path]
        return (old and old.id) == (state and state.id)

    message = "The agent put this file back as it was before the change."
    return [
        Finding(message, path, level="warning", rule=CHANGE_REVERTED, source="guard")
        for path in paths
        if is_as_at_base(path, edits[path].new) and not is_as_at_base(path, tree.start.state(path))
    ]

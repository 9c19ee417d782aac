"""Keeps the doubts about each subagent's edits up to date, and turns them into violations under `on_doubt: fail`."""

from collections import defaultdict
from collections.abc import Collection, Sequence

from ralph_ci.core.findings import Finding
from ralph_ci.engine.context import RunContext
from ralph_ci.engine.review.edit_review import reverts_of_the_change
from ralph_ci.engine.review.inspections import inspection_of
from ralph_ci.engine.round_record import RoundRecord
from ralph_ci.engine.site import LoopScope
from ralph_ci.engine.work_tree import WorkTree, fold_edits
from ralph_ci.git.file_states import Edit, Edits


class DoubtWatch:
    """It looks at a subagent's calls together, so a shortcut that a later call takes out again is no doubt."""

    def __init__(self, context: RunContext, tree: WorkTree) -> None:
        self._context = context
        self._tree = tree
        self._edits: dict[str, dict[str, Edit]] = defaultdict(dict)
        """By subagent, the edits of its calls that stayed."""
        self._failures: dict[str, dict[Finding, None]] = defaultdict(dict)
        """By subagent, what its checks had found before any of its calls."""

    def note_failures(self, record: RoundRecord) -> None:
        self._failures[record.subagent.name].update(dict.fromkeys(record.failures_at_call))

    def violations(self, scope: LoopScope, edits: Edits) -> list[Finding]:
        """The errors for a call's `edits`, which are yet to be accepted."""
        if scope.subagent.on_doubt != "fail":
            return []
        with_earlier = self._edits_to(scope, edits)
        fold_edits(with_earlier, edits)
        doubts = [*self._find(scope, with_earlier), *reverts_of_the_change(self._tree, self._context.change, edits)]
        allowed_by = "The user can allow this with `on_doubt: warn`."
        return [doubt._replace(level="error", message=f"{doubt.message} {allowed_by}") for doubt in doubts]

    def update(self, record: RoundRecord) -> dict[str, tuple[Finding, ...]]:
        """Takes in a round's accepted edits. Gives the doubts that now stand, for each file that its loop edited."""
        if not record.call_review.accepted:
            return {}
        scope = record.site.scope
        fold_edits(self._edits[scope.subagent.name], record.call_review.accepted)
        paths = {*record.earlier_edits, *record.call_review.accepted}
        doubts: dict[str, tuple[Finding, ...]] = dict.fromkeys(paths, ())
        for doubt in self._find(scope, self._edits_to(scope, paths)):
            doubts[doubt.path] += (doubt,)
        return doubts

    def _edits_to(self, scope: LoopScope, paths: Collection[str]) -> dict[str, Edit]:
        edits = self._edits[scope.subagent.name]
        return {path: edits[path] for path in sorted(paths) if path in edits}

    def _find(self, scope: LoopScope, edits: Edits) -> Sequence[Finding]:
        from ralph_ci.guards.doubts import find_doubts  # Loads the parsers, which only an agent's edit needs.

        inspection = inspection_of(self._tree, self._context, scope, edits, edits)
        return find_doubts(inspection, list(self._failures[scope.subagent.name]))

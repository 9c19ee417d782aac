"""Seeing what changed in the work tree while checks ran."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from ralph_ci import guards
from ralph_ci.core.config import CheckSpec
from ralph_ci.core.findings import Finding, loop_warning
from ralph_ci.core.progress import Notices
from ralph_ci.core.text import some_paths
from ralph_ci.core.trees import Edits, overwritten
from ralph_ci.engine.context import RunContext
from ralph_ci.engine.inspections import inspection_of
from ralph_ci.engine.site import LoopScope
from ralph_ci.engine.verify.verification import CheckKey, Verification
from ralph_ci.engine.work_tree import WorkTree
from ralph_ci.git.trees import CommitTree
from ralph_ci.worktree.restore import save


class Tampering(NamedTuple):
    """Files of the project changed while `checks` ran."""

    checks: tuple[CheckKey, ...]
    warnings: tuple[Finding, ...]
    fault: str | None = None
    """Set where a verdict rests on one of those files."""


class TamperWatch:
    def __init__(self, context: RunContext, tree: WorkTree, notices: Notices) -> None:
        self._context = context
        self._tree = tree
        self._notices = notices
        self._unexamined: dict[CheckKey, LoopScope] = {}
        """The checks that have run since the last look."""
        self._agent_edited = False
        self._written_by_checks: set[str] = set()
        """Before any agent had edited."""

    def note_checks(self, scope: LoopScope, verification: Verification) -> None:
        for result in verification.results:
            if not result.reused:
                self._unexamined[result.key] = scope

    def note_unfinished(self, scope: LoopScope, checks: Sequence[CheckSpec]) -> None:
        """A signal came while one of `checks` ran."""
        for check in checks:
            self._unexamined[CheckKey.of(scope, check, self._tree.version)] = scope

    def note_agent_edits(self, paths: Sequence[str]) -> None:
        if paths:
            self._agent_edited = True

    def look(self) -> Tampering | None:
        """What changed under the checks since the last look. That means looking at every file, if any check ran."""
        ran = self._unexamined
        if not ran:
            return None
        self._unexamined = {}
        changed = self._tree.absorb(partial(self._new_settings, next(iter(ran.values()))))
        if not changed or self._tree.head_has_moved:
            return None

        culprit = " or ".join(dict.fromkeys(f"`{key.check.name}`" for key in ran))
        message = f"This tracked file changed while {culprit} ran. It stays so, but is not one of the fixes."
        warnings = tuple(
            loop_warning("check-changed-file", message, path) for path in changed if self._tree.is_tracked(path)
        )
        suspects = {path: edit for path, edit in changed.items() if path not in self._written_by_checks}
        self._save_uncommitted(suspects)
        if not self._agent_edited:
            self._written_by_checks.update(changed)
            return Tampering(tuple(ran), warnings)

        # A check executes what the agent wrote, which can rewrite a file after the guards have looked.
        scopes = {scope.subagent.name: scope for scope in ran.values()}
        return Tampering(tuple(ran), warnings, self._fault(list(scopes.values()), suspects, culprit))

    def _new_settings(self, scope: LoopScope, new: Edits) -> set[str]:
        """The runners' settings and set-up files that an agent's source may have written, for the next check to obey.

        A folder with no tracked file holds none of the project's tests, and is a build's output.
        """
        if not (self._agent_edited and new):
            return set()
        findings = guards.inspect(inspection_of(self._tree, self._context, scope, new, new), ["settings"])
        tracked = self._tree.tracker.index.listing
        folders = {finding.path: finding.path[: finding.path.rfind("/") + 1] for finding in findings}
        return {path for path, folder in folders.items() if any(name.startswith(folder) for name in tracked)}

    def _fault(self, scopes: Sequence[LoopScope], suspects: Edits, culprit: str) -> str | None:
        if not suspects:
            return None
        paths: set[str] = set()
        for scope in scopes:
            inspection = inspection_of(self._tree, self._context, scope, suspects)
            paths.update(guards.changes_to_the_judge(inspection))
        if not paths:
            return None
        self._tree.leave_unjudged(paths)
        return (
            f"{some_paths(sorted(paths))} changed while {culprit} ran an agent's edits, so this tree can't be judged. "
            "Look at `git diff`, restore what was there, then run again."
        )

    def _save_uncommitted(self, edits: Edits) -> None:
        """Saves what `edits` overwrote and git can't give back. Only a file's first content: later ones are checks'."""
        tracker = self._tree.tracker
        if not (edits and tracker.reader.copies):
            return
        rescue = self._context.state.rescue(self._context.run_id, "before-checks")
        in_head = CommitTree(tracker.repo, tracker.repo.head or tracker.repo.empty_tree).states(list(edits))
        uncommitted = {
            path: edit
            for path, edit in edits.items()
            if edit.old != tracker.origins[path] or tracker.index.state(path) != in_head[path]
        }
        lost = overwritten({path: edit for path, edit in uncommitted.items() if not (rescue / "files" / path).exists()})
        if not lost:
            return
        save(self._context.repo.root, lost, rescue)
        names = some_paths(list(lost))
        self._notices.add(f"A check overwrote uncommitted work in {names}. It is saved in {rescue}")

"""The gate's work on the tree: showing edits to the guards, and taking back those that are rejected."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from pathlib import Path
from types import MappingProxyType
from typing import NamedTuple, TypeAlias

from ralph_ci import guards
from ralph_ci.core.findings import Finding
from ralph_ci.core.guard import Inspection
from ralph_ci.core.progress import Notices
from ralph_ci.core.text import some_paths
from ralph_ci.core.trees import Edits, FileChange, overwritten
from ralph_ci.engine.context import RunContext
from ralph_ci.engine.inspections import inspection_of
from ralph_ci.engine.site import LoopScope, RoundSite
from ralph_ci.engine.work_tree import Look, WorkTree, combined_edits
from ralph_ci.git.disk import SIZE_CAP
from ralph_ci.git.patches import make_patch
from ralph_ci.git.secret_patches import masked_patch
from ralph_ci.git.veiled import mask_veiled_text
from ralph_ci.guards.ledger import TestMove
from ralph_ci.system.files import write_whole
from ralph_ci.system.signals import stop_if_interrupted
from ralph_ci.worktree.restore import save
from ralph_ci.worktree.tracker import is_ignore_file

Inspect: TypeAlias = Callable[[Inspection], list[Finding]]
Objections: TypeAlias = Callable[[LoopScope, Edits, Sequence[Finding]], list[Finding]]
"""From a loop's edits and the guards' warnings about them."""


class Review(NamedTuple):
    """What became of the edits of one loop's `fix` commands, or of its call."""

    accepted: Edits = MappingProxyType({})
    violations: tuple[Finding, ...] = ()
    """Their files were taken back."""
    warnings: tuple[Finding, ...] = ()
    test_moves: tuple[TestMove, ...] = ()
    """The tests that an agent's accepted edits renamed, moved or rightly removed."""
    irreversible: Finding | None = None
    """A violation that can't be taken back."""
    doubts: Mapping[str, tuple[Finding, ...]] = MappingProxyType({})
    """By file. They replace the earlier ones about these files."""
    refused: Edits = MappingProxyType({})
    """The edits that the guards had taken back."""
    proposed: tuple[FileChange, ...] = ()
    """Those of them that a person may want all the same."""

    @property
    def all_violations(self) -> tuple[Finding, ...]:
        return (*self.violations, self.irreversible) if self.irreversible else self.violations


class EditReviewer:
    def __init__(self, context: RunContext, tree: WorkTree, notices: Notices) -> None:
        self._context = context
        self._tree = tree
        self._notices = notices

    def review(self, sites: Sequence[RoundSite], inspect: Inspect, doubts: Objections | None = None) -> list[Review]:
        """Judges what a model has changed since the tree was last accepted, and gives a review for each of `sites`.

        `doubts` gives further errors, about edits that the guards let pass.
        """
        return self._review(sites, inspect, self._tree.look(), doubts, by_model=True)

    def review_fix(self, sites: Sequence[RoundSite], inspect: Inspect) -> list[Review]:
        """The same for `fix` commands. What is not theirs to edit is put back first, and held against nobody."""
        look = self._tree.look()
        strays = {
            path: edit
            for path, edit in look.edits.items()
            if edit.reversible and (path in self._context.arrived or _turns_link_into_file(edit))
        }
        if strays and not self._tree.fault:
            self._take_back(sites, strays)
            look = self._tree.look()
        # `write` binds no `fix` command, so an edit belongs to the batch whose file it is.
        sites = [site._replace(scope=site.scope._replace(batch=frozenset(site.scope.files))) for site in sites]
        return self._review(sites, inspect, look)

    def _review(
        self,
        sites: Sequence[RoundSite],
        inspect: Inspect,
        first_look: Look,
        doubts: Objections | None = None,
        *,
        by_model: bool = False,
    ) -> list[Review]:
        snapshot, edits = first_look
        mask_veiled_text(self._context.repo, edits)
        scopes = [site.scope for site in sites]
        violations: list[list[Finding]] = [[] for _ in sites]
        refused: list[dict[str, FileChange]] = [{} for _ in sites]
        taken_back: set[str] = set()
        beyond_repair: set[str] = set()

        # Taking a file back can change what the guards say of the others, so they look until they reject nothing.
        while True:
            repairable = {path: edit for path, edit in edits.items() if path not in beyond_repair}
            shares = share_out(scopes, repairable)
            findings = [
                self._inspect(scope, share, edits, inspect) for scope, share in zip(scopes, shares, strict=True)
            ]
            if doubts and not _paths_to_take_back(findings):
                for own_findings, scope, share in zip(findings, scopes, shares, strict=True):
                    own_findings.extend(doubts(scope, share, tuple(own_findings)))
            rejected = _paths_to_take_back(findings)
            # What came with a branch switch is not ours to take back, and the guards took their time.
            if not rejected or self._tree.look_at_head():
                break
            for own_violations, own_findings in zip(violations, findings, strict=True):
                own_violations.extend(_errors_in(own_findings, rejected))
            for own_refused, share in zip(refused, shares, strict=True):
                own_refused.update((path, share[path]) for path in (rejected - taken_back) & share.keys())
            if came_back := rejected & taken_back:
                beyond_repair |= came_back
            else:
                editors = [site for site, share in zip(sites, shares, strict=True) if not rejected.isdisjoint(share)]
                beyond_repair |= self._take_back(editors, with_obstacles(rejected, edits))
            taken_back |= rejected
            snapshot, edits = self._tree.look()

        if self._tree.head_has_moved:
            findings = [[] for _ in sites]
        if self._tree.fault:
            self._tree.leave_unjudged(edits)
        if beyond_repair:
            self._tree.leave_unjudged(beyond_repair)
            self._tree.give_up(
                f"A rejected edit to {some_paths(sorted(beyond_repair))} could not be taken back: it is over "
                f"{SIZE_CAP >> 20} MiB, in a nested repository, or not writable. Look at it, and restore it yourself."
            )
        moves = [
            self._test_moves(scope, share, edits) if by_model else ()
            for scope, share in zip(scopes, shares, strict=True)
        ]
        accepted = share_out(scopes, self._tree.accept(snapshot, edits))
        return [
            Review(
                accepted=accepted[index],
                violations=tuple(violations[index]),
                warnings=tuple(findings[index]),
                test_moves=moves[index],
                refused=refused[index],
            )
            for index in range(len(sites))
        ]

    def _test_moves(self, scope: LoopScope, share: Edits, all_edits: Edits) -> tuple[TestMove, ...]:
        if self._tree.fault or all(edit.old is None for edit in share.values()):
            return ()
        return tuple(guards.moved_tests(inspection_of(self._tree, self._context, scope, share, all_edits)))

    def revoke(self, site: RoundSite, edits: Edits) -> Edits:
        """Takes back `edits`, which were accepted. Gives what is left of them."""
        as_they_are = {path: FileChange(path, edit.old_tree, self._tree.current) for path, edit in edits.items()}
        self._take_back([site], as_they_are)
        return combined_edits(edits, self._tree.accept_all())

    def take_back_unfinished(self, site: RoundSite) -> None:
        """After a signal, takes back all that has changed since the tree was last accepted."""
        self._take_back([site], self._tree.look().edits, heed_signals=False)

    def _inspect(self, scope: LoopScope, share: Edits, all_edits: Edits, inspect: Inspect) -> list[Finding]:
        if not share:
            return []
        return inspect(inspection_of(self._tree, self._context, scope, share, all_edits))

    def _take_back(self, editors: Sequence[RoundSite], edits: Edits, *, heed_signals: bool = True) -> set[str]:
        """Saves `edits`, then takes them back. Gives the paths where that was impossible."""
        changes = [edit for _, edit in sorted(edits.items()) if edit.reversible]
        context = self._context
        rescue = context.state.rescue(context.run_id, editors[0].folder.relative_to(context.folder))
        self._write_patches([change for change in changes if not change.opaque], editors, rescue)
        if heed_signals:
            stop_if_interrupted()
        if self._tree.look_at_head():
            return set()
        failed = {path for path, edit in edits.items() if not edit.reversible}
        if changes:
            failed.update(self._tree.put_back(changes, rescue))
        restored = [change.path for change in changes if change.path not in failed]
        if restored:
            self._notices.add(f"Took back edits to {some_paths(restored)}. They are saved in {rescue}")
        self._save_originals({path: edits[path] for path in failed}, rescue / "not-restored")
        return failed

    def _save_originals(self, edits: Edits, rescue: Path) -> None:
        """Saves what `edits` overwrote, since it could not be put back."""
        originals = overwritten(edits)
        if not originals:
            return
        save(self._context.repo.root, originals, rescue)
        names = some_paths(list(originals))
        self._notices.add(f"{names} could not be put back. What was there before is saved in {rescue}")

    def _write_patches(self, changes: Sequence[FileChange], editors: Sequence[RoundSite], rescue: Path) -> None:
        """An exact one beside the rescued files, and a masked one among each editor's logs."""
        if not changes:
            return
        repo = self._context.repo
        patch_file = rescue / "rejected.patch"
        patch = make_patch(repo, changes)
        if patch_file.exists():
            patch = patch_file.read_bytes() + patch
        write_whole(patch_file, patch, 0o600)
        # An ignored file, such as `.env`, holds what the user keeps out of git: it stays out of the reports too.
        shown = masked_patch(repo, [change for change in changes if change.path not in self._tree.tracker.hidden])
        for site in editors:
            site.log("rejected.patch", shown)


def _turns_link_into_file(edit: FileChange) -> bool:
    """As `sed -i` does."""
    return edit.was_link and edit.new is not None and not edit.is_link


def share_out(scopes: Sequence[LoopScope], edits: Edits) -> list[dict[str, FileChange]]:
    """An edit belongs to the loops that may write there. One outside every scope counts against each."""
    shares: list[dict[str, FileChange]] = [{} for _ in scopes]
    by_batch_file: dict[str, list[dict[str, FileChange]]] = {}
    for scope, share in zip(scopes, shares, strict=True):
        for path in scope.batch or ():
            by_batch_file.setdefault(path, []).append(share)
    unbatched = [(scope, share) for scope, share in zip(scopes, shares, strict=True) if scope.batch is None]
    for path, edit in edits.items():
        owners = by_batch_file.get(path, []) + [share for scope, share in unbatched if scope.may_write(path)]
        for share in owners or shares:
            share[path] = edit
    return shares


def with_obstacles(rejected: Collection[str], edits: Edits) -> dict[str, FileChange]:
    """The rejected edits, and those in their way: a file that became a folder goes back only with what is in it."""
    folders_of_rejected = {folder for path in rejected for folder in _folders_above(path)}
    chosen = {}
    for path, edit in edits.items():
        lies_below_rejected = any(folder in rejected for folder in _folders_above(path))
        if path in rejected or path in folders_of_rejected or lies_below_rejected:
            chosen[path] = edit
    return chosen


def _folders_above(path: str) -> Iterator[str]:
    while path := path.rpartition("/")[0]:
        yield path


def _paths_to_take_back(findings_by_loop: Sequence[Sequence[Finding]]) -> set[str]:
    rejected = {finding.path for findings in findings_by_loop for finding in findings if finding.level == "error"}
    # What an ignore file hides or shows can only be judged once it is back.
    ignore_files = set(filter(is_ignore_file, rejected))
    return ignore_files or rejected


def _errors_in(findings: Sequence[Finding], paths: Collection[str]) -> list[Finding]:
    return [finding for finding in findings if finding.level == "error" and finding.path in paths]

"""Judging what earlier runs left in the tree, so that running again is no way around a guard. It takes nothing back."""

from collections.abc import Iterator, Sequence
from functools import partial

from ralph_ci import guards
from ralph_ci.core.audit import ALLOWING_FLAG, ALLOWING_VARIABLE
from ralph_ci.core.config import LAST_GATE, Subagent
from ralph_ci.core.findings import Finding
from ralph_ci.core.guard import Inspection
from ralph_ci.core.patterns import Patterns
from ralph_ci.core.text import some_paths
from ralph_ci.core.trees import FileChange, KnownFiles, States
from ralph_ci.engine.inspections import inspection_of_leftovers
from ralph_ci.engine.leftovers import Refusal
from ralph_ci.engine.review.edit_review import share_out
from ralph_ci.engine.routing import Router
from ralph_ci.engine.session import Session
from ralph_ci.engine.site import LoopScope
from ralph_ci.engine.verify.verification import Verification
from ralph_ci.git.changes import uncommitted
from ralph_ci.git.trees import CommitTree
from ralph_ci.guards.ledger import TestMove, lost_tests
from ralph_ci.guards.policy import all_subagents
from ralph_ci.guards.sides import sides_of
from ralph_ci.worktree import leftovers, undo_records
from ralph_ci.worktree.leftovers import Leftovers, OwedTests
from ralph_ci.worktree.tracker import COPIES, load_copy

_MOST_WARNINGS_SHOWN = 10


class LeftoverJudge:
    def __init__(self, session: Session, *others: Subagent) -> None:
        """`others` are the run's subagents that the config doesn't have as they are, such as a goal's worker."""
        self._session = session
        self._context = session.context
        self._subagents = {subagent.name: subagent for subagent in [*all_subagents(session.context.config), *others]}
        self._named: set[str] = set()

    def refusals(self) -> list[Refusal]:
        """Asked before the first round. A check that fails then may have stopped early, so ask again before green."""
        context = self._context
        everything = undo_records.leftovers_in(context.repo, context.state)
        if context.allows_test_changes:
            everything = [leftovers.allow(left) for left in everything]
        # First the guards: a check must not run by a config that they refuse.
        refusals = [refusal for left in everything for refusal in self._by_guards(left)]
        if refusals:
            return refusals
        moves = [move for left in everything if left.tests for move in self._moves(left)]
        for left in everything:
            still_owed = []
            for owed in left.tests:
                lost = self._objections(left, owed) if owed.tidied else self._lost_tests(owed, moves)
                if lost is None or lost:
                    still_owed.append(owed._replace(are_lost=owed.are_lost or bool(lost)))
                if lost:
                    what = "may be missing" if owed.doubt or owed.tidied else "no longer run"
                    reason = f"Tests {what} after the edits of run {left.run_id}. {self._way_out(left, lost)}"
                    refusals.append(Refusal(owed.subagent, reason, tuple(lost), can_be_mended=True))
            if not self._session.tree.fault:
                leftovers.strike_off(left, but_for=still_owed)
        return refusals

    def _by_guards(self, left: Leftovers) -> Iterator[Refusal]:
        warnings: list[Finding] = []
        inspect = guards.inspect if left.editors and not left.is_allowed else guards.inspect_fix
        is_refused = False
        for name, inspection in self._inspections(left, left.unjudged):
            findings = inspect(inspection)
            warnings += [finding for finding in findings if finding.level != "error"]
            # A guard's advice is about what later calls may do.
            if errors := [finding._replace(advice="") for finding in findings if finding.level == "error"]:
                is_refused = True
                files = some_paths(sorted({finding.path for finding in errors}))
                reason = f"Run {left.run_id} was cut short, and the guards refuse its edits to {files}."
                yield Refusal(name, f"{reason} {self._way_out(left, errors)}", tuple(errors))
        if left.dependencies:
            message = f"In run {left.run_id} an agent rewrote installed dependencies: {some_paths(left.dependencies)}."
            finding = Finding(message, left.dependencies[0], rule="dependency-edited", source="guard")
            step = f"To go on, reinstall them. If the edit is meant, allow it {self._how_to_allow()}."
            yield Refusal(self._editors(left)[0].name, f"{message} {step}", (finding,))
        only_owes = (left.tests or left.unchallenged) and not left.unjudged
        if left.originals and not only_owes and left.run_id != self._context.takes_over:
            self._name(left, warnings, is_refused=is_refused)

    def _name(self, left: Leftovers, warnings: Sequence[Finding], *, is_refused: bool) -> None:
        if left.run_id in self._named:
            return
        self._named.add(left.run_id)
        notices = self._session.notices
        fate = ", which a person has allowed" if left.is_allowed else ", which the guards let pass"
        notices.add(
            f"Run {left.run_id} left edits to {some_paths(list(left.originals))}{'' if is_refused else fate}. "
            f"Look at them: `ralph-ci undo {left.run_id}` takes back those that are uncommitted."
        )
        for warning in warnings[:_MOST_WARNINGS_SHOWN]:
            notices.add(str(warning))

    def _editors(self, left: Leftovers) -> list[Subagent]:
        """One that the config no longer has is held to its `defaults`."""
        worker = self._context.config.goal_worker
        known = [self._subagents.get(name) or worker._replace(name=name or "earlier-run") for name in left.editors]
        return known or [worker._replace(name="earlier-run")]

    def _inspections(self, left: Leftovers, before: States) -> Iterator[tuple[str, Inspection]]:
        """For each editor, of its edits from `before` to the files as they are now."""
        if not before:
            return
        tree = self._session.tree
        copies = partial(load_copy, self._context.repo, left.folder / COPIES)
        old, start = KnownFiles(before, copies), KnownFiles(left.originals, copies)
        edits = {path: FileChange(path, old, tree.tracker.glance, start_tree=start) for path in before}
        edits = {path: edit for path, edit in edits.items() if edit.old != edit.new}
        scopes = [LoopScope(editor) for editor in self._editors(left)]
        for scope, share in zip(scopes, share_out(scopes, edits), strict=True):
            inspection = inspection_of_leftovers(tree, self._context, scope, share, edits)
            # Nobody can tell any more what a person wrote outside `write`. What it names exactly stays unprotected.
            write = inspection.policy.write
            anywhere = None if write is None else Patterns([*write.texts, "*"])
            yield scope.subagent.name, inspection._replace(policy=inspection.policy._replace(write=anywhere))

    def _moves(self, left: Leftovers) -> Iterator[TestMove]:
        for _, inspection in self._inspections(left, left.originals):
            yield from guards.moved_tests(inspection)

    def _lost_tests(self, owed: OwedTests, moves: Sequence[TestMove]) -> list[Finding] | None:
        """Runs the check. None where that doesn't tell."""
        if owed.doubt:
            return [Finding(owed.doubt, rule="test-lost", source="guard")]
        verifier = self._session.verifier
        subagent = self._subagents.get(owed.subagent)
        verification = verifier.list_tests(LoopScope.whole(subagent, owed.files)) if subagent else Verification()
        outcomes = [result.outcome for result in verification.results if result.name == owed.check]
        has_passed = bool(outcomes) and not (verification.failing or verification.broken)
        listed = [case for outcome in outcomes for case in outcome.tests or ()]
        lost = [found._replace(advice="") for found in lost_tests(owed.cases, listed, [*moves, *verifier.ledger.moves])]
        return lost if has_passed or owed.are_lost or not lost else None

    def _objections(self, left: Leftovers, owed: OwedTests) -> list[Finding] | None:
        """Runs the tests as they were before a tidying. None while the tidied ones fail too, or no check runs them."""
        repo, tree, verifier = self._context.repo, self._session.tree, self._session.verifier
        edits = {edit.path: edit for _, each in self._inspections(left, left.originals) for edit in each.edits}
        if owed.edited_since and repo.commit_id(owed.since):
            start, edited = CommitTree(repo, owed.since), uncommitted(repo, owed.edited_since)
            waiting = [path for path in owed.edited_since if path in edited or not tree.is_tracked(path)]
            edits |= {path: FileChange(path, start, tree.tracker.glance) for path in waiting}
        doubted = [path for path in owed.tidied if path in edits]
        if not doubted:
            return []
        scopes = self._running_the_tests(owed, sorted(edits))
        if not scopes or any(each.failing or each.broken for each in map(verifier.list_tests, scopes)):
            return None
        sides = sides_of(inspection_of_leftovers(tree, self._context, scopes[0], edits, edits))
        tests = {path: edit.old_content for path, edit in edits.items() if sides[path] == "tests"}
        return [found for scope in scopes for found in verifier.tidied.objections_to_earlier(scope, doubted, tests)][:1]

    def _running_the_tests(self, owed: OwedTests, edited: Sequence[str]) -> list[LoopScope]:
        """The subagent that tidied. Where this run lacks its checks, as a goal's, those that the edits select."""
        own = self._subagents.get(owed.subagent)
        if own and own.verify:
            return [LoopScope.whole(own, owed.files)]
        config = self._context.config
        router = Router(config, self._context.invocation.trigger, named=[*config.subagents, LAST_GATE])
        scopes = [LoopScope.whole(other, router.matched(other, edited)) for other in all_subagents(config)]
        return [scope for scope in scopes if scope.files and any(check.run for check in scope.subagent.verify)]

    def _way_out(self, left: Leftovers, errors: Sequence[Finding]) -> str:
        undo = f"Take them back, with `ralph-ci undo {left.run_id}` or by hand"
        if left.committed:
            undo = "Revert or reset the commit that was made during that run, and take back the rest"
        if any(finding.rule == "secret" for finding in errors):
            return f"{undo}. Nothing allows a secret."
        keep = "commit them anew" if left.committed else "commit them"
        return f"{undo}. If they are meant, {keep}, or allow them {self._how_to_allow()}."

    def _how_to_allow(self) -> str:
        if self._context.invocation.in_hook:
            return f"with `{ALLOWING_VARIABLE}=1` before the git command"
        return f"with `{ALLOWING_FLAG}`"

"""What differs between a subagent's round and a goal's. Its steps are the same for both."""

from collections.abc import Sequence
from typing import Protocol

from ralph_ci.core import markers
from ralph_ci.core.findings import Finding, loop_warning
from ralph_ci.core.markers import Claim
from ralph_ci.core.text import counted, some_paths
from ralph_ci.engine.call import prompt
from ralph_ci.engine.call.prompt import Briefing, ShownChange
from ralph_ci.engine.context import RunContext
from ralph_ci.engine.round_record import RoundRecord
from ralph_ci.engine.routing import Router
from ralph_ci.engine.site import LoopScope
from ralph_ci.engine.work_tree import WorkTree
from ralph_ci.git.changes import existing
from ralph_ci.worktree.prompt_diffs import DiffsSince


class LoopPolicy(Protocol):
    """`SubagentPolicy` and `goals.policy.GoalPolicy` are the two."""

    def write_prompt(self, briefing: Briefing) -> str: ...

    def read_claim(self, answer: str) -> Claim:
        """What an answer says of itself."""

    def contradictions(self, record: RoundRecord) -> Sequence[Finding]:
        """Warnings where the evidence of a round speaks against its answer."""

    def adopt(self, scope: LoopScope, edited: Sequence[str]) -> LoopScope:
        """The loop's scope once it has edited these files."""


class SubagentPolicy:
    """Its prompt holds the change, and its answers end with markers."""

    def __init__(self, context: RunContext, tree: WorkTree, router: Router) -> None:
        self._context = context
        self._tree = tree
        self._router = router
        self._judged_files = frozenset(context.change.files)
        self._diffs = DiffsSince(context.repo, context.change.base or context.change.head)

    def write_prompt(self, briefing: Briefing) -> str:
        scope = briefing.scope
        subagent = scope.subagent._replace(context=scope.subagent.context_for(scope.files))
        briefing = briefing._replace(scope=scope._replace(subagent=subagent))
        return prompt.write_prompt(briefing, self._shown_change(briefing))

    def read_claim(self, answer: str) -> Claim:
        return markers.read_claim(answer)

    def contradictions(self, record: RoundRecord) -> Sequence[Finding]:
        return [loop_warning("claim", message) for message in contradictions_of(record)]

    def adopt(self, scope: LoopScope, edited: Sequence[str]) -> LoopScope:
        """What a loop edits within its own rules becomes its own, or `{files}` would never show it to a check."""
        new_files = set(self._router.matched(scope.subagent, edited)).difference(scope.files)
        if new_files:
            new_files.difference_update(scope.subagent_files)
        if not new_files:
            return scope
        return scope._replace(
            files=tuple(sorted({*scope.files, *new_files})),
            subagent_files=tuple(sorted({*scope.subagent_files, *new_files})),
        )

    def _shown_change(self, briefing: Briefing) -> ShownChange:
        scope = briefing.scope
        documents = [document.path for document in scope.subagent.context]
        if scope.subagent.prompt_file:
            documents.append(scope.subagent.prompt_file)
        candidates = dict.fromkeys([*scope.files, *briefing.edited_by_loop, *documents])
        changed = [path for path in candidates if self._has_changed(path)]
        diffed = changed[: prompt.MAX_FILES_DIFFED]
        listed = scope.files[: prompt.MAX_FILES_LISTED]
        return ShownChange(
            diff=self._diffs.diff(self._tree.current, diffed),
            intent=self._context.intent,
            changed_files=len(changed),
            is_about_whole_files=self._context.change.reviewed_since is None or not changed,
            deleted=frozenset(listed).difference(existing(self._context.repo, listed)),
        )

    def _has_changed(self, path: str) -> bool:
        if path in self._tree.fixes:
            return True
        if self._context.change.base:
            return path in self._judged_files
        return path in self._tree.current.differences


def contradictions_of(record: RoundRecord) -> list[str]:
    """Where the markers of a round's answer differ from what ralph-ci found, in sentences."""
    claim = record.call.claim
    messages = []

    found = record.verification.open_failures
    if claim.open_failures < found and not record.violations:
        claimed = counted(claim.open_failures, "open failure")
        messages.append(f"The agent claimed {claimed}, but the checks found {found}.")

    edited = sorted({*record.call_review.accepted, *(violation.path for violation in record.violations)})
    # The ledger's findings name tests, not the files that were taken back.
    edits_are_known = all(violation.rule != "test-lost" for violation in record.violations)
    if edits_are_known and claim.changed_files != len(edited):
        claimed = counted(claim.changed_files, "changed file")
        if edited:
            messages.append(f"The agent claimed {claimed}, but it changed {len(edited)}: {some_paths(edited)}.")
        else:
            messages.append(f"The agent claimed {claimed}, but no file changed.")

    if claim.changed_file_list is None:
        messages.append(f"The answer has no {markers.CHANGED_FILE_LIST} line.")
    return messages

"""The edits to the tests that a red loop's guards last refused, as a patch for a person who agrees with them."""

from collections.abc import Sequence

from ralph_ci.core.results import PROPOSAL_FILE, Proposal
from ralph_ci.core.text import head_and_tail, plain
from ralph_ci.core.trees import FileChange, Tree
from ralph_ci.engine.loop import Job
from ralph_ci.engine.session import Session
from ralph_ci.git.patches import merged_content
from ralph_ci.git.repository import Repository
from ralph_ci.git.secret_patches import shareable_patch
from ralph_ci.system.files import write_whole

_LONGEST_SHOWN = 6_000
_MOST_FINDINGS = 30


def propose(session: Session, jobs: Sequence[Job]) -> None:
    """At the end of a run: writes the patch, and gives each job its part for the reports."""
    repo = session.context.repo
    taken: set[str] = set()
    patches = []
    for loop in (loop for job in jobs for loop in job.loops):
        if loop.settled or not (loop.refused and loop.last):
            continue
        edits = [edit for edit in loop.refused.edits if edit.path not in taken]
        changes = _made_again(repo, edits, session.tree.tracker.glance)
        patch = shareable_patch(repo, changes)
        if not patch.content:
            continue
        files = tuple(change.path for change in changes if change.path not in patch.left_out)
        taken.update(files)
        patches.append(patch.content)
        findings = [finding for finding in loop.refused.findings if finding.path in files][:_MOST_FINDINGS]
        shown = head_and_tail(plain(patch.content.decode(errors="replace")), _LONGEST_SHOWN)
        reason = " ".join(filter(None, [loop.refused.reason, loop.last.call.claim.blocker]))
        loop.job.proposals.append(Proposal(files, tuple(findings), reason, shown))
    if patches:
        write_whole(session.context.folder / PROPOSAL_FILE, b"".join(patches))


def _made_again(repo: Repository, edits: Sequence[FileChange], now: Tree) -> list[FileChange]:
    """The refused edits, made on the files as they are now. Where those have moved on, what came since is kept."""
    changes = []
    for edit in edits:
        present, wanted = now.content(edit.path), edit.new_content
        if present and wanted and edit.old_content and present != edit.old_content:
            wanted = merged_content(repo, edit.old_content, present, wanted)
        change = FileChange.of(edit.path, present, wanted)
        if change.old != change.new and not change.opaque:
            changes.append(change)
    return changes

"""What is known of a loop's files beside the agent's answer: findings that are still open, and accepted ones."""

import os
from collections.abc import Sequence
from pathlib import Path

from ralph_ci.core.findings import Finding
from ralph_ci.core.markers import Claim
from ralph_ci.engine.call.calls import CallResult
from ralph_ci.engine.round_record import RoundRecord
from ralph_ci.engine.site import LoopScope
from ralph_ci.engine.work_tree import WorkTree
from ralph_ci.memory.accepted import Accepted, FileText, Holding, holding
from ralph_ci.memory.verdicts import VerdictCache


class KnownFindings:
    def __init__(self, accepted: Sequence[Accepted], tree: WorkTree, verdicts: VerdictCache) -> None:
        self._root = tree.tracker.repo.root
        self._accepted = accepted
        self._tree = tree
        self._verdicts = verdicts

    def accepted(self, scope: LoopScope) -> list[Finding]:
        """The accepted findings that concern the loop, as warnings that give the reason."""
        return [_as_warning(held) for held in self._holding(scope)]

    def left_open(self, scope: LoopScope) -> list[Finding]:
        """What earlier runs left open in the loop's files, for the prompt."""
        accepted = {held.finding.key for held in self._holding(scope)}
        earlier = self._verdicts.of(scope.subagent).open_findings.latest(scope.files)
        return [finding for finding in earlier if finding.key not in accepted]

    def complete(self, scope: LoopScope, call: CallResult) -> CallResult:
        """`call` with what stands open in unchanged files, which no answer can overlook, and without the accepted."""
        claim = call.claim
        if call.called:
            findings = [_from_root(self._root, scope.subagent.workdir, finding) for finding in claim.findings]
            claim = claim._replace(findings=tuple(findings))
        if not (call.answered or call.cached):
            return call._replace(claim=claim)
        claim = with_standing(claim, self._standing(scope))
        held = self._holding(scope)
        claim = without(claim, [finding for finding in claim.findings if self._is_accepted(finding, held)])
        return call._replace(claim=claim, remarks=(*call.remarks, *map(_as_warning, held)))

    def remember_green(self, scope: LoopScope) -> None:
        self._keep(scope, judged=scope.files, still_open=())

    def remember_stalled(self, record: RoundRecord) -> frozenset[str]:
        """Caches what the last round of a stalled loop left open. Gives the loop's files that are green even so."""
        scope = record.site.scope
        verdicts = self._verdicts.of(scope.subagent)
        if not self._judged_each_file(record):
            return frozenset()
        # What only repeats a check is that check's to find again, or to clear.
        checked_places = {(finding.path, finding.line) for finding in record.verification.failures}
        on_own_files = [finding for finding in _errors_of(record.call.claim) if finding.path in scope.files]
        still_open = [finding for finding in on_own_files if (finding.path, finding.line) not in checked_places]

        judged = {finding.path for finding in still_open}
        green = frozenset(scope.files if _all_is_placed(record, on_own_files) else ()).difference(judged)
        if green and verdicts.enabled:
            verdicts.remember(verdicts.keys(sorted(green), self._tree.listing()))
        self._keep(scope, judged=sorted(judged | green), still_open=still_open)
        return green

    def _judged_each_file(self, record: RoundRecord) -> bool:
        """Whether the round's answer speaks of each file alone, as it is now."""
        subagent = record.subagent
        if not subagent.per_file or subagent.call != "always" or record.call.had_wrap_up_order:
            return False
        if record.call.cached:
            return True
        if not record.answered or record.edited:
            return False
        verdicts = self._verdicts.of(subagent)
        if not verdicts.enabled:
            return True
        return verdicts.keys(record.site.scope.files, self._tree.listing()) == record.keys_at_call

    def _keep(self, scope: LoopScope, judged: Sequence[str], still_open: Sequence[Finding]) -> None:
        """The accepted findings are kept too, so that taking one out of the baseline opens it again."""
        verdicts = self._verdicts.of(scope.subagent)
        if not verdicts.keeps_findings or not judged:
            return
        by_path: dict[str, list[Finding]] = {}
        for finding in [*still_open, *(held.finding for held in self._holding(scope))]:
            by_path.setdefault(finding.path, []).append(finding)
        keys = verdicts.keys(judged, self._tree.listing())
        by_key = {key: by_path[path] for path, key in zip(judged, keys, strict=True) if path in by_path}
        verdicts.open_findings.keep(judged, by_key)

    def _standing(self, scope: LoopScope) -> list[Finding]:
        verdicts = self._verdicts.of(scope.subagent)
        if not verdicts.keeps_findings:
            return []
        standing = verdicts.open_findings.standing(verdicts.keys(scope.files, self._tree.listing()))
        return [finding for findings in standing.values() for finding in findings]

    def _holding(self, scope: LoopScope) -> list[Holding]:
        entries = [entry for entry in self._accepted if entry.subagent == scope.subagent.name]
        if entries and scope.subagent.per_file:
            # Those on another batch's files are that batch's to show.
            elsewhere = set(scope.subagent_files).difference(scope.files)
            entries = [entry for entry in entries if entry.path not in elsewhere]
        return holding(self._root, entries)

    def _is_accepted(self, finding: Finding, held: Sequence[Holding]) -> bool:
        lines = [place.line for place in held if place.entry.path == finding.path]
        if not lines:
            return False
        text = FileText.read(self._root, finding.path)
        return text is not None and text.line_of(finding) in lines


def with_standing(claim: Claim, standing: Sequence[Finding]) -> Claim:
    """Adds the `standing` findings, but for those at a place where `claim` has one in its own words."""
    reported = {(finding.path, finding.line) for finding in _errors_of(claim)}
    overlooked = [finding for finding in standing if (finding.path, finding.line) not in reported]
    if not overlooked:
        return claim
    own = claim.findings
    if not claim.open_failures:
        own = tuple(finding._replace(level="warning") for finding in own)
    return claim._replace(open_failures=claim.open_failures + len(overlooked), findings=(*own, *overlooked))


def without(claim: Claim, accepted: Sequence[Finding]) -> Claim:
    """Takes each of the `accepted` findings out of `claim`, and off its count."""
    if not accepted:
        return claim
    left = claim._replace(findings=tuple(finding for finding in claim.findings if finding not in accepted))
    taken_off = len(_errors_of(claim)) - len(_errors_of(left))
    # The agent may have listed an accepted finding without counting it: the others must still count.
    at_least = min(claim.open_failures, len(_errors_of(left)))
    return left._replace(open_failures=max(claim.open_failures - taken_off, at_least))


def _errors_of(claim: Claim) -> list[Finding]:
    """With a count of 0, an answer's findings are only warnings."""
    if not claim.open_failures:
        return []
    return [finding for finding in claim.findings if finding.level == "error"]


def _all_is_placed(record: RoundRecord, on_own_files: Sequence[Finding]) -> bool:
    """Whether all that is open is findings on the loop's files, so that nothing speaks against the other files."""
    claim = record.call.claim
    if record.verification.open_failures or record.violations or claim.changed_files or not on_own_files:
        return False
    return len(_errors_of(claim)) == len(on_own_files) and claim.open_failures <= len(on_own_files)


def _as_warning(held: Holding) -> Finding:
    return held.finding.excused(f"(accepted: {held.entry.reason})")._replace(rule="accepted")


def _from_root(root: Path, workdir: str, finding: Finding) -> Finding:
    """An agent names a file by its full path, from its own folder, or from the root."""
    path = finding.path
    if path.startswith(f"{root}/"):
        return finding._replace(path=path.removeprefix(f"{root}/"))
    if not path or not workdir:
        return finding
    below_workdir = os.path.normpath(os.path.join(workdir, path))
    if os.path.lexists(root / below_workdir):
        return finding._replace(path=below_workdir)
    return finding

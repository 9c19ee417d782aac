"""What is known of a loop's files beside the agent's answer: findings that are still open, and accepted ones."""

import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from ralph_ci.core.findings import Finding
from ralph_ci.core.markers import LONGEST_REVIEW, Claim, account_of
from ralph_ci.core.text import digest
from ralph_ci.engine.call.calls import CallResult
from ralph_ci.engine.round_record import RoundRecord
from ralph_ci.engine.site import LoopScope
from ralph_ci.engine.work_tree import WorkTree
from ralph_ci.memory.accepted import Acceptances, Accepted, Holding
from ralph_ci.memory.answers import Asides
from ralph_ci.memory.findings import Loose
from ralph_ci.memory.verdicts import SubagentVerdicts, VerdictCache


class _Answer(NamedTuple):
    record: RoundRecord
    tree_version: str
    files: Mapping[str, object]
    """Those that its findings name, as they were."""


class KnownFindings:
    def __init__(self, accepted: Sequence[Accepted], tree: WorkTree, verdicts: VerdictCache) -> None:
        self._root = tree.tracker.repo.root
        self._tree = tree
        self._verdicts = verdicts
        self._acceptances = Acceptances(self._root, accepted)
        self._excused: dict[tuple[str, tuple[str, ...]], list[Finding]] = {}
        """By subagent and a loop's files: what acceptances took off the count of its last answer."""
        self._last_answers: dict[str, _Answer] = {}
        """By subagent, where its findings count only for a whole tree."""

    def accepted(self, scope: LoopScope) -> list[Finding]:
        """The accepted findings that concern the loop, as warnings that give the reason."""
        return [held.excusing(held.finding) for held in self._holding(scope)]

    def left_open(self, scope: LoopScope) -> list[Finding]:
        """What earlier runs left open in the loop's files, for the prompt."""
        verdicts = self._verdicts.of(scope.subagent)
        latest = [*verdicts.open_findings.latest(scope.files), *verdicts.loose_findings.latest(scope.files)]
        earlier = list(dict.fromkeys([*latest, *self._standing(scope), *self._standing_loose(scope)]))
        if not earlier:
            return []
        held = self._holding(scope, also=[finding.path for finding in earlier])
        keys = {place.finding.key for place in held}
        excused = self._acceptances.excuses(earlier, held)
        return [finding for finding in earlier if finding.key not in keys and finding not in excused]

    def complete(self, scope: LoopScope, call: CallResult) -> CallResult:
        """`call` with what stands open in unchanged files, which no answer can overlook, and without the accepted."""
        claim = call.claim
        if call.called:
            findings = [_from_root(self._root, scope.subagent.workdir, finding) for finding in claim.findings]
            notes = [_from_root(self._root, scope.subagent.workdir, note) for note in claim.notes]
            claim = claim._replace(findings=tuple(findings), notes=tuple(notes))
        if call.cached:
            verdicts = self._verdicts.of(scope.subagent)
            notes_then, account = verdicts.answers.asides(verdicts.keys(scope.files, self._tree.listing()))
            call, claim = call._replace(answer=account), claim._replace(notes=notes_then)
        if not (call.answered or call.cached):
            return call._replace(claim=claim)
        loose = self._standing_loose(scope)
        if claim.open_failures > sum(bool(finding.path) for finding in _errors_of(claim)):
            loose = [finding for finding in loose if finding.path]  # it may be counting those again
        claim = with_standing(claim, [*self._standing(scope), *loose])
        held = self._holding(scope, also=[finding.path for finding in claim.findings])
        excused = self._acceptances.excuses(claim.findings, held)
        self._excused[scope.subagent.name, scope.files] = [found for found in _errors_of(claim) if found in excused]
        # The same line may have a new fault, so what was taken off is shown in its own words too.
        shown = {place.finding: place for place in held} | excused
        warnings = dict.fromkeys(place.excusing(finding) for finding, place in shown.items())
        return call._replace(claim=without(claim, excused), remarks=(*call.remarks, *warnings))

    def earlier_blocker(self, scope: LoopScope) -> str:
        """What blocked the last run on this tree, whatever its `--context` was; empty if nothing did."""
        return self._verdicts.of(scope.subagent).answers.blocker(lambda: self._tree_keys(scope))

    def remember_asides(self, record: RoundRecord) -> None:
        """Keeps an answer's blocker for the next prompt, and its other words for a run that needs no call."""
        scope, claim = record.site.scope, record.call.claim
        verdicts = self._verdicts.of(scope.subagent)
        verdicts.answers.keep_blocker(lambda: self._tree_keys(scope), claim.blocker or "")
        account = account_of(record.call.answer, LONGEST_REVIEW) if scope.subagent.review_only else ""
        if not ((claim.notes or account) and verdicts.enabled):
            return
        keys = verdicts.keys(scope.files, self._tree.listing())
        key_of_file = dict(zip(scope.files, keys, strict=False))
        by_key: dict[str, list[Finding]] = {keys[0]: []}
        for note in claim.notes:
            by_key.setdefault(key_of_file.get(note.path, keys[0]), []).append(note)
        verdicts.answers.keep_asides({key: Asides(tuple(notes), account) for key, notes in by_key.items()})

    def _tree_keys(self, scope: LoopScope) -> list[str]:
        """Without what the checks left behind, and with it, as the next run finds it where git doesn't ignore that."""
        batch = scope.files if scope.subagent.per_file else ()
        listings = (self._tree.listing(), self._tree.current.listing())
        return [digest(batch, listing.digest(sorted(listing))) for listing in listings]

    def remember_green(self, scope: LoopScope) -> None:
        self._last_answers.pop(scope.subagent.name, None)
        self._keep(scope, judged=scope.files, still_open=(), is_final=True)
        self._keep_loose(scope, ())

    def remember_answer(self, record: RoundRecord) -> None:
        """Caches what a round left open, since its loop may end in any way, even by a kill."""
        if record.answered:
            self._keep(record.site.scope, record.site.scope.files, _own_findings(record), is_final=False)
            self._keep_loose(record.site.scope, _loose_findings(record))
            if not record.subagent.per_file and self._verdicts.of(record.subagent).keeps_findings:
                listing = self._tree.listing()
                files = {finding.path: listing.get(finding.path) for finding in _own_findings(record)}
                self._last_answers[record.subagent.name] = _Answer(record, self._tree.version, files)

    def carry_to_final_tree(self) -> None:
        """The run reports as open what a loop left before others edited, so the next must find it on this tree."""
        for record, tree_version, files in list(self._last_answers.values()):
            if tree_version == self._tree.version or self._tree.fault:
                continue
            listing = self._tree.listing()
            if all(listing.get(path) == state for path, state in files.items()):
                self.remember_answer(record)

    def remember_stalled(self, record: RoundRecord) -> frozenset[str]:
        """Spares what a stalled loop left open further calls. Gives the loop's files that are green even so."""
        scope = record.site.scope
        if not self._judged_each_file(record):
            return frozenset()
        still_open = _own_findings(record)
        judged = {finding.path for finding in still_open}
        green = frozenset(scope.files if _all_is_placed(record) else ()).difference(judged)
        self._keep(scope, judged=sorted(judged | green), still_open=still_open, is_final=True)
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

    def _keep(self, scope: LoopScope, judged: Sequence[str], still_open: Sequence[Finding], *, is_final: bool) -> None:
        """A final verdict is green or lists findings, never both, so that losing one entry can't turn it green.

        The accepted findings are listed too, so that taking one out of the baseline opens it again.
        """
        verdicts = self._verdicts.of(scope.subagent)
        if not verdicts.keeps_findings or (scope.files and not judged):
            return
        accepted = [held.finding for held in self._holding(scope)]
        excused = self._excused.get((scope.subagent.name, scope.files), ())
        findings = dict.fromkeys([*still_open, *excused])
        reported = {(finding.path, finding.line) for finding in findings}
        kept = [*findings, *(finding for finding in accepted if (finding.path, finding.line) not in reported)]
        keys = verdicts.keys(judged, self._tree.listing())
        if scope.subagent.per_file and judged:
            by_path: dict[str, list[Finding]] = {}
            for finding in kept:
                by_path.setdefault(finding.path, []).append(finding)
            by_key = {key: by_path.get(path, []) for path, key in zip(judged, keys, strict=True)}
        else:
            by_key = {keys[0]: kept}
        # It rests on an acceptance in a file that none of the keys covers.
        if scope.subagent.per_file and not {finding.path for finding in excused}.issubset(scope.files):
            is_final = False
        verdicts.open_findings.keep(judged, by_key, is_final=is_final)
        if is_final:
            verdicts.remember([key for key, findings in by_key.items() if not findings])

    def _standing(self, scope: LoopScope) -> list[Finding]:
        verdicts = self._verdicts.of(scope.subagent)
        if not verdicts.keeps_findings:
            return []
        return verdicts.open_findings.standing(verdicts.keys(scope.files, self._tree.listing()))

    def _keep_loose(self, scope: LoopScope, findings: Sequence[Finding]) -> None:
        verdicts = self._verdicts.of(scope.subagent)
        if verdicts.keeps_findings:
            # Under a second key, one that stands already would outlast a change that ends it.
            known = {(finding.path, finding.line) for finding in self._standing_loose(scope)}
            new = tuple(finding for finding in findings if (finding.path, finding.line) not in known)
            verdicts.loose_findings.keep(Loose(scope.files, new), partial(self._loose_key, verdicts))

    def _standing_loose(self, scope: LoopScope) -> list[Finding]:
        verdicts = self._verdicts.of(scope.subagent)
        if not verdicts.keeps_findings:
            return []
        return verdicts.loose_findings.standing(scope.files, partial(self._loose_key, verdicts))

    def _loose_key(self, verdicts: SubagentVerdicts, entry: Loose) -> str:
        listing = self._tree.listing()
        named = sorted({finding.path for finding in entry.findings})
        return digest(verdicts.keys(entry.files, listing), [(path, listing.get(path)) for path in named])

    def _holding(self, scope: LoopScope, also: Iterable[str] = ()) -> list[Holding]:
        """For a loop that judges each file alone, only those in its own files and in `also`."""
        paths = [*scope.files, *also] if scope.subagent.per_file else None
        return self._acceptances.holding(scope.subagent.name, paths)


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


def without(claim: Claim, accepted: Collection[Finding]) -> Claim:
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


def _beyond_the_checks(record: RoundRecord) -> list[Finding]:
    """The answer's errors. What only repeats a check is that check's to find, or clear."""
    checked_places = {(finding.path, finding.line) for finding in record.verification.failures}
    return [found for found in _errors_of(record.call.claim) if (found.path, found.line) not in checked_places]


def _own_findings(record: RoundRecord) -> list[Finding]:
    """Those that the cache's keys cover."""
    scope = record.site.scope
    files = set(scope.files)
    placed = (finding for finding in _beyond_the_checks(record) if finding.path)
    return [finding for finding in placed if finding.path in files or not scope.subagent.per_file]


def _loose_findings(record: RoundRecord) -> list[Finding]:
    """The others: in a file outside the batch, in none, or only counted."""
    call, claim = record.call, record.call.claim
    own = set(_own_findings(record))
    others = [finding for finding in _beyond_the_checks(record) if finding not in own]
    # A count that a check explains says nothing of the files.
    if claim.open_failures <= record.verification.open_failures:
        return [finding for finding in others if finding.path]
    unnamed = claim.open_failures - len(_errors_of(claim)) - record.verification.open_failures
    if unnamed > 0:
        message = f"The agent counted {unnamed} open, and named no place. {account_of(call.answer)}"
        others.append(Finding(message.strip(), source="agent"))
    return others


def _all_is_placed(record: RoundRecord) -> bool:
    """Whether all that is open is findings on the loop's files, so that nothing speaks against the other files."""
    claim = record.call.claim
    own = _own_findings(record)
    if record.verification.open_failures or record.violations or claim.changed_files or not own:
        return False
    return len(_errors_of(claim)) == len(own) and claim.open_failures <= len(own)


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

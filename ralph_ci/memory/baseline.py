"""Old failures: findings on file, without line numbers, that no longer fail a run."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from ralph_ci.checks.output import ADVICE, failed_test_name
from ralph_ci.core.check import UNPARSED, CheckOutcome
from ralph_ci.core.config import BASELINE_NAME, MAX_BASELINE_BYTES
from ralph_ci.core.errors import UsageError
from ralph_ci.core.findings import TEST_FAILED, Finding
from ralph_ci.core.text import decode_saved
from ralph_ci.memory.measures import measure_in

FORMAT = 1
_MOST_ALIKE = 1_000  # the file's counts are anyone's
# Line numbers and addresses inside a message, which change while the fault stays.
_MOVING = r"(?:(?<=\bline )|(?<=\bLine ))[0-9]+|(?<=\.\w\w:)[0-9:]+|(?<=\.\w\w\w:)[0-9:]+|(?<= at 0x)[0-9a-f]+"


class OldFailure(NamedTuple):
    path: str
    rule: str
    message: str


_KEYS = ("subagent", "check", *OldFailure._fields)


def old_failure(finding: Finding) -> OldFailure:
    """A failed test is known by its name alone: its message holds times, paths and random values."""
    if finding.rule == TEST_FAILED:
        message = failed_test_name(finding.message)
    elif finding.rule == "placeholder":
        message = re.sub(_MOVING, "N", finding.message.partition(ADVICE)[0])
    else:
        message = re.sub(_MOVING, "N", finding.message)
    return OldFailure(finding.path, finding.rule, message)


def can_be_baselined(finding: Finding) -> bool:
    return finding.level == "error" and finding.rule not in (UNPARSED, "check-changed-file")


def _entries(outcome: CheckOutcome) -> Counter[OldFailure]:
    return Counter(map(old_failure, filter(can_be_baselined, outcome.findings)))


def _match(known: Counter[OldFailure], now: Counter[OldFailure]) -> tuple[Counter[OldFailure], Counter[OldFailure]]:
    """Those of `now` that are old, and those of `known` that are gone.

    One whose measure changed is still old while it is no further from its limit.
    """
    old = now & known
    gone = known - now
    recorded = _by_wording(gone)
    for wording, measured in _by_wording(now - known).items():
        candidates = recorded.get(wording, [])
        # The furthest goes first, since fewer entries can stand for it.
        for distance, failure in reversed(measured):
            if candidates and distance <= candidates[-1][0]:
                _, entry = candidates.pop()
                old[failure] += 1
                gone[entry] -= 1
    return old, +gone


def _by_wording(failures: Counter[OldFailure]) -> dict[object, list[tuple[float, OldFailure]]]:
    """Those with a measure, each with its distance from the limit, the nearest first."""
    groups: dict[object, list[tuple[float, OldFailure]]] = defaultdict(list)
    for failure, count in failures.items():
        measure = measure_in(failure.message)
        if measure and failure.rule != TEST_FAILED:
            wording = (failure.path, failure.rule, measure.wording, measure.is_above)
            groups[wording] += [(measure.distance, failure)] * min(count, _MOST_ALIKE)
    return {wording: sorted(group) for wording, group in groups.items()}


def _saw_everything(outcome: CheckOutcome) -> bool:
    return not outcome.broken and all(finding.rule != UNPARSED for finding in outcome.findings)


class Baseline:
    def __init__(self, raw: bytes | None) -> None:
        if raw is None:
            self._known = {}
        else:
            self._known = _parse(raw)

    def forgive(self, subagent: str, check: str, outcome: CheckOutcome) -> CheckOutcome:
        """Each entry turns one finding into a warning, and takes it out of what the agent reads."""
        known = self._known.get((subagent, check))
        if not known:
            return outcome
        left, _ = _match(known, _entries(outcome))
        findings = []
        for finding in outcome.findings:
            entry = old_failure(finding)
            if can_be_baselined(finding) and left[entry] > 0:
                left[entry] -= 1
                finding = finding._replace(level="warning", message=f"{finding.message} (in the baseline)")
            findings.append(finding)
        if tuple(findings) == outcome.findings:
            return outcome
        new = (outcome.excerpts.get(finding, str(finding)) for finding in findings if finding.level == "error")
        # Excerpts can end alike, as with a server's log.
        paragraphs = dict.fromkeys(paragraph for excerpt in new for paragraph in excerpt.split("\n\n"))
        return outcome._replace(findings=tuple(findings), output="\n\n".join(paragraphs))

    def outdated(self, subagent: str, check: str, outcome: CheckOutcome, files: Sequence[str] | None) -> list[Finding]:
        """Warnings for the entries that the check would have found, and didn't."""
        known = self._known.get((subagent, check))
        if not known or not _saw_everything(outcome):
            return []
        seen = None if files is None else set(files)
        _, gone = _match(known, _entries(outcome))
        advice = "This old failure is gone; run `ralph-ci baseline` so that it can't come back"
        return [
            Finding(f"{advice}: {entry.message}", entry.path, level="warning", rule="baseline-outdated")
            for entry in gone
            if seen is None or entry.path in seen
        ]

    def renewed(self, outcomes: Mapping[tuple[str, str], CheckOutcome], *, keep_others: bool = False) -> "Baseline":
        """A check that broke off keeps its old entries, since it can't tell which are gone."""
        renewed = Baseline(None)
        if keep_others:
            renewed._known = dict(self._known)
        for check, outcome in outcomes.items():
            kept = Counter[OldFailure]() if _saw_everything(outcome) else self._known.get(check, Counter())
            renewed._known[check] = _entries(outcome) | kept
        return renewed

    def counts(self) -> Counter[tuple[str, ...]]:
        """By subagent, check, path, rule and message."""
        counts: Counter[tuple[str, ...]] = Counter()
        for check, entries in self._known.items():
            for entry, count in entries.items():
                counts[(*check, *entry)] = count
        return counts

    def render(self) -> bytes:
        """Sorted, with one entry a line, so that it diffs and merges well."""
        records = (dict(zip(_KEYS, key, strict=True), count=count) for key, count in sorted(self.counts().items()))
        lines = ",".join(f"\n    {json.dumps(record, ensure_ascii=False)}" for record in records)
        # For a file name that isn't UTF-8, `backslashreplace` writes just the escape that JSON wants.
        return f'{{\n  "format": {FORMAT},\n  "findings": [{lines}\n  ]\n}}\n'.encode(errors="backslashreplace")


def _parse(raw: bytes) -> dict[tuple[str, str], Counter[OldFailure]]:
    if len(raw) > MAX_BASELINE_BYTES:
        raise _unusable(f"it is over {MAX_BASELINE_BYTES // 2**20} MiB")
    try:
        document = json.loads(decode_saved(raw))
    except (ValueError, RecursionError) as error:
        if re.search(rb"^<{7} ", raw, re.MULTILINE):
            raise _unusable("it holds a merge conflict") from None
        raise _unusable(f"it is not JSON ({error})") from None
    if not isinstance(document, dict) or not isinstance(document.get("format"), int):
        raise _unusable("it has no `format` number")
    if document["format"] != FORMAT:
        raise _unusable(f"it has format {document['format']}, and this version of ralph-ci reads {FORMAT}")
    if not isinstance(document.get("findings"), list):
        raise _unusable("it has no list of `findings`")
    known: dict[tuple[str, str], Counter[OldFailure]] = {}
    for number, record in enumerate(document["findings"], 1):
        if not _is_record(record):
            raise _unusable(f"finding {number} needs a subagent, check, path, rule, message and count")
        entries = known.setdefault((record["subagent"], record["check"]), Counter())
        entries[OldFailure(record["path"], record["rule"], record["message"])] += record["count"]
    return known


def _is_record(record: Any) -> bool:
    return (
        isinstance(record, dict)
        and all(isinstance(record.get(key), str) for key in _KEYS)
        and isinstance(record.get("count"), int)
        and record["count"] > 0
    )


def _unusable(cause: str) -> UsageError:
    return UsageError(
        f"{BASELINE_NAME} can't be used: {cause}. Restore it, or run `ralph-ci baseline` to write it anew."
    )

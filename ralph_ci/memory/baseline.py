"""Old failures: findings on file, without line numbers, that no longer fail a run."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from ralph_ci.core.check import UNPARSED, CheckOutcome
from ralph_ci.core.config import BASELINE_NAME, MAX_BASELINE_BYTES
from ralph_ci.core.errors import UsageError
from ralph_ci.core.findings import TEST_FAILED, Finding, Key, released_message, released_test_name
from ralph_ci.core.text import decode_saved, one_line
from ralph_ci.memory.accepted import Accepted
from ralph_ci.memory.measures import measure_in

FORMAT = 1
"""Fields may be added within a format. An entry without one is known by what it has."""
_TEXT_FIELDS = ("subagent", "check", "path", "rule", "message")
_MOST_ALIKE = 1_000  # the file's counts are anyone's
_LONGEST_RELEASED_NAME = 1_000


def can_be_baselined(finding: Finding) -> bool:
    return finding.level == "error" and finding.rule not in (UNPARSED, "check-changed-file")


def _entries(outcome: CheckOutcome) -> Counter[Key]:
    return Counter(finding.key for finding in outcome.findings if can_be_baselined(finding))


def _match_keys(known: Counter[Key], now: Counter[Key]) -> tuple[Counter[Key], Counter[Key]]:
    """Those of `now` that are old, and those of `known` that are gone.

    An entry up to 0.2.0 holds only the start of a name or of a long message, and stands for one failure that it fits.
    """
    old = now & known
    gone = known - now
    for key, count in (now - known).items():
        if key.test:
            entry = Key(key.path, key.rule, released_test_name(one_line(key.message, _LONGEST_RELEASED_NAME)))
        else:
            entry = Key(key.path, key.rule, released_message(key.message))
        fitting = min(count, gone[entry])
        old[key] += fitting
        gone[entry] -= fitting
    return +old, +gone


def _match(known: Counter[Key], now: Counter[Key]) -> tuple[Counter[Key], Counter[Key]]:
    """Like `_match_keys`, but one whose measure changed is still old while it is no further from its limit."""
    old, gone = _match_keys(known, now)
    recorded = _by_wording(gone)
    for wording, measured in _by_wording(now - old).items():
        candidates = recorded.get(wording, [])
        # The furthest goes first, since fewer entries can stand for it.
        for distance, failure in reversed(measured):
            if candidates and distance <= candidates[-1][0]:
                _, entry = candidates.pop()
                old[failure] += 1
                gone[entry] -= 1
    return old, +gone


def _by_wording(failures: Counter[Key]) -> dict[object, list[tuple[float, Key]]]:
    """Those with a measure, each with its distance from the limit, the nearest first."""
    groups: dict[object, list[tuple[float, Key]]] = defaultdict(list)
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
        document = {"findings": []} if raw is None else _read(raw)
        self._known = _findings_in(document)
        self._exit_codes = _exit_codes_in(document)
        """How each check with entries ended. Releases up to 0.2.0 recorded none."""

    @property
    def total(self) -> int:
        return sum(entries.total() for entries in self._known.values())

    def forgive(self, subagent: str, check: str, outcome: CheckOutcome) -> CheckOutcome:
        """Each entry turns one finding into a warning, and takes it out of what the agent reads."""
        known = self._known.get((subagent, check))
        if not known:
            return outcome
        left, _ = _match(known, _entries(outcome))
        findings = []
        for finding in outcome.findings:
            entry = finding.key
            if can_be_baselined(finding) and left[entry] > 0:
                left[entry] -= 1
                finding = finding.as_reported().excused("(in the baseline)")
            findings.append(finding)
        if tuple(findings) == outcome.findings:
            return outcome
        if self._ended_worse(subagent, check, outcome) and _saw_everything(outcome):
            recorded = self._exit_codes[subagent, check]
            message = f"`{check}` failed with exit {outcome.exit_code}, but the baseline has exit {recorded}."
            advice = "It may have broken off. If it didn't, run `ralph-ci baseline`."
            return outcome._replace(findings=(*findings, Finding(message, rule=UNPARSED, advice=advice)))
        return outcome.with_fewer_errors(findings)

    def _ended_worse(self, subagent: str, check: str, outcome: CheckOutcome) -> bool:
        recorded = self._exit_codes.get((subagent, check))
        return recorded is not None and (outcome.exit_code or 0) > recorded

    def outdated(self, subagent: str, check: str, outcome: CheckOutcome, files: Sequence[str] | None) -> list[Finding]:
        """Warnings for the entries that the check would have found, and didn't."""
        known = self._known.get((subagent, check))
        if not known or not _saw_everything(outcome) or self._ended_worse(subagent, check, outcome):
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
        renewed._exit_codes = dict(self._exit_codes)
        for check, outcome in outcomes.items():
            entries = _entries(outcome)
            if not _saw_everything(outcome):
                _, unseen = _match_keys(self._known.get(check, Counter()), entries)
                entries += unseen
            elif outcome.exit_code is not None:
                renewed._exit_codes[check] = outcome.exit_code
            renewed._known[check] = entries
        return renewed

    def without(self, subagent: str) -> "Baseline":
        part = Baseline(None)
        part._known = {check: entries for check, entries in self._known.items() if check[0] != subagent}
        part._exit_codes = self._exit_codes
        return part

    def changes_since(self, earlier: "Baseline") -> tuple[int, int]:
        """How many entries were added, and how many dropped."""
        kept = 0
        for check, entries in self._known.items():
            old, _ = _match_keys(earlier._known.get(check, Counter()), entries)
            kept += old.total()
        return self.total - kept, earlier.total - kept

    def render(self, accepted: Iterable[Accepted] = ()) -> bytes:
        """Sorted, with one entry a line, so that it diffs and merges well."""
        findings = [
            _record(subagent, check, key, count)
            for (subagent, check), entries in sorted(self._known.items())
            for key, count in sorted(entries.items())
        ]
        parts = [f'  "format": {FORMAT}', _listed("findings", findings)]
        checks = [
            {"subagent": subagent, "check": check, "exit": code}
            for (subagent, check), code in sorted(self._exit_codes.items())
            if self._known.get((subagent, check))
        ]
        if checks:
            parts.append(_listed("checks", checks))
        if records := [entry._asdict() for entry in sorted(accepted)]:
            parts.append(_listed("accepted", records))
        # For a file name that isn't UTF-8, `backslashreplace` writes just the escape that JSON wants.
        return ("{\n" + ",\n".join(parts) + "\n}\n").encode(errors="backslashreplace")


def _record(subagent: str, check: str, key: Key, count: int) -> dict[str, object]:
    record = {"subagent": subagent, "check": check, **key._asdict(), "count": count}
    if not key.test:
        del record["test"]
    return record


def _listed(name: str, records: Iterable[Mapping[str, object]]) -> str:
    lines = ",".join(f"\n    {json.dumps(record, ensure_ascii=False)}" for record in records)
    return f'  "{name}": [{lines}\n  ]'


def _read(raw: bytes) -> dict[str, Any]:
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
    return document


def _exit_codes_in(document: Mapping[str, Any]) -> dict[tuple[str, str], int]:
    records = document.get("checks", [])
    if not isinstance(records, list):
        raise _unusable("its `checks` are no list")
    codes = {}
    for number, record in enumerate(records, 1):
        match record:
            case {"subagent": str(subagent), "check": str(check), "exit": int(code)}:
                codes[subagent, check] = code
            case _:
                raise _unusable(f"check {number} needs a subagent, check and exit")
    return codes


def _findings_in(document: Mapping[str, Any]) -> dict[tuple[str, str], Counter[Key]]:
    known: dict[tuple[str, str], Counter[Key]] = {}
    for number, record in enumerate(document["findings"], 1):
        if not _is_record(record):
            raise _unusable(f"finding {number} needs a subagent, check, path, rule, message and count")
        key = Key(record["path"], record["rule"], record["message"], tuple(record.get("test", ())))
        entries = known.setdefault((record["subagent"], record["check"]), Counter())
        entries[key] += record["count"]
    return known


def _is_record(record: Any) -> bool:
    return (
        isinstance(record, dict)
        and all(isinstance(record.get(key), str) for key in _TEXT_FIELDS)
        and isinstance(test := record.get("test", []), list)
        and all(isinstance(name, str) for name in test)
        and isinstance(record.get("count"), int)
        and record["count"] > 0
    )


def _unusable(cause: str) -> UsageError:
    return UsageError(
        f"{BASELINE_NAME} can't be used: {cause}. Restore it, or run `ralph-ci baseline` to write it anew."
    )

"""What a model's accepted edits did, for the reviewer: which files, which failures, and why in its own words."""

from collections.abc import Collection, Sequence

from ralph_ci.core.findings import Finding
from ralph_ci.core.markers import account_of
from ralph_ci.core.results import Repair
from ralph_ci.core.text import one_line
from ralph_ci.engine.round_record import RoundRecord

_MOST_MENDED = 10
_LONGEST_EXPLANATION = 2_000


def repair_in(record: RoundRecord) -> Repair | None:
    """None where the round's call left no edit."""
    if not record.call_review.accepted:
        return None
    still_open = {_without_line(finding) for finding in record.verification.failures}
    mended = [finding for finding in record.failures_at_call if _without_line(finding) not in still_open]
    # A check that broke says nothing of what is gone.
    if record.verification.broken:
        mended = []
    return Repair(
        files=tuple(sorted(record.call_review.accepted)),
        explanation=account_of(record.call.answer),
        mended=tuple(mended[:_MOST_MENDED]),
    )


def lasting_repairs(repairs: Sequence[Repair], fixed_files: Collection[str]) -> tuple[Repair, ...]:
    """Without the files that later edits have put back as they were."""
    lasting = []
    for repair in repairs:
        if files := tuple(path for path in repair.files if path in fixed_files):
            lasting.append(repair._replace(files=files))
    return tuple(lasting)


def explanation_of(repairs: Sequence[Repair]) -> str:
    accounts = dict.fromkeys(repair.explanation for repair in repairs)
    return one_line(" ".join(accounts), _LONGEST_EXPLANATION)


def _without_line(finding: Finding) -> Finding:
    """An edit above a failure moves it, and doesn't mend it."""
    return finding._replace(line=None)

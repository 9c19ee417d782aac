"""What each check found on the default branch's commits."""

from collections.abc import Mapping
from typing import NamedTuple

from ralph_ci.core.history import KEPT_DAYS
from ralph_ci.memory.store import ENTRIES, Kind, Store

KEPT_COMMITS = 10


class FailureRecord(NamedTuple):
    commit: str
    failures: str
    """In the format of the baseline."""


# Beside `cache/` and not in it, since a host keeps that folder for requests too.
RECORDS = Kind(
    "failures", tuple[FailureRecord, ...], KEPT_DAYS, tables=ENTRIES._replace(file="failures/records-1.sqlite")
)
"""Oldest first, under a digest of the check's subagent, name and command."""


def add_records(store: Store, commit: str, failures_by_check: Mapping[str, str]) -> None:
    records = store.get(RECORDS, list(failures_by_check))
    for check, failures in failures_by_check.items():
        others = [record for record in records.get(check, ()) if record.commit != commit]
        records[check] = (*others, FailureRecord(commit, failures))[-KEPT_COMMITS:]
    store.put(RECORDS, records)

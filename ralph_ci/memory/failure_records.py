"""What each check found on the default branch's commits. Any damage to the file is only a miss."""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ralph_ci.core.results import typed
from ralph_ci.system.files import write_whole

FORMAT = 1
KEPT_COMMITS = 10


class FailureRecord(NamedTuple):
    check: str
    """A digest of its subagent, name and command."""
    commit: str
    failures: str
    """In the format of the baseline."""


def read_file(file: Path) -> bytes:
    try:
        return file.read_bytes()
    except OSError:
        return b""


def parse_records(raw: bytes) -> Sequence[FailureRecord]:
    """Oldest first."""
    try:
        document = json.loads(raw)
        if document["format"] != FORMAT:
            return ()
        records: Sequence[FailureRecord] = typed(document["records"], tuple[FailureRecord, ...], "records")
    except (ValueError, LookupError, TypeError, RecursionError):
        return ()
    return records


def add_records(file: Path, commit: str, failures_by_check: Mapping[str, str]) -> None:
    records_by_check: dict[str, list[FailureRecord]] = {}
    for record in parse_records(read_file(file)):
        if record.commit != commit or record.check not in failures_by_check:
            records_by_check.setdefault(record.check, []).append(record)
    for check, failures in failures_by_check.items():
        records_by_check.setdefault(check, []).append(FailureRecord(check, commit, failures))
    kept = [record._asdict() for records in records_by_check.values() for record in records[-KEPT_COMMITS:]]
    with suppress(OSError):
        write_whole(file, json.dumps({"format": FORMAT, "records": kept}).encode())

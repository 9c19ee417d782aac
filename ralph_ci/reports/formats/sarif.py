"""`results.sarif` (SARIF 2.1.0), for GitHub's code scanning and for editors."""

import json
import os
from typing import Any
from urllib.parse import quote

from ralph_ci import __version__
from ralph_ci.core.results import RUN_FILE, RunResult
from ralph_ci.core.text import counted, one_line, printable_path
from ralph_ci.reports import wording
from ralph_ci.reports.findings import Weighed, Weight, fingerprinted, fitting, for_code_hosts
from ralph_ci.reports.folder import Logs

_SCHEMA = "https://json.schemastore.org/sarif-2.1.0.json"
_LEVEL: dict[Weight, str] = {"failure": "error", "advisory": "warning", "warning": "warning", "mended": "note"}
# GitHub refuses a whole file over 25,000 results or 10 MB gzipped.
_MOST_RESULTS = 25_000
_MOST_CHARACTERS = 8_000_000


def render(result: RunResult, _logs: Logs) -> bytes:
    findings = for_code_hosts(result)
    kept = fitting(findings, count=_MOST_RESULTS, characters=_MOST_CHARACTERS)
    notes = list(result.notices)
    if left_out := len(findings) - len(kept):
        notes.append(f"Left out to keep within GitHub's limits: {counted(left_out, 'finding')}. {RUN_FILE} has all.")
    rules = [{"id": rule, "shortDescription": {"text": rule}} for rule in dict.fromkeys(map(_rule_id, kept))]
    run = {
        "tool": {"driver": {"name": "ralph-ci", "version": result.version or __version__, "rules": rules}},
        "invocations": [
            {
                "executionSuccessful": result.status in ("green", "red"),
                "exitCode": result.exit_code,
                "exitCodeDescription": one_line(f"{wording.headline(result)} {result.reason}", 2_000),
                "toolExecutionNotifications": [{"message": _message(one_line(note, 2_000))} for note in notes],
            }
        ],
        "results": [_result(item, fingerprint) for item, fingerprint in fingerprinted(kept)],
    }
    return json.dumps({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}).encode() + b"\n"


def _result(item: Weighed, fingerprint: str) -> dict[str, Any]:
    place = {
        "artifactLocation": {"uri": _uri(item.finding.path), "uriBaseId": "%SRCROOT%"},
        "region": {"startLine": item.finding.line},
    }
    return {
        "ruleId": _rule_id(item),
        "level": _LEVEL[item.weight],
        "message": _message(item.message),
        "locations": [{"physicalLocation": place}],
        "partialFingerprints": {"ralphCi/v1": fingerprint},
        "properties": {"source": item.finding.source},
    }


def _rule_id(item: Weighed) -> str:
    return one_line(f"{item.subagent}/{item.rule}", 255)


def _message(text: str) -> dict[str, str]:
    """A message with no links: even in SARIF's plain text, `[words](address)` is one."""
    return {"text": text.replace("](", "] (")}


def _uri(path: str) -> str:
    try:
        return quote(os.fsencode(path))
    except UnicodeEncodeError:  # half of a surrogate pair, from a check's own JSON
        return quote(printable_path(path))

"""SARIF 2.1.0."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypeAlias
from urllib.parse import unquote, urljoin

from ralph_ci.checks.output import BadReport, Found, Report
from ralph_ci.checks.output.places import Places
from ralph_ci.core.text import decode_saved

Json: TypeAlias = dict[str, Any]


def read_sarif(file: Path, places: Places, *, tool_failed: bool) -> Report:
    """Errors are failures even after exit 0, which many scanners always give; warnings only when the tool failed."""
    failing_levels = ("error", "warning") if tool_failed else ("error",)
    try:
        # Tools on Windows may write Windows-1252, which `json.loads` refuses as bytes.
        runs = json.loads(decode_saved(file.read_bytes()))["runs"]
        if not isinstance(runs, list):
            raise BadReport("its `runs` is no list")
        found = [each for run in runs for each in _read_run(run, places, failing_levels)]
        doubt = _why_unfinished(runs)
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise BadReport(f"it is not SARIF 2.1 ({type(error).__name__}: {error})") from None
    return Report(found, doubt=doubt)


def _why_unfinished(runs: list[Json]) -> str | None:
    """A clean scan has an empty list of results. One that never ran has none."""
    if not runs or not all(isinstance(run.get("results"), list) for run in runs):
        return "it has no `results`, so nothing was scanned"
    invocations = [invocation for run in runs for invocation in run.get("invocations") or ()]
    return "it says that the tool did not finish" if any(map(_has_failed, invocations)) else None


def _has_failed(invocation: Json) -> bool:
    if isinstance(invocation.get("executionSuccessful"), bool):
        return not invocation["executionSuccessful"]
    notifications = invocation.get("toolExecutionNotifications") or ()
    return any(notification.get("level", "").lower() == "error" for notification in notifications)


def _read_run(run: Json, places: Places, failing_levels: tuple[str, ...]) -> Iterator[Found]:
    rules = run.get("tool", {}).get("driver", {}).get("rules") or []
    rules_by_id = {rule.get("id"): rule for rule in rules}
    for result in run.get("results") or ():
        if not _is_open(result):
            continue
        index = result.get("ruleIndex", -1)
        rule_id = result.get("ruleId") or result.get("rule", {}).get("id")
        rule = rules_by_id.get(rule_id, {})
        if not rule and 0 <= index < len(rules):
            rule = rules[index]
        rule_id = str(rule_id or rule.get("id", ""))
        level = result.get("level") or rule.get("defaultConfiguration", {}).get("level", "warning")
        path, line = _place(result, run)
        message = _message(result, rule) or rule_id or "No message"
        finding = places.finding(path, line, message, rule_id)
        if level.lower() not in failing_levels:
            finding = finding._replace(level="warning")
        yield Found(finding, f"{finding} [{finding.rule}]" if finding.rule else str(finding))


def _is_open(result: Json) -> bool:
    suppressions = [each.get("status") or "accepted" for each in result.get("suppressions") or ()]
    return (
        result.get("kind") not in ("pass", "notApplicable", "informational")
        and result.get("baselineState") != "absent"
        and set(suppressions) != {"accepted"}
    )


def _message(result: Json, rule: Json) -> str:
    message = result.get("message") or {}
    text: str = message.get("text") or rule.get("messageStrings", {}).get(message.get("id"), {}).get("text", "")
    arguments = {f"{{{index}}}": str(argument) for index, argument in enumerate(message.get("arguments") or ())}
    return re.sub(r"\{[0-9]+\}", lambda slot: arguments.get(slot[0], slot[0]), text)


def _place(result: Json, run: Json) -> tuple[str, int | None]:
    physical = (result.get("locations") or [{}])[0].get("physicalLocation") or {}
    artifact = physical.get("artifactLocation") or {}
    if "uri" not in artifact and artifact.get("index", -1) >= 0:
        artifact = run["artifacts"][artifact["index"]].get("location", {})
    if not artifact.get("uri"):
        return "", None
    base = (run.get("originalUriBaseIds") or {}).get(artifact.get("uriBaseId"), {}).get("uri", "")
    uri = re.sub(r"^file:(//(localhost)?)?", "", urljoin(base, artifact["uri"]))
    line = (physical.get("region") or {}).get("startLine")
    return unquote(uri, errors="surrogateescape"), line if isinstance(line, int) and line > 0 else None

"""The audit's findings as a reviewer reads them: one line for a file and rule, and one for like edits in many files."""

from collections.abc import Callable, Hashable, Iterable, Sequence

from ralph_ci.core.findings import Finding
from ralph_ci.core.results import RunResult
from ralph_ci.core.text import and_more, counted, printable_path
from ralph_ci.reports.findings import Weighed, weigh_audit

MOST_WARNINGS = 10
"""Lines. A count stands for the rest."""
_MANY_FILES = {"error": 6, "warning": 3}
_MOST_NAMED = 3
_MOST_SENTENCES = 2


def audit_lines(result: RunResult) -> tuple[list[Weighed], list[Weighed]]:
    """Those of its errors, and those of its warnings."""
    lines = digest(item.finding for item in weigh_audit(result))
    errors = [Weighed(line, "failure", "audit") for line in lines if line.level == "error"]
    return errors, [Weighed(line, "warning", "audit") for line in lines if line.level != "error"]


def digest(findings: Iterable[Finding]) -> list[Finding]:
    """Each line is the first of the findings that it stands for, with a message that sums them up."""
    by_file = _grouped(findings, lambda finding: (finding.level, finding.rule, finding.path))
    lines = [_line_of_file(group) for group in by_file]
    summed_up = []
    for first, *others in _grouped(lines, lambda line: (line.level, line.rule, _what_happened(line))):
        if len(others) + 1 < _MANY_FILES[first.level]:
            summed_up += [first, *others]
            continue
        files = [_with_values(printable_path(line.path), line, first) for line in others]
        summed_up.append(first._replace(message=f"{first.message} Likewise in {_some(files, 'file')}."))
    return summed_up


def _line_of_file(findings: Sequence[Finding]) -> Finding:
    # Before and after tell a reviewer more than that something was rewritten.
    kinds = sorted(_grouped(findings, _what_happened), key=lambda alike: not _values(alike[0]))
    sentences = []
    for first, *others in kinds[:_MOST_SENTENCES]:
        sentences.append(first.message)
        named = [
            _with_values(f"`{other.edit.subject}`", other, first)
            for other in others
            if other.edit and other.edit.subject
        ]
        if others:
            sentences.append(f"Likewise {_some(named) if named else counted(len(others), 'more time')}.")
    if rest := sum(map(len, kinds[_MOST_SENTENCES:])):
        sentences.append(f"The file has {counted(rest, 'more such edit')}.")
    return kinds[0][0]._replace(message=" ".join(sentences))


def _what_happened(finding: Finding) -> str:
    return finding.edit.what if finding.edit else finding.message


def _values(finding: Finding) -> str:
    return finding.edit.values if finding.edit else ""


def _with_values(name: str, finding: Finding, first: Finding) -> str:
    return name if _values(finding) in ("", _values(first)) else f"{name} ({_values(finding)})"


def _some(names: Sequence[str], noun: str = "") -> str:
    return " ".join([", ".join(names[:_MOST_NAMED]), *and_more(len(names) - _MOST_NAMED, noun=noun)])


def _grouped(findings: Iterable[Finding], key: Callable[[Finding], Hashable]) -> list[list[Finding]]:
    groups: dict[Hashable, list[Finding]] = {}
    for finding in findings:
        groups.setdefault(key(finding), []).append(finding)
    return list(groups.values())

"""One subagent's part of the page."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from markupsafe import Markup

from ralph_ci.core.credits import Credit, credits_for
from ralph_ci.core.results import RUN_FILE, SETTLED, SubagentResult
from ralph_ci.core.text import and_more, head_and_tail, one_line, printable_path, some_paths
from ralph_ci.reports import wording
from ralph_ci.reports.findings import Weighed, fitting, needs_output, weigh
from ralph_ci.reports.folder import Logs
from ralph_ci.reports.formats.html.chart import chart
from ralph_ci.reports.formats.html.markup import NOTHING, file_list, fill, folded, join, preformatted, prose, wrapped
from ralph_ci.reports.formats.html.rounds import round_list

# All subagents that need room share these, which keeps the page quick to open.
_MOST_FINDINGS = 20_000
_MOST_FINDING_CHARACTERS = 4_000_000
_MOST_LOG_CHARACTERS = 6_000_000
_MOST_CREDITS = 200
_FINDINGS_IN_VIEW = 15
_BLOCK = 100
"""Rows that the browser lays out together, once they come into view."""
_WITHOUT_REASON = {
    "passed": "Nothing was open, and nothing was changed.",
    "fixed": "Nothing is open after its changes.",
}
_TAGS = {"failure": "open", "advisory": "advisory", "warning": "warning", "mended": "put back"}


def sections(entries: Sequence[SubagentResult], logs: Logs) -> Iterator[Markup]:
    finding_shares = max(1, sum(bool(entry.findings) for entry in entries))
    for index, entry in enumerate(entries):
        findings = weigh(entry)
        body = [
            fill('<div class="outline"><div>{}</div>{}</div>', join(_outline(entry)), chart(entry.rounds)),
            finding_list(findings, finding_shares),
            _check_output(entry, findings),
            round_list(entry, logs, _MOST_LOG_CHARACTERS // len(entries)),
        ]
        yield _card(index, entry, join(body))


def _card(index: int, entry: SubagentResult, body: Markup) -> Markup:
    is_quiet = entry.status in ("passed", "skipped") and not entry.findings
    facts = [wording.usage([entry]), wording.duration(entry.seconds)]
    return fill(
        '<details class="card subagent" id="subagent-{}"{}><summary><h3>{}</h3>{}<span class="muted">{}</span>'
        "</summary>{}</details>\n",
        str(index),
        "" if is_quiet else " open",
        one_line(entry.name),
        badge(entry),
        " · ".join(filter(None, facts)),
        body,
    )


def badge(entry: SubagentResult) -> Markup:
    return fill('<span class="badge {}">{}</span>', wording.tone(entry), wording.status_label(entry))


def _outline(entry: SubagentResult) -> Iterator[Markup]:
    if reason := entry.reason or _WITHOUT_REASON.get(entry.status):
        yield fill("<p>{}</p>", prose(one_line(reason, 2_500)))
    if entry.review and entry.explanation:
        yield fill("<p>The reviewer says: {}</p>", prose(one_line(entry.explanation, 2_000)))
    yield file_list("Files it was given", entry.files)
    yield file_list("Files that it left unjudged", entry.unjudged_files)
    yield file_list("Files it changed", entry.fixed_files)
    yield from map(_credit, credits_for([entry], entry.fixed_files)[:_MOST_CREDITS])


def _credit(credit: Credit) -> Markup:
    details = [fill("<li>What failed: {}</li>", prose(one_line(str(failure), 400))) for failure in credit.mended]
    details += [fill("<li>New test: <code>{}</code></li>", one_line(name)) for name in credit.tests[:_MOST_CREDITS]]
    if credit.explanation:
        details.append(fill("<li>The agent says: {}</li>", prose(one_line(credit.explanation, 2_000))))
    files = some_paths(credit.files, 5)
    return fill("<p>Changed by {}: <code>{}</code></p>{}", credit.author, files, wrapped("<ul>{}</ul>", details))


def finding_list(findings: Sequence[Weighed], shares: int) -> Markup:
    if not findings:
        return NOTHING
    listed = fitting(findings, count=_MOST_FINDINGS // shares, characters=_MOST_FINDING_CHARACTERS // shares)
    rows = join(map(_row, listed[:_FINDINGS_IN_VIEW]))
    if rest := listed[_FINDINGS_IN_VIEW:]:
        more = folded(f"{len(rest):,} more", join(_blocks(rest)))
        by_rule = _most_frequent("rules", (item.rule for item in findings))
        by_file = _most_frequent("files", (item.finding.path for item in findings if item.finding.path))
        rows = by_rule + by_file + rows + more
    for left_out in and_more(len(findings) - len(listed), RUN_FILE, noun="finding"):
        rows += fill('<p class="muted">{}</p>', left_out)
    return fill('<h4>Findings ({})</h4><div class="findings">{}</div>', len(findings), rows)


def _blocks(findings: Sequence[Weighed]) -> Iterator[Markup]:
    for start in range(0, len(findings), _BLOCK):
        rows = join(map(_row, findings[start : start + _BLOCK]))
        yield fill('<div class="block">{}</div>', rows)


def _most_frequent(title: str, names: Iterable[str]) -> Markup:
    counts = Counter(names).most_common(5)
    items = (fill(" <code>{}</code>&nbsp;{}", printable_path(name), count) for name, count in counts if count > 1)
    return wrapped(f'<p class="frequent muted">Top {title}:{{}}</p>', items)


def _row(item: Weighed) -> Markup:
    return fill(
        '<div class="finding {}"><b>{}</b> <code>{}</code> <span>{}</span> <small>{}</small></div>\n',
        item.weight,
        _TAGS[item.weight],
        item.finding.place,
        prose(item.message),
        " · ".join(filter(None, [item.finding.source, one_line(item.finding.rule, 60)])),
    )


def _check_output(entry: SubagentResult, findings: Sequence[Weighed]) -> Markup:
    if not entry.check_output or entry.status in SETTLED:
        return NOTHING
    output = preformatted(head_and_tail(entry.check_output, 60_000))
    return folded("What the checks printed", output, shown=needs_output(findings))

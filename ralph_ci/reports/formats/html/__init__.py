"""`report.html`: one file that needs nothing else. The verdict and what to do come first."""

import base64
import hashlib
from collections.abc import Iterator, Sequence
from pathlib import Path

from markupsafe import Markup

from ralph_ci.core.results import RunResult, SubagentResult
from ralph_ci.core.text import one_line
from ralph_ci.reports import wording
from ralph_ci.reports.folder import PATCH_FILE, Logs
from ralph_ci.reports.formats.html.markup import diff, file_list, fill, join, link, prose, wrapped
from ralph_ci.reports.formats.html.subagent import badge, sections

_LARGEST_PATCH = 400_000
_FILTER_FROM = 10
_PAGE = """<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
 content="default-src 'none'; base-uri 'none'; form-action 'none'; style-src 'unsafe-inline'; script-src 'sha256-{}'">
<title>ralph-ci · {}</title>
<style>{}</style>
</head>
<body>
{}
<script>{}</script>
</body>
</html>
"""
_FILTER = Markup(
    '<search hidden><input type="search" placeholder="Filter findings by file, rule or text"'
    ' aria-label="Filter findings"><output></output></search>'
)


def render(result: RunResult, logs: Logs) -> bytes:
    style, script = (Path(__file__).with_name(name).read_text("utf-8") for name in ("page.css", "page.js"))
    script_hash = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    title = one_line(wording.headline(result)).replace("`", "")
    return fill(_PAGE, script_hash, title, Markup(style), join(_body(result, logs)), Markup(script)).encode()


def _body(result: RunResult, logs: Logs) -> Iterator[Markup]:
    entries = wording.failing_first(result.subagents)
    yield _header(result)
    yield _verdict(result, logs)
    yield _criteria(result)
    yield wrapped('<dl class="figures">{}</dl>\n', _figures(result))
    yield _overview(entries)
    if sum(len(entry.findings) for entry in entries) >= _FILTER_FROM:
        yield _FILTER
    yield from sections(entries, logs)
    if patch := logs.read(PATCH_FILE, _LARGEST_PATCH):
        template = '<section class="card" id="fixes"><h2>All changes of this run {}</h2>{}</section>\n'
        yield fill(template, link(PATCH_FILE, PATCH_FILE), diff(patch))
    yield wrapped('<section class="card">{}</section>', [file_list("The change set", result.changed_files, 2_000)])
    version = one_line(result.version, 40)
    yield fill("<footer>ralph-ci {} · run {} · exit code {}</footer>", version, one_line(result.id), result.exit_code)


def _header(result: RunResult) -> Markup:
    commits = "..".join(dict.fromkeys(commit[:8] for commit in (result.base, result.head) if commit))
    facts = [
        result.trigger,
        commits,
        f"shard {result.shard}" if result.shard else "",
        f"{result.started[:16].replace('T', ' ')} UTC" if result.started else "",
        wording.duration(result.seconds),
    ]
    return fill("<header><b>ralph-ci</b><span>{}</span></header>\n", one_line(" · ".join(filter(None, facts))))


def _verdict(result: RunResult, logs: Logs) -> Markup:
    tone = "unsure"
    if result.exit_code and result.status == "red":
        tone = "bad"
    if result.exit_code == 0 and not wording.unverified(result):
        tone = "good"
    notes = (*wording.unverified(result), *result.notices)
    return fill(
        '<section class="card verdict {}"><h1><b>{}:</b> {}</h1>{}{}{}</section>\n',
        tone,
        wording.verdict(result),
        prose(wording.explanation(result)),
        join(fill("<p>{}</p>", prose(remark)) for remark in wording.remarks(result)),
        wrapped("<h4>What to do</h4><ol>{}</ol>", _items(wording.next_steps(result, has_patch=logs.has_patch))),
        wrapped("<h4>Good to know</h4><ul>{}</ul>", _items(notes)),
    )


def _items(texts: Sequence[str]) -> Iterator[Markup]:
    return (fill("<li>{}</li>", prose(one_line(text, 2_500))) for text in texts)


def _criteria(result: RunResult) -> Markup:
    items = (
        fill(
            '<li>{} <span class="badge {}">{}</span><div class="muted">{}</div></li>',
            prose(criterion.text),
            wording.criterion_tone(criterion),
            wording.criterion_label(criterion),
            prose(one_line(criterion.evidence, 2_500)),
        )
        for criterion in result.criteria
    )
    return wrapped('<section class="card"><h2>Criteria</h2><ol>{}</ol></section>\n', items)


def _figures(result: RunResult) -> Iterator[Markup]:
    entries = result.subagents
    figures: dict[str, int | str] = {
        "Open failures": result.open_failures,
        "Files in the change set": len(result.changed_files),
        "Files changed by the run": len(result.fixed_files),
        "Agent calls": sum(entry.agent_calls for entry in entries),
    }
    estimated = any(entry.tokens_estimated for entry in entries)
    if_any: dict[str, int | str] = {
        "Tokens (estimated)" if estimated else "Tokens": sum(entry.tokens for entry in entries),
        "Cost": wording.cost(entries),
        "Calls saved by the cache": sum(entry.calls_saved for entry in entries),
    }
    for label, value in (figures | {label: value for label, value in if_any.items() if value}).items():
        yield fill("<div><dt>{}</dt><dd>{}</dd></div>", label, value)


def _overview(entries: Sequence[SubagentResult]) -> Markup:
    rows = (
        fill(
            '<tr><th><a href="#subagent-{}">{}</a></th><td>{}</td>' + "<td>{}</td>" * 6 + "</tr>",
            str(index),
            one_line(entry.name),
            badge(entry),
            len(entry.files),
            entry.open_failures,
            len(entry.fixed_files),
            len(entry.rounds),
            f"{'~' if entry.tokens_estimated else ''}{entry.tokens:,}",
            wording.duration(entry.seconds),
        )
        for index, entry in enumerate(entries)
    )
    titles = ("Subagent", "Status", "Files", "Open", "Changed", "Rounds", "Tokens", "Time")
    head = "".join(f"<th>{title}</th>" for title in titles)
    return wrapped(f'<nav class="card"><table><thead><tr>{head}</tr></thead><tbody>{{}}</tbody></table></nav>\n', rows)

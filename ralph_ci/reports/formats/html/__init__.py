"""`report.html`: one file that needs nothing else. The verdict and what to do come first."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from markupsafe import Markup

from ralph_ci.core.results import PATCH_FILE, CriterionResult, RunResult, SubagentResult, doubts_of
from ralph_ci.core.text import one_line, plain
from ralph_ci.reports import advice, wording
from ralph_ci.reports.exhibits import Exhibit, exhibits
from ralph_ci.reports.findings import weigh_audit
from ralph_ci.reports.folder import Logs
from ralph_ci.reports.formats.html.markup import (
    NOTHING,
    diff,
    file_list,
    fill,
    join,
    link,
    page,
    preformatted,
    prose,
    table,
    wrapped,
)
from ralph_ci.reports.formats.html.subagent import badge, finding_list, sections

_LARGEST_PATCH = 400_000
_FILTER_FROM = 10
_FILTER = Markup(
    '<search hidden><input type="search" placeholder="Filter findings by file, rule or text"'
    ' aria-label="Filter findings"><output></output></search>'
)


def render(result: RunResult, logs: Logs) -> bytes:
    title = one_line(wording.headline(result)).replace("`", "")
    return page(title, _body(result, logs), script=Path(__file__).with_name("page.js").read_text("utf-8"))


def _body(result: RunResult, logs: Logs) -> Iterator[Markup]:
    entries = wording.failing_first(result.subagents)
    yield _header(result)
    yield _verdict(result, logs)
    yield from map(_exhibit, exhibits(result))
    yield _criteria(result)
    yield wrapped('<dl class="figures">{}</dl>\n', _figures(result))
    yield _overview(entries)
    if sum(len(entry.findings) for entry in entries) + len(weigh_audit(result)) >= _FILTER_FROM:
        yield _FILTER
    yield _audit(result)
    yield from sections(entries, logs)
    if patch := logs.read(PATCH_FILE, _LARGEST_PATCH):
        template = '<section class="card" id="fixes"><h2>All changes of this run {}</h2>{}</section>\n'
        yield fill(template, link(PATCH_FILE, PATCH_FILE), diff(patch))
    yield wrapped('<section class="card">{}</section>', [file_list("The change set", result.changed_files, 2_000)])
    version = one_line(result.version, 40)
    yield fill("<footer>ralph-ci {} · run {} · exit code {}</footer>", version, one_line(result.id), result.exit_code)


def _header(result: RunResult) -> Markup:
    commits = "..".join(dict.fromkeys(commit[:8] for commit in (result.base, result.head) if commit))
    facts = [result.trigger, commits]
    if result.shard:
        facts.append(f"shard {result.shard}")
    if result.started:
        to_the_minute = result.started[:16].replace("T", " ")
        facts.append(f"{to_the_minute} UTC")
    facts.append(wording.duration(result.seconds))
    return fill("<header><b>ralph-ci</b><span>{}</span></header>\n", one_line(" · ".join(filter(None, facts))))


def _verdict(result: RunResult, logs: Logs) -> Markup:
    notes = (*wording.unverified(result), *result.notices)
    doubts = [str(doubt) for doubt in doubts_of(result)]
    return fill(
        '<section class="card verdict {}"><h1><b>{}:</b> {}</h1>{}{}{}{}</section>\n',
        wording.run_tone(result),
        wording.verdict(result),
        prose(wording.explanation(result)),
        join(fill("<p>{}</p>", prose(remark)) for remark in (*wording.cuts(result), *wording.remarks(result))),
        wrapped(f"<h4>{wording.DOUBTS_TITLE}</h4><ul>{{}}</ul>", _items(doubts)),
        wrapped("<h4>What to do</h4><ol>{}</ol>", _items(advice.next_steps(result, has_patch=logs.has_patch))),
        wrapped("<h4>Good to know</h4><ul>{}</ul>", _items(notes)),
    )


def _items(texts: Sequence[str]) -> Iterator[Markup]:
    return (fill("<li>{}</li>", prose(one_line(text, 2_500))) for text in texts)


def _exhibit(exhibit: Exhibit) -> Markup:
    shown = {"prose": lambda text: fill("<p>{}</p>", prose(text)), "text": preformatted, "diff": diff}
    parts = join(fill("<h4>{}</h4>{}", label, shown[kind](plain(text))) for label, text, kind in exhibit.parts)
    return fill('<section class="card"><h2>{}</h2>{}</section>\n', prose(exhibit.title), parts)


def _audit(result: RunResult) -> Markup:
    if result.audit is None:
        return NOTHING
    title = one_line(wording.audit_title(result), 1_000)
    findings = finding_list(weigh_audit(result), shares=1)
    lines = [fill("<li>{}</li>", prose(line)) for line in wording.evidence(result)]
    evidence = wrapped(f"<p>{wording.EVIDENCE_TITLE}</p><ul>{{}}</ul>", lines)
    return fill('<section class="card" id="audit"><h2>{}</h2>{}{}</section>\n', title, evidence, findings)


def _criteria(result: RunResult) -> Markup:
    items = [_criterion(criterion) for criterion in result.criteria]
    return wrapped('<section class="card"><h2>Criteria</h2><ol>{}</ol></section>\n', items)


def _criterion(criterion: CriterionResult) -> Markup:
    return fill(
        '<li>{} <span class="badge {}">{}</span><div class="muted">{}</div></li>',
        prose(criterion.text),
        wording.criterion_tone(criterion),
        wording.criterion_label(criterion),
        prose(one_line(criterion.evidence, 2_500)),
    )


def _figures(result: RunResult) -> Iterator[Markup]:
    entries = result.subagents
    yield _figure("Open failures", result.open_failures)
    yield _figure("Files in the change set", len(result.changed_files))
    yield _figure("Files changed by the run", len(result.fixed_files))
    yield _figure("Agent calls", sum(entry.agent_calls for entry in entries))
    if tokens := sum(entry.tokens for entry in entries):
        yield _figure("Tokens (estimated)" if any(entry.tokens_estimated for entry in entries) else "Tokens", tokens)
    if cost := wording.cost(entries):
        yield _figure("Cost", cost)
    if calls_saved := sum(entry.calls_saved for entry in entries):
        yield _figure("Calls saved by the cache", calls_saved)


def _figure(label: str, value: int | str) -> Markup:
    return fill("<div><dt>{}</dt><dd>{}</dd></div>", label, value)


def _overview(entries: Sequence[SubagentResult]) -> Markup:
    if not entries:
        return NOTHING
    titles = ("Subagent", "Status", "Files", "Open", "Changed", "Rounds", "Tokens", "Time")
    rows = (
        (
            fill('<a href="#subagent-{}">{}</a>', str(index), one_line(entry.name)),
            badge(entry),
            len(entry.files),
            entry.open_failures,
            len(entry.fixed_files),
            len(entry.rounds),
            f"~{entry.tokens:,}" if entry.tokens_estimated else entry.tokens,
            wording.duration(entry.seconds),
        )
        for index, entry in enumerate(entries)
    )
    return fill('<nav class="card">{}</nav>\n', table(titles, rows))

"""A subagent's rounds, each with its diff, rejected edits, answer, prompt and logs."""

from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase

from markupsafe import Markup

from ralph_ci.core.results import RoundResult, SubagentResult
from ralph_ci.core.text import and_more, counted, printable_path
from ralph_ci.reports import wording
from ralph_ci.reports.folder import Logs
from ralph_ci.reports.formats.html.markup import NOTHING, diff, fill, folded, join, link, preformatted, wrapped

_SHOWN = {
    "changes.patch": "Changes",
    "rejected.patch": "Rejected edits, put back",
    "answer.md": "Answer",
    "agent-activity.log": "What the agent did",
    "prompt.md": "Prompt",
    "fix.log": "Output of the fix commands",
    "check-*-before.log": "Output of check {}",
    "check-*-after.log": "Output of check {}, after the edits",
    "service.log": "Output of the service",
}
"""In this order. Any other file of a round is only linked."""
_LARGEST_LOG = 60_000
_MOST_ROUNDS = 500
_MOST_FILES = 60
_ROUNDS_IN_VIEW = 12


def round_list(entry: SubagentResult, logs: Logs, room: int) -> Markup:
    """`room` is how many characters of logs may go into the page."""
    rounds = entry.rounds
    if not rounds:
        return NOTHING
    loops = len({played.loop for played in rounds})
    by_number = {}
    for played in _most_telling_first(rounds)[:_MOST_ROUNDS]:
        body = join(_files(played, logs, room)) or Markup('<p class="muted">This round left no logs.</p>')
        room -= len(body)
        title = _title(played, several_loops=loops > 1, estimated=entry.tokens_estimated)
        by_number[played.number] = folded(title, body)
    items = join(by_number[number] for number in sorted(by_number))
    for rest in and_more(len(rounds) - _MOST_ROUNDS, "the run's folder", noun="round"):
        items += fill('<p class="muted">{}</p>', rest)
    if len(rounds) > _ROUNDS_IN_VIEW:
        items = folded(f"{counted(len(rounds), 'round')} in {counted(loops, 'loop')}", items)
    return fill('<h4>Rounds</h4><div class="rounds">{}</div>', items)


def _most_telling_first(rounds: Sequence[RoundResult]) -> list[RoundResult]:
    """The rounds of loops that did not converge, then those that changed something, the latest first."""
    last_rounds = {played.loop: played for played in rounds}

    def rank(played: RoundResult) -> tuple[bool, bool, int]:
        last = last_rounds[played.loop]
        converged = not (last.open_failures or last.changed_files or last.void)
        return converged, not played.changed_files, -played.number

    return sorted(rounds, key=rank)


def _title(played: RoundResult, *, several_loops: bool, estimated: bool) -> Markup:
    facts = []
    if several_loops:
        facts.append(f"{'batch' if played.review else 'loop'} {played.loop}")
    if played.agent_called:
        facts.append(f"agent called, {wording.token_count(played.tokens, estimated=estimated)}")
    else:
        facts.append("no agent call")
    facts.append(wording.duration(played.seconds))
    template = '<b>Round {}</b> {} <span class="muted">{}</span>'
    return fill(template, played.number, wording.round_label(played), " · ".join(facts))


def _files(played: RoundResult, logs: Logs, room: int) -> Iterator[Markup]:
    names = logs.names(played.folder)[:_MOST_FILES]
    for pattern, title in _SHOWN.items():
        for name in names:
            if room > 0 and fnmatchcase(name, pattern):
                text = logs.read(f"{played.folder}/{name}", min(max(room, 2_000), _LARGEST_LOG))
                room -= len(text)
                yield _log(name, title, text)
    links = (fill(" {}", link(f"{played.folder}/{name}", printable_path(name))) for name in names)
    yield wrapped('<p class="links">Whole files:{}</p>', links)


def _log(name: str, title: str, text: str) -> Markup:
    if name.endswith(".patch"):
        return folded(title, diff(text), shown=True)
    if name.startswith("check-"):
        check_number = name.split("-")[1]
        title = title.format(check_number)
    return folded(title, preformatted(text), shown=name == "answer.md")

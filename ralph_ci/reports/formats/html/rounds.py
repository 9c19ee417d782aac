"""A subagent's rounds, each with its diff, rejected edits, answer, prompt and logs."""

from collections.abc import Iterator
from fnmatch import fnmatchcase

from markupsafe import Markup

from ralph_ci.core.results import RoundResult, SubagentResult
from ralph_ci.core.text import counted, printable_path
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
    last = {played.loop: played for played in rounds}
    unfinished = {loop for loop, played in last.items() if played.open_failures or played.changed_files or played.void}
    # Room goes first to the loops that did not converge, then to rounds that changed something, the latest first.
    by_interest = sorted(rounds, key=lambda it: (it.loop not in unfinished, not it.changed_files, -it.number))
    built = {}
    for played in by_interest[:_MOST_ROUNDS]:
        body = join(_files(played, logs, room)) or Markup('<p class="muted">This round left no logs.</p>')
        room -= len(body)
        built[played.number] = folded(_title(played, len(last) > 1, entry.tokens_estimated), body)
    items = join(built[number] for number in sorted(built))
    if len(rounds) > _MOST_ROUNDS:
        items += fill('<p class="muted">{} more rounds are in the run\'s folder.</p>', len(rounds) - _MOST_ROUNDS)
    if len(rounds) > _ROUNDS_IN_VIEW:
        items = folded(f"{counted(len(rounds), 'round')} in {counted(len(last), 'loop')}", items)
    if rounds:
        return fill('<h4>Rounds</h4><div class="rounds">{}</div>', items)
    return NOTHING


def _title(played: RoundResult, several_loops: bool, estimated: bool) -> Markup:
    tokens = counted(played.tokens, "token") + (" (estimated)" if estimated else "")
    facts = [
        f"loop {played.loop}" if several_loops else "",
        f"agent called, {tokens}" if played.agent_called else "no agent call",
        wording.duration(played.seconds),
    ]
    template = '<b>Round {}</b> {} <span class="muted">{}</span>'
    return fill(template, played.number, wording.round_label(played), " · ".join(filter(None, facts)))


def _files(played: RoundResult, logs: Logs, room: int) -> Iterator[Markup]:
    names = logs.names(played.folder)[:_MOST_FILES]
    for pattern, title in _SHOWN.items():
        for name in names:
            if room > 0 and fnmatchcase(name, pattern):
                text = logs.read(f"{played.folder}/{name}", min(max(room, 2_000), _LARGEST_LOG))
                room -= len(text)
                is_patch = name.endswith(".patch")
                if is_patch:
                    body = diff(text)
                else:
                    body = preformatted(text)
                yield folded(title.format(*name.split("-")[1:]), body, shown=is_patch or name == "answer.md")
    links = (fill(" {}", link(f"{played.folder}/{name}", printable_path(name))) for name in names)
    yield wrapped('<p class="links">Whole files:{}</p>', links)

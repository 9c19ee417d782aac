"""What a stop says: the reason, which is the agent's next prompt, and the message for the person."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import count

from ralph_ci.core.findings import Finding
from ralph_ci.core.text import and_more, counted, fenced, head_and_tail, one_line, some_paths
from ralph_ci.stop_hook.adapters import OPENING
from ralph_ci.stop_hook.decision import Judgement, Problem

MAX_REASON = 8_000
_LONGEST_LINE = 400
_LONGEST_NO_VERDICT = 900
_LONGEST_NOTICES = 700
_LONGEST_OUTPUT = 3_000
_SHORTEST_OUTPUT = 400
_PROBLEMS_FOR_THE_PERSON = 5

# Worst first, each with the characters that its list may take.
_SECTIONS = (
    ("shortcut", "These edits change how the work is judged. Undo each, unless the person asked for it:", 1_800),
    ("failure", "These checks fail. Fix their causes:", 2_800),
    (
        "no verdict",
        "These could not be checked. If your edits are the cause, mend that; if not, tell the person:",
        1_200,
    ),
)
_CLOSING = (
    "Don't get to green by deleting, skipping or loosening a test, by adding a suppression, or by editing ralph-ci's "
    "config or a check's script. If this can't be done, or is what the person wants, change nothing more: tell the "
    "person what is open and why, and stop."
)


def reason_for(problems: Sequence[Problem], judgement: Judgement) -> str:
    """At most MAX_REASON characters. The checks' own output gets the room that the lists leave."""
    parts = [OPENING]
    for kind, heading, room in _SECTIONS:
        section = [problem for problem in problems if problem.kind == kind]
        if section:
            parts.append(f"{heading}\n{_listed(section, room)}")
    closing = [_CLOSING]
    if judgement.notices:  # not every agent has a way to show them
        closing.insert(0, f"Tell the person: {one_line(notices_for(judgement), _LONGEST_NOTICES)}")
    if judgement.fixed_files:
        closing.insert(0, f"{_fixes(judgement)} Read those files again before you edit them.")

    failing = dict.fromkeys(problem.subagent for problem in problems if problem.kind == "failure")
    for subagent in failing:
        output = judgement.outputs.get(subagent, "").strip()
        if not output:
            continue
        room = MAX_REASON - len("\n\n".join([*parts, *closing]))
        # The margin is for the heading, the fence and the note of what was cut.
        limit = min(_LONGEST_OUTPUT, room - _SHORTEST_OUTPUT)
        quote = f"Output of {subagent}:\n{fenced(head_and_tail(output, max(limit, _SHORTEST_OUTPUT)))}"
        if len(f"\n\n{quote}") <= room:
            parts.append(quote)
    return "\n\n".join([*parts, *closing])


def summary_for(judgement: Judgement) -> str:
    """What the person is told when the agent is let go. Empty where there is nothing to say."""
    lines = []
    problems = judgement.problems
    if problems:
        lines.append(f"ralph-ci let the agent stop with {counted(len(problems), 'problem')} open:")
        lines += [_line(problem) for problem in problems[:_PROBLEMS_FOR_THE_PERSON]]
        lines += [f"- {rest}" for rest in and_more(len(problems) - _PROBLEMS_FOR_THE_PERSON)]
    lines += _edits("Tests, or what judges them, changed in this turn:", judgement.changed_tests)
    lines += _edits("These edits are older than your latest prompt, so they may be yours:", judgement.older_edits)
    if judgement.changed_tests or judgement.older_edits or any(problem.kind != "no verdict" for problem in problems):
        lines.append("`ralph-ci report` has the details.")
    if judgement.fixed_files:
        lines.append(_fixes(judgement))
    if judgement.notices:
        lines.append(notices_for(judgement))
    return "\n".join(lines)


def notices_for(judgement: Judgement) -> str:
    """What the person is told even at a block, since the next stop won't know of it."""
    return "\n".join(one_line(notice, _LONGEST_NO_VERDICT) for notice in judgement.notices)


def _edits(heading: str, findings: Sequence[Finding]) -> list[str]:
    shown = [one_line(str(finding), _LONGEST_LINE) for finding in findings[:_PROBLEMS_FOR_THE_PERSON]]
    lines = [*shown, *and_more(len(findings) - len(shown))]
    return [f"ralph-ci: {heading}", *(f"- {line}" for line in lines)] if lines else []


def _fixes(judgement: Judgement) -> str:
    return f"ralph-ci's `fix` commands changed {one_line(some_paths(judgement.fixed_files), _LONGEST_LINE)}."


def _listed(problems: Sequence[Problem], room: int) -> str:
    lines: list[str] = []
    for problem in _in_turns(problems):
        line = _line(problem)
        room -= len(line) + 1
        if room < 0:
            break
        lines.append(line)
    lines += [f"- {rest}" for rest in and_more(len(problems) - len(lines), "`ralph-ci report`")]
    return "\n".join(lines)


def _in_turns(problems: Sequence[Problem]) -> list[Problem]:
    """Each subagent's first problem, then each one's second: a flood of lint must not crowd out a failed test."""
    places: defaultdict[str, Iterator[int]] = defaultdict(count)
    return sorted(problems, key=lambda problem: next(places[problem.subagent]))


def _line(problem: Problem) -> str:
    text = f"[{problem.subagent}] {problem.finding}" if problem.subagent else str(problem.finding)
    return "- " + one_line(text, _LONGEST_NO_VERDICT if problem.kind == "no verdict" else _LONGEST_LINE)

"""A goal's prompt. What stays the same between rounds comes first, so that providers can cache it."""

from ralph_ci.core.config import Subagent
from ralph_ci.core.markers import GOAL_CONTROL
from ralph_ci.core.text import counted, fenced, one_line
from ralph_ci.engine.call.prompt import WRAP_UP, Briefing, evidence_sections, join_sections, standing_sections
from ralph_ci.goals.model import Goal
from ralph_ci.system.commands import as_typed

_OPENING = """\
You work towards a long-running goal, in one round of many. Nobody reads along or answers questions. Each round starts \
with no memory: the files, and the short record below, are all that earlier rounds left. The goal ends only when the \
pipeline accepts your evidence, and it runs the checks itself, so only real work counts."""

# No line here may itself be a control line.
_ACCOUNT = """\
# Your answer

Begin with two or three sentences for the next round: what you did, what you tried that failed, and what is next. \
Write them, and all other free text, in the objective's language. A control line stands at the end of the answer, on \
a line of its own, with all its JSON on that line."""

_CREATE = f"""\
This goal has no success criteria yet, and your first job is to state them. Look at the project, then list what must \
be true for the whole objective to be met: a few statements, each of which a file can prove. You can't change them \
later, and leaving out the hard part is cheating. State them with the line \
`{GOAL_CONTROL}={{"action": "create", "slug": "...", "objective": "...", "successCriteria": ["...", "..."]}}`, \
where `slug` is a short name such as `faster-search`."""

_COMPLETE = f"""\
While work remains, give no control line: another round follows.

Once every criterion is met, check each against the files as they are now, and end with the line \
`{GOAL_CONTROL}={{"action": "complete", "evidence": [{{"criterion": 1, "text": "...", "files": ["..."]}}]}}`. Give an \
item for every criterion that is not a command, all in the same line: its number, how it is met, and at least one \
existing file of the project that shows it."""

_BLOCKED = f"""\
Report a blocker only after you have tried other ways, and only if no further progress is possible without a person: \
something is missing that you can't get, or requirements conflict. Hard or slow work is no blocker. Then end with the \
line `{GOAL_CONTROL}={{"action": "report_blocked", "reason": "..."}}`, saying what you tried and what is needed. That \
is an honest result; a false claim of completion is not."""

_SUBAGENTS = """\
When you claim completion, any formatters that the project has set up for the files that you changed are run, and \
its linters and tests for them must pass."""

_LAST_WORD = """\
Claim completion only if every criterion is really met. Otherwise say what is done and what is left, for the person \
who takes over. Running out of tokens is neither completion nor a blocker."""


def write_prompt(goal: Goal, briefing: Briefing, last_gate: Subagent | None) -> str:
    sections = [
        _OPENING,
        f"# Objective\n\n{goal.objective}",
        _criteria(goal),
        _last_gate(last_gate),
        _SUBAGENTS if goal.verify_subagents else "",
        _answers(goal),
        *standing_sections(briefing),
        _ACCOUNT,
        _COMPLETE if goal.criteria else _CREATE,
        _BLOCKED,
        f"# Round {goal.rounds + 1}",
        _budget(goal),
        _earlier_rounds(goal),
        _changed_objective(goal),
        *evidence_sections(briefing),
        _objections(goal),
        _order(goal, briefing),
    ]
    return join_sections(sections) + "\n"


def _criteria(goal: Goal) -> str:
    if not goal.criteria:
        return ""
    lines = []
    for number, criterion in enumerate(goal.criteria, 1):
        if criterion.is_check:
            lines.append(f"{number}. This command passes:\n{fenced(as_typed(criterion.text), 'sh')}")
        else:
            lines.append(f"{number}. {criterion.text}")
    return "# Success criteria\n\nAll must be met, and you can't change them.\n\n" + "\n".join(lines)


def _last_gate(gate: Subagent | None) -> str:
    if gate is None:
        return ""
    checks = ", ".join(f"`{check.name}`" for check in gate.verify)
    return f"When you claim completion, the project's own checks must pass as well: {checks}."


def _answers(goal: Goal) -> str:
    if not goal.answers:
        return ""
    parts = ["# From the user", "These hold for the rest of the goal. Where two conflict, the later one counts."]
    for answer in goal.answers:
        if answer.blocker:
            parts.append(f'In answer to the blocker "{one_line(answer.blocker, 1_000)}":')
        parts.append(answer.text)
    return join_sections(parts)


def _budget(goal: Goal) -> str:
    budget = goal.budget
    if budget.limit is None:
        return ""
    text = f"The goal has used {budget.used:,} of its {budget.limit:,} tokens."
    if budget.running_low:
        text += " The budget is running low: do what matters most first."
    return text


def _earlier_rounds(goal: Goal) -> str:
    if not goal.notes:
        return ""
    opening = "Build on these, and don't repeat what failed. What they said is hearsay: trust the files."
    left_out = goal.rounds - len(goal.notes)
    if left_out > 1:
        opening += f" The first {counted(left_out, 'round')} are left out."
    notes = "\n".join(f"- {note}" for note in goal.notes)
    return join_sections(["## Earlier rounds", opening, notes])


def _changed_objective(goal: Goal) -> str:
    if not goal.changed_from or not goal.rounds:
        return ""
    text = "The user has updated the goal since the last round."
    if goal.changed_from != goal.objective:
        text += f' It was: "{one_line(goal.changed_from, 1_000)}".'
    return (
        f"## The objective was changed\n\n{text} Only the objective and criteria above count now, and earlier "
        "evidence does not. Keep the work that still serves them."
    )


def _objections(goal: Goal) -> str:
    if not goal.objections:
        return ""
    return join_sections(["## Your last answer", *goal.objections])


def _order(goal: Goal, briefing: Briefing) -> str:
    if briefing.wrap_up:
        return f"{WRAP_UP} {_LAST_WORD}"
    if not goal.criteria:
        return "State the success criteria now."
    if goal.objections:
        return "Mend what was refused, then carry on."
    if goal.rounds:
        return "Carry on now: take the next real step towards the criteria."
    return "Begin now: take the next real step towards the criteria."

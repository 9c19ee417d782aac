"""A goal, and the events that can happen to it.

The journal stores these field for field, and an event under its class's name: renaming either changes its format.
Events are dataclasses because named tuples of different types compare equal when their values do.
"""

from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

from ralph_ci.core.budget import Budget
from ralph_ci.core.guard import TidiedFile

State = Literal["active", "paused", "blocked", "complete", "budget_limited", "cancelled"]
FINAL: frozenset[State] = frozenset({"complete", "budget_limited", "cancelled"})


class Criterion(NamedTuple):
    text: str
    is_check: bool = False
    """Whether `text` is a command that ralph-ci runs itself. Otherwise the agent must give evidence for it."""
    evidence: str = ""
    files: tuple[str, ...] = ()


class UserAnswer(NamedTuple):
    """What the user gave as `goal resume --context`."""

    text: str
    blocker: str = ""
    """The blocker that it answers, if the goal had one."""


class WorkedFile(NamedTuple):
    """A file that the goal has changed. Each state is git's "MODE ID", or empty for no file."""

    path: str
    first: str = ""
    """Before the goal first changed it."""
    taken_over: str = ""
    """As someone else last wrote it. The tests in this are not the goal's own."""
    left: str = ""
    """As the goal last wrote it."""
    found: str = ""
    """As that call found it, and as it is again once the call is undone or taken over."""


class Goal(NamedTuple):
    id: str
    slug: str
    objective: str
    status: State
    budget: Budget
    criteria: tuple[Criterion, ...] = ()
    """The worded ones, then the checks."""
    first_objective: str = ""
    """The objective at the start, by which a scheduled job still names the goal after an update."""
    branch: str | None = None
    seconds: float = 0.0
    rounds: int = 0
    blocker: str | None = None
    revision: int = 0
    """Counts the updates, so that an answer to an older objective can be refused."""
    changed_from: str = ""
    """The objective before an update that the agent has not seen yet."""
    notes: tuple[str, ...] = ()
    """A summary of each of the latest rounds, for the next prompt."""
    objections: tuple[str, ...] = ()
    """What was refused in the last round."""
    verify: bool = False
    """Whether the last gate must pass. It need not for a goal that the first release started."""
    base: str = ""
    """The commit that was checked out at the start."""
    answers: tuple[UserAnswer, ...] = ()
    changed_files: tuple[str, ...] = ()
    """For the last gate: all that its rounds have changed. Once that is merged, git can't tell it from others' work."""
    tidied_files: tuple[TidiedFile, ...] = ()
    """Tests whose edits stay only while the tests as they were in `base` pass too."""
    verify_subagents: bool = False
    """Whether the subagents that its files select must pass too. They need not where an earlier release started it."""
    work: tuple[WorkedFile, ...] = ()

    @property
    def finished(self) -> bool:
        return self.status in FINAL

    @property
    def checks(self) -> tuple[str, ...]:
        return tuple(criterion.text for criterion in self.criteria if criterion.is_check)

    @property
    def worded(self) -> tuple[str, ...]:
        return tuple(criterion.text for criterion in self.criteria if not criterion.is_check)


def criteria_of(worded: tuple[str, ...], checks: tuple[str, ...]) -> tuple[Criterion, ...]:
    """Builds a goal's criteria, with no evidence yet."""
    worded_criteria = [Criterion(text) for text in worded]
    check_criteria = [Criterion(command, is_check=True) for command in checks]
    return (*worded_criteria, *check_criteria)


@dataclass(frozen=True)
class Started:
    """A new goal was created."""

    goal: Goal


@dataclass(frozen=True)
class Copied:
    """The state was taken over from another journal."""

    goal: Goal


@dataclass(frozen=True)
class Resumed:
    """The user ran `goal resume`."""

    context: str = ""


@dataclass(frozen=True)
class Paused:
    """The user ran `goal pause`."""


@dataclass(frozen=True)
class Cleared:
    """The user ran `goal clear`."""


@dataclass(frozen=True)
class Updated:
    """The user changed the objective or the criteria."""

    objective: str
    worded: tuple[str, ...]
    checks: tuple[str, ...]


@dataclass(frozen=True)
class BudgetChanged:
    """The user ran `goal update --tokens`."""

    limit: int


@dataclass(frozen=True)
class Spent:
    """Tokens or time were used."""

    tokens: int = 0
    seconds: float = 0.0
    had_wrap_up_order: bool = False


@dataclass(frozen=True)
class Played:
    """A round was played and judged."""

    number: int
    revision: int
    note: str = ""
    criteria: tuple[Criterion, ...] = ()
    """With the evidence that there is after this round."""
    objections: tuple[str, ...] = ()
    new_files: tuple[str, ...] = ()
    """Those that join the goal's `changed_files`."""
    tidied_files: tuple[TidiedFile, ...] = ()
    work: tuple[WorkedFile, ...] = ()
    """These replace their namesakes in the goal's `work`."""


@dataclass(frozen=True)
class CriteriaStated:
    """The agent stated the criteria of a goal that had none."""

    revision: int
    slug: str
    worded: tuple[str, ...]


@dataclass(frozen=True)
class Completed:
    """The agent's claim of completion was accepted."""

    revision: int


@dataclass(frozen=True)
class Blocked:
    """The agent reported that it can't go on."""

    revision: int
    reason: str


@dataclass(frozen=True)
class OutOfTokens:
    """The budget is spent, and the wrap-up round is over."""


Steering: TypeAlias = Resumed | Paused | Cleared | Updated | BudgetChanged
"""What the user does to a goal."""
Outcome: TypeAlias = CriteriaStated | Completed | Blocked
"""What the agent's control line brings about."""
Event: TypeAlias = Started | Copied | Steering | Spent | Played | Outcome | OutOfTokens

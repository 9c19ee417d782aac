"""A goal, and the things that can happen to it. The journal stores these field for field."""

from typing import Literal, NamedTuple, TypeAlias

from ralph_ci.core.budget import Budget

State = Literal["active", "paused", "blocked", "complete", "budget_limited", "cancelled"]
FINAL: frozenset[State] = frozenset({"complete", "budget_limited", "cancelled"})


class Criterion(NamedTuple):
    text: str
    is_check: bool = False
    """Then `text` is a command that ralph-ci runs itself."""
    evidence: str = ""
    files: tuple[str, ...] = ()


class Goal(NamedTuple):
    id: str
    slug: str
    objective: str
    status: State
    budget: Budget
    criteria: tuple[Criterion, ...] = ()
    """The worded ones, then the checks."""
    first_objective: str = ""
    """What a scheduled job goes on calling it after an update."""
    branch: str | None = None
    seconds: float = 0.0
    rounds: int = 0
    blocker: str | None = None
    revision: int = 0
    """Counts the updates, so that an answer to an older objective is known as such."""
    changed_from: str = ""
    """The objective before an update that the agent has not seen yet."""
    notes: tuple[str, ...] = ()
    """One for each of the latest rounds."""
    objections: tuple[str, ...] = ()
    """What was refused in the last round."""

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
    return (*map(Criterion, worded), *(Criterion(command, is_check=True) for command in checks))


class Started(NamedTuple):
    goal: Goal


class Copied(NamedTuple):
    """The state as another journal has it."""

    goal: Goal


class Resumed(NamedTuple):
    pass


class Paused(NamedTuple):
    pass


class Cleared(NamedTuple):
    pass


class Updated(NamedTuple):
    objective: str
    worded: tuple[str, ...]
    checks: tuple[str, ...]


class Spent(NamedTuple):
    tokens: int = 0
    seconds: float = 0.0
    had_wrap_up_order: bool = False


class Played(NamedTuple):
    number: int
    revision: int
    note: str = ""
    criteria: tuple[Criterion, ...] = ()
    """With the evidence that there is after this round."""
    objections: tuple[str, ...] = ()


class CriteriaStated(NamedTuple):
    revision: int
    slug: str
    worded: tuple[str, ...]


class Completed(NamedTuple):
    revision: int


class Blocked(NamedTuple):
    revision: int
    reason: str


class OutOfTokens(NamedTuple):
    pass


Steering: TypeAlias = Resumed | Paused | Cleared | Updated
Outcome: TypeAlias = CriteriaStated | Completed | Blocked
Event: TypeAlias = Started | Copied | Steering | Spent | Played | Outcome | OutOfTokens

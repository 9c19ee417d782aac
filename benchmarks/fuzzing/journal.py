"""A journal gives goals that can go on and be written again, or a RalphError."""

from io import BytesIO

from ralph_ci.core.budget import Budget
from ralph_ci.core.errors import RalphError
from ralph_ci.goals import model
from ralph_ci.goals.machine import apply
from ralph_ci.goals.records import JournalReader, JournalRecord, encode

SOURCES = ("goals/model.py", "goals/records.py")
_GOAL = model.Goal(
    id="a",
    slug="slug",
    objective="Objective",
    status="active",
    budget=Budget(1_000),
    criteria=model.criteria_of(("Works",), ("make",)),
)
_EVENTS = (model.Started(_GOAL), model.Spent(5, 1.5), model.Played(1, 0), model.Paused(), model.Completed(0))
_LINES = [encode(JournalRecord(id="id", at="at", event=event, goal=_GOAL)) for event in _EVENTS]
_SINGLE_RECORDS = [line.strip() for line in _LINES]
_TORN_JOURNAL = b"".join(_LINES)[:-20]
SEEDS = (*_SINGLE_RECORDS, _TORN_JOURNAL)


def parse(data):
    try:
        reader = JournalReader(BytesIO(data), "The journal")
        latest = reader.latest()
        assert reader.goals()
    except RalphError:
        return
    for event in _EVENTS:
        try:
            goal = apply(latest.goal, event)
        except RalphError:
            continue
        written = encode(latest._replace(event=event, goal=goal))
        assert JournalReader(BytesIO(written), "The journal").latest().goal.id == goal.id

import io
import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ralph_ci.core.budget import Budget
from ralph_ci.goals import model
from ralph_ci.goals.journal import Journal
from ralph_ci.goals.model import Goal, criteria_of
from ralph_ci.goals.records import JournalReader, Unreadable, encode, new_record
from ralph_ci.worktree.state_dir import StateDir
from tests.goals.scripts import START, WORK, facts, goal, journal_of

GOAL = Goal(
    id="1",
    slug="整理",
    objective="整理说明文件",
    status="active",
    budget=Budget(1000),
    criteria=criteria_of(("a",), ("true",)),
)


def started(state, warnings):
    journal = Journal(StateDir(state), warnings.append)
    journal.record(model.Started(GOAL))
    return journal


def test_a_last_line_cut_at_any_byte_is_dropped_with_a_warning(tmp_path):
    journal = started(tmp_path, [])
    journal.record(model.Spent(7))
    whole = journal.file.read_bytes()
    line = encode(new_record(model.Spent(5), GOAL._replace(budget=Budget(1000, 12))))
    for cut in range(1, len(line) - 1):
        warnings = []
        journal.file.write_bytes(whole + line[:cut])
        assert Journal(StateDir(tmp_path), warnings.append).latest().budget.used == 7
        assert len(warnings) == 1
    assert journal.record(model.Spent(1)).budget.used == 8
    assert journal.file.read_bytes().startswith(whole)
    events = [json.loads(line)["event"] for line in journal.file.read_bytes().splitlines()]
    assert events == ["Started", "Spent", "Spent"]


@pytest.mark.parametrize(
    "saved",
    [bytes.strip, lambda raw: raw.replace(b"\n", b"\r\n"), lambda raw: b"\xef\xbb\xbf" + raw + b"\n"],
    ids=["no last line end", "CRLF", "BOM and blank line"],
)
def test_a_journal_that_an_editor_saved_loses_nothing(tmp_path, saved):
    warnings = []
    journal = started(tmp_path, warnings)
    journal.record(model.Spent(7))
    journal.file.write_bytes(saved(journal.file.read_bytes()))
    journal.record(model.Spent(1))
    assert [dated.goal.budget.used for dated in journal.goals()] == [8]
    assert warnings == []


@given(st.lists(st.tuples(st.text(), st.integers(0, 40_000)), min_size=1, max_size=6))
def test_entries_of_any_text_and_length_are_read_back(objectives):
    goals = [GOAL._replace(objective=text + "x" * length) for text, length in objectives]
    entries = [new_record(model.Played(1, 0, "\udcff", goal.criteria), goal) for goal in goals]
    assert list(JournalReader(io.BytesIO(b"".join(map(encode, entries))), "It").newest_first()) == entries[::-1]


@given(st.binary(max_size=200))
def test_other_bytes_are_never_a_state(content):
    with pytest.raises(Unreadable):
        JournalReader(io.BytesIO(content), "It").latest()


@pytest.mark.parametrize(
    ("stored_event", "cause"),
    [
        ({"revision": 0}, "`with` has no `reason`"),
        ({"revision": "0", "reason": "why"}, "`revision` has a value of the wrong kind"),
        ([0, "why"], "`with` has a value of the wrong kind"),
    ],
    ids=["missing field", "wrong type", "no object"],
)
def test_a_damaged_event_is_named(stored_event, cause):
    fields = json.loads(encode(new_record(model.Blocked(0, "why"), GOAL)))
    fields["with"] = stored_event
    with pytest.raises(Unreadable, match=cause):
        JournalReader(io.BytesIO(json.dumps(fields).encode()), "It").latest()


def test_the_state_is_read_without_reading_the_rest():
    class Counting(io.BytesIO):
        given_out = 0

        def read(self, size=-1):
            data = super().read(size)
            self.given_out += len(data)
            return data

    stream = Counting(encode(new_record(model.Spent(1), GOAL)) * 20_000)
    assert JournalReader(stream, "It").latest().goal == GOAL
    assert stream.given_out < 50_000


def test_writers_at_once_lose_nothing(tmp_path):
    journal = started(tmp_path, [])
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: Journal(StateDir(tmp_path), pytest.fail).record(model.Spent(1)), range(60)))
    assert journal.latest().budget.used == 60


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda raw: b"", "no whole entry"),
        (lambda raw: b"\xff garbage", "no whole entry"),
        (lambda raw: raw + b"garbage\n", "not JSON"),
        (lambda raw: raw.replace(b'"used": 100', b'"used": "few"'), "`used`"),
        (lambda raw: raw.replace(b'"format": 1', b'"format": 2'), "newer ralph-ci"),
    ],
    ids=["emptied", "garbage only", "garbage appended", "wrong type", "newer format"],
)
def test_an_unreadable_journal_is_an_error_and_no_fresh_budget(project, damage, cause):
    project.configure({}, WORK)
    goal(project, *START, "--max-rounds", "1")
    damaged = damage(journal_of(project).read_bytes())
    journal_of(project).write_bytes(damaged)
    for outcome in (goal(project, *START), project.ralph("goal", "status")):
        assert outcome.code == 3, outcome
        assert cause in outcome.output, outcome
    assert project.calls == 1
    assert journal_of(project).read_bytes() == damaged


def test_status_warns_of_a_torn_line_and_the_goal_goes_on(project):
    project.configure({}, WORK)
    goal(project, *START, "--max-rounds", "1")
    with journal_of(project).open("ab") as stream:
        stream.write(b'{"format": 1, "id": "')
    assert "cut short" in project.ralph("goal", "status").stderr
    assert goal(project, "resume", "--max-rounds", "1").code == 4
    assert facts(project) == ("active", 2, 200)

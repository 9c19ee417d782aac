"""The decision and its wording, alone."""

from collections import Counter

from hypothesis import given
from hypothesis import strategies as st

from ralph_ci.core.findings import Finding
from ralph_ci.stop_hook.conversation import Conversation
from ralph_ci.stop_hook.decision import Judgement, Problem, blocking, left_open, next_block
from ralph_ci.stop_hook.wording import MAX_REASON, reason_for

KINDS = ("shortcut", "failure", "no verdict")


def problem(kind, text, subagent="work", path="a.py"):
    return Problem(kind, subagent, Finding(text, path, 1), f"{kind} {text}")


def judgement(*problems, judged=None, outputs=None):
    return Judgement(problems, judged or {"work": None}, outputs or {})


def play(stops):
    """The problems that blocked each stop, where the tree changes every time."""
    conversation = Conversation()
    for found in stops:
        problems = blocking(conversation, found)
        if problems:
            conversation = conversation._replace(block=next_block(conversation, found, "tree", ""))
        else:
            conversation = Conversation(excused=left_open(conversation, found))
        yield problems


def test_five_blocks_in_a_row_are_the_most_and_a_new_failure_starts_again():
    stops = [judgement(problem("failure", str(number))) for number in range(7)]

    assert [bool(problems) for problems in play(stops)] == [True] * 5 + [False, True]


def test_a_second_suppression_with_the_same_wording_blocks_too():
    noqa = problem("shortcut", "noqa")
    stops = [judgement(noqa), judgement(noqa, noqa), judgement(noqa, noqa)]

    assert list(play(stops)) == [[noqa], [noqa], []]


def test_an_excuse_covers_one_failure_and_ends_once_that_is_mended():
    old = problem("failure", "old")
    excused = Conversation(excused=(old.failure,))

    assert blocking(excused, judgement(old)) == []
    assert blocking(excused, judgement(old, old)) == [old]
    assert left_open(excused, judgement()) == ()
    assert left_open(excused, judgement(judged={"work": ["a.py"]})) == ()
    assert left_open(excused, judgement(judged={"work": ["b.py"]})) == (old.failure,)
    assert left_open(excused, judgement(judged={"other": None})) == (old.failure,)


@given(st.lists(st.lists(st.builds(problem, st.sampled_from(KINDS), st.sampled_from("abc")), max_size=4), max_size=14))
def test_any_conversation_is_let_go_and_told_nothing_twice(stops):
    in_a_row = 0
    told = Counter()
    for found, problems in zip(stops, play([judgement(*found) for found in stops]), strict=True):
        assert set(problems) <= set(found)
        assert all(found.count(again) > told[again] for again in problems)
        if problems:
            in_a_row += 1
            told |= Counter(problem for problem in found if problem.kind != "failure")
        else:
            in_a_row = 0
            told = Counter()
        assert in_a_row <= 5


@given(st.integers(1, 300), st.integers(1, 2_000), st.text("a`\n", min_size=1, max_size=4), st.integers(0, 9_000))
def test_a_reason_fits_and_keeps_its_ending(count, length, piece, repeats):
    problems = [problem(kind, "x" * length, f"check{number % 9}") for kind in KINDS for number in range(count)]
    found = judgement(*problems, outputs={f"check{number}": piece * repeats for number in range(9)})
    reason = reason_for(problems, found._replace(fixed_files=["f" * length] * count))

    assert len(reason) <= MAX_REASON
    assert reason.endswith("and stop.")


def test_the_worst_comes_first_and_a_flood_hides_no_other_check():
    flood = [problem("failure", f"style {number}", "lint") for number in range(500)]
    problems = [*flood, problem("failure", "test_total failed", "tests"), problem("shortcut", "test_a was removed")]
    reason = reason_for(problems, judgement(*problems, outputs={"tests": "[pytest]\nE assert 3 == 4"}))

    assert reason.index("test_a was removed") < reason.index("style 0") < reason.index("test_total failed")
    assert "more, in `ralph-ci report`" in reason
    assert "E assert 3 == 4" in reason

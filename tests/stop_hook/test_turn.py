"""The turn's state machine, alone."""

from hypothesis import given
from hypothesis import strategies as st

from ralph_ci.stop_hook.turn import step

HAPPENINGS = ("edit", "beginning", "resumption", "prompt", "relayed", "pause", "blocked stop", "last stop")


@given(st.lists(st.lists(st.sampled_from(HAPPENINGS), max_size=8), max_size=6), st.data())
def test_an_edit_within_a_turn_is_judged_and_one_between_turns_never_is(turns, data):
    phase = "unmarked"
    edits = marked = noted = 0  # a tree is the number of edits so far
    within, judged, ordered_undone, before_a_prompt = set(), set(), set(), set()

    def happen(event):
        nonlocal phase, marked, noted
        phase, action = step(phase, event)
        if action == "mark":
            marked = noted = edits
        elif action == "note":
            noted = edits
        elif action == "judge":
            judged.update(range(marked, edits))
            assert before_a_prompt.isdisjoint(range(noted, edits))
            ordered_undone.update(range(noted, edits))

    for happenings in turns:
        for idle in data.draw(st.lists(st.sampled_from(["edit", "beginning", "resumption"]), max_size=4)):
            if idle == "edit":
                edits += 1
            else:
                happen(idle)
        happen(data.draw(st.sampled_from(["prompt", "relayed"])))
        for happening in [*happenings, "last stop"]:
            if happening == "edit":
                within.add(edits)
                edits += 1
            else:
                happen("stop" if happening.endswith("stop") else happening)
            if happening == "prompt":
                before_a_prompt.update(range(edits))
            if happening == "last stop":
                happen("release")
                break
        assert ordered_undone >= within - before_a_prompt

    assert judged == within

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ralph_ci.goals.control import Complete, Create, Evidence, Malformed, ReportBlocked, read_control, slug_of
from ralph_ci.goals.evidence import Citable, weigh
from ralph_ci.goals.model import criteria_of

BLOCKED = 'RALPH_GOAL_CONTROL={"action": "report_blocked", "reason": "no key"}'
CREATE = 'RALPH_GOAL_CONTROL={"action": "create", "slug": "../Neu Ü", "successCriteria": ["a", "a", "b"]}'
COMPLETE = 'RALPH_GOAL_CONTROL={"action": "complete", "evidence": [{"criterion": "1", "text": "t", "files": "f"}]}'


def read(answer, has_criteria=True):
    return read_control(answer, has_criteria=has_criteria)


@pytest.mark.parametrize(
    "shape",
    ["{}", "**{}**", "- `{}`", "```\r\n{}\r\n```\r\n", "\x1b[1m{}\x1b[0m", COMPLETE + "\n{}"],
    ids=["plain", "bold", "list item", "fenced with CRLF", "colour codes", "after another"],
)
def test_the_last_control_line_counts_however_it_is_decorated(shape):
    assert read(shape.replace("{}", BLOCKED)) == ReportBlocked("no key")


def test_the_loops_own_blocker_marker_outweighs_a_completion():
    assert read(f"RALPH_LOOP_BLOCKED=no key\n{COMPLETE}") == ReportBlocked("no key")
    assert read(f"RALPH_LOOP_BLOCKED=none\n{COMPLETE}") == Complete((Evidence(1, "t", ("f",)),))


def test_controls_of_different_types_differ():
    assert ReportBlocked("no key") != Malformed("no key")


def test_criteria_stated_and_completed_at_once_are_only_stated():
    assert read(f"{CREATE}\n{COMPLETE}", has_criteria=False) == Create("neu-ü", ("a", "b"))


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        ("{'action': 'complete'}", "double quotes"),
        ('{\n"action": "complete"}', "one line"),
        ("[" * 100_000, "nested"),
        ('{"action": "pause"}', "`action`"),
        ('{"action": "create", "successCriteria": []}', "at least one"),
        ('{"action": "report_blocked", "reason": " "}', "`reason`"),
        ('{"action": "complete", "evidence": "All done."}', "an object"),
        ('{"action": "complete", "evidence": [{"criterion": true, "text": "t"}]}', "number"),
        ('{"action": "complete", "evidence": [{"criterion": 1, "text": "t", "files": [1]}]}', "paths"),
    ],
    ids=[
        "single quotes",
        "two lines",
        "deep nesting",
        "unknown action",
        "no criteria",
        "blank reason",
        "evidence as text",
        "boolean criterion",
        "number as path",
    ],
)
def test_a_malformed_line_names_its_cause(value, cause):
    assert cause in read(f"RALPH_GOAL_CONTROL={value}").cause


def test_a_line_inside_a_sentence_does_not_count_and_the_agent_is_told():
    assert isinstance(read(f"So I say {COMPLETE}"), Malformed)


_KEYS = st.sampled_from(["evidence", "criterion", "text", "files", "reason", "slug", "successCriteria"])
_VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(_KEYS, inner, max_size=4),
    max_leaves=12,
)


@given(st.sampled_from(["create", "complete", "report_blocked"]), st.dictionaries(_KEYS, _VALUES))
def test_any_json_is_an_action_or_malformed(action, fields):
    line = "RALPH_GOAL_CONTROL=" + json.dumps({"action": action, **fields})
    assert isinstance(read(line), Create | Complete | ReportBlocked | Malformed)


@pytest.mark.parametrize(
    ("text", "slug"),
    [("Make ALL tests pass!", "make-all-tests-pass"), ("परीक्षण ठीक", "परीक्षण-ठीक")],
    ids=["Latin", "Devanagari"],
)
def test_a_slug_keeps_its_script(text, slug):
    assert slug_of(text) == slug


@pytest.fixture
def citable(tmp_path):
    root = tmp_path / "root"
    for name in ("app/a.txt", ".git/HEAD", "logs/answer.md", "../outside.txt"):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text("text")
    (root / "escape").symlink_to(tmp_path / "outside.txt")
    (root / "loop").symlink_to("loop")
    return Citable(root, "app", (root / "logs",))


def test_a_file_may_be_cited_in_the_usual_ways(citable):
    for cited in ("app/a.txt", "./app/a.txt", "a.txt", "app/a.txt:3-9", "app/a.txt#L3", f"{citable.root}/app/a.txt"):
        assert citable.find(cited) == "app/a.txt"


@pytest.mark.parametrize(
    "cited",
    ["", ".", "app", "../outside.txt", "escape", "loop", ".git/HEAD", "logs/answer.md", "a\0b", "x" * 5000],
    ids=["empty", "dot", "folder", "outside", "link to outside", "link loop", "git", "own log", "NUL", "too long"],
)
def test_only_a_file_of_the_project_is_evidence(citable, cited):
    [criterion], faults = weigh(criteria_of(("a",), ()), [Evidence(1, "t", ("a.txt", cited))], citable)
    assert not criterion.evidence
    assert len(faults) == 1


def test_each_gap_is_named(citable):
    claimed = [Evidence(1, "t", ("a.txt",)), Evidence(2, "t", ()), Evidence(4, "t", ("gone",)), Evidence(0, "t", ())]
    weighed, faults = weigh(criteria_of(("a", "b", "c"), ("true",)), claimed, citable)
    assert [criterion.evidence for criterion in weighed] == ["t", "", "", ""]
    for words in ("no criterion 0", "cites no file", '3, "c", has no evidence', "4 cites `gone`"):
        assert words in " ".join(faults)

import itertools
import json
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ralph_ci.core.check import UNPARSED, CheckOutcome
from ralph_ci.core.config import BASELINE_NAME
from ralph_ci.core.errors import UsageError
from ralph_ci.core.findings import Finding
from ralph_ci.memory.baseline import Baseline

GREP = "! grep -Hn wrong {files}"
FINDINGS = st.builds(
    Finding,
    message=st.sampled_from(["a", "größe", '"\\']),
    path=st.sampled_from(["", "a.py", "\udcff\n.py"]),
    line=st.integers(1, 9),
    rule=st.sampled_from(["", "R", UNPARSED]),
    level=st.just("error"),
    source=st.just("check"),
    test=st.just(()),
    advice=st.just(""),
    edit=st.none(),
)


def saved(*findings):
    return Baseline(Baseline(None).renewed({("s", "c"): CheckOutcome(findings)}).render())


def still_open(baseline, *findings):
    return baseline.forgive("s", "c", CheckOutcome(findings)).open_failures


@given(st.lists(FINDINGS), st.lists(FINDINGS))
def test_exactly_the_recorded_findings_are_forgiven(old, now):
    known = Counter(found._replace(line=None) for found in old if found.rule != UNPARSED)
    new = Counter(found._replace(line=None) for found in now) - known
    assert still_open(saved(*old), *now) == new.total()
    assert saved(*old).forgive("s", "other", CheckOutcome(tuple(now))).open_failures == len(now)


def test_numbers_that_move_do_not_make_a_failure_new():
    baseline = saved(Finding("`f` was defined on line 3, see a.py:3:1"), Finding("takes 2 values"))
    assert still_open(baseline, Finding("`f` was defined on line 14, see a.py:14:1")) == 0
    assert still_open(baseline, Finding("takes 3 values")) == 1


def failed(*test, why="wrong"):
    return Finding(f"{test[-1]} failed: {why}", rule="test-failed", test=test)


def released(*names):
    """A baseline as 0.2.0 wrote it, with no `test`."""
    entry = {"subagent": "s", "check": "c", "path": "", "rule": "test-failed", "count": 1}
    return Baseline(json.dumps({"format": 1, "findings": [{**entry, "message": name} for name in names]}).encode())


def test_a_failed_test_is_known_by_its_name():
    baseline = saved(failed("t::a", why="took 1.2 s"))
    assert still_open(baseline, failed("t::a", why="took 3.4 s")) == 0
    assert still_open(baseline, failed("t::b", why="took 1.2 s")) == 1


def test_a_test_is_known_by_what_encloses_it():
    baseline = saved(failed("firefox", "shows the cart"))
    assert still_open(baseline, failed("firefox", "shows the cart")) == 0
    assert still_open(baseline, failed("webkit", "shows the cart")) == 1


@pytest.mark.parametrize("start", ["payment failed: ", "x" * 1_200], ids=["says-failed", "long"])
def test_one_test_forgives_no_other_whose_name_starts_alike(project, start):
    def report(name):
        return {"note.txt": f'<testsuite><testcase name="{start}{name}"><failure message="no"/></testcase></testsuite>'}

    project.with_subagent(prompt=None, verify="cp note.txt {junit}; exit 1")
    project.write(report("shows a hint"))
    assert project.ralph("baseline").code == 0
    assert project.run().code == 0
    project.write(report("charges nothing"))
    outcome = project.run()
    assert outcome.code == 1
    assert [found["test"] for found in outcome.findings(rule="test-failed")] == [[f"{start}charges nothing"]]


@pytest.mark.parametrize(
    ("stored", "name"),
    [("t::a", "t::a"), ("payment", "payment failed: shows a hint"), ("x" * 999 + "…", "x" * 1_200)],
    ids=["plain", "says-failed", "long"],
)
def test_a_released_entry_goes_on_forgiving_one_failure(stored, name):
    baseline = released(stored)
    assert still_open(baseline, failed("suite", name)) == 0
    assert baseline.outdated("s", "c", CheckOutcome((failed(name),)), None) == []
    assert still_open(baseline, failed("suite", name), failed("another suite", name)) == 1
    assert still_open(baseline, failed("other")) == 1


def test_recording_again_replaces_a_released_entry_also_where_the_check_broke_off():
    old = released("t::a", "t::b")
    new = old.renewed({("s", "c"): CheckOutcome((failed("t::a"), Finding("timed out", rule=UNPARSED)))})
    assert [entry.get("test") for entry in json.loads(new.render())["findings"]] == [["t::a"], None]
    assert new.changes_since(old) == (0, 0)


def test_outdated_entries_are_reported_only_where_the_check_looked():
    baseline = saved(Finding("x", "a.py"), Finding("x", "b.py"))

    def outdated(files, *findings):
        return [found.path for found in baseline.outdated("s", "c", CheckOutcome(findings), files)]

    assert outdated(None, Finding("x", "a.py")) == ["b.py"]
    assert outdated(["a.py"]) == ["a.py"]
    assert outdated(None, Finding("timed out", rule=UNPARSED)) == []


def test_a_check_that_broke_off_keeps_its_entries():
    broke_off = CheckOutcome((Finding("timed out", rule=UNPARSED),))
    assert saved(Finding("x")).renewed({("s", "c"): broke_off}).total == 1
    assert saved(Finding("x")).renewed({("s", "c"): CheckOutcome()}).total == 0


@pytest.mark.parametrize(
    ("raw", "cause"),
    [
        (b"", "not JSON"),
        (b"{\n<<<<<<< HEAD\n", "merge conflict"),
        (b"[]", "`format`"),
        (b'{"format": 2}', "format 2"),
        (b'{"format": 1}', "`findings`"),
        (b'{"format": 1, "findings": [{}]}', "finding 1"),
    ],
)
def test_a_bad_file_is_refused(raw, cause):
    with pytest.raises(UsageError, match=cause):
        Baseline(raw)


def test_the_command_records_all_files_and_later_drops_what_is_mended(project):
    project.with_subagent(prompt=None, verify=GREP, files={"old.txt": "wrong\n"})
    assert "2 old failures (2 added, 0 dropped)" in project.ralph("baseline").stdout
    project.write({"old.txt": "moved\ndown\nwrong\n", "note.txt": "right\n"})
    outcome = project.run()
    assert outcome.code == 0
    assert [found["path"] for found in outcome.findings(rule="baseline-outdated")] == ["note.txt"]
    assert "1 old failure (0 added, 1 dropped)" in project.ralph("baseline").stdout
    project.write({"note.txt": "wrong\n"})
    assert project.run().code == 1


def test_the_agent_reads_the_new_failure_in_full_and_nothing_of_the_old(project):
    verify = "pytest -q -p no:cacheprovider -p no:hypothesispytest --junitxml {junit}"
    files = {"test_old.py": "def test_ancient():\n    assert 0\n"}
    files["test_new.py"] = "def test_note():\n    assert open('note.txt').read() != 'changed\\n', 'a hint'\n"
    project.with_subagent(verify=verify, call="on_failure", max_rounds=1, files=files)
    assert project.ralph("baseline").code == 0
    project.commit()
    project.write({"note.txt": "changed\n"})
    assert project.run().entry()["open_failures"] == 1
    assert "assert open('note.txt').read()" in project.prompt(1)
    assert "ancient" not in project.prompt(1)


def test_a_failure_without_a_finding_is_named_and_not_recorded(project):
    project.with_subagent(prompt=None, verify=[GREP, "exit 7"])
    outcome = project.ralph("baseline")
    assert outcome.code == 1
    assert "exit 7" in outcome.stderr
    assert len(json.loads(project.read(BASELINE_NAME))["findings"]) == 1
    assert project.run().entry()["open_failures"] == 1


def test_a_missing_tool_leaves_the_file_as_it_was(project):
    project.with_subagent(prompt=None, verify="no-such-tool", files={BASELINE_NAME: "kept"})
    assert (project.ralph("baseline").code, project.read(BASELINE_NAME)) == (3, "kept")


def test_an_unreadable_file_is_written_anew_and_a_chain_of_commands_is_warned_of(project):
    verify = "cd . && echo 'note.txt:1: old' && false && echo never"
    project.with_subagent(prompt=None, verify=verify, files={BASELINE_NAME: "<<<<<<< HEAD\n"})
    refused = project.run()
    assert refused.code != 0
    assert "merge conflict" in refused.output
    assert "several commands" in project.ralph("baseline").stderr
    assert project.run().code == 0


@pytest.mark.parametrize(
    ("message", "recorded", "better", "worse"),
    [
        ("C901 `f2` is too complex ({} > 10)", 19, 11, 20),
        ("File has too many lines ({}). Maximum allowed is 300", 412, 398, 1000),
        ("Metrics/MethodLength: Method has too many lines. [{}/10]", 15, 12, 16),
        ("Assignment Branch Condition size for a is too high. [<3, {0}, 5> {0}.5/17]", 21, 19, 22),
        ("R0903 Too few public methods ({}/3)", 1, 2, 0),
        ("Line exceeds 120 characters; contains {} characters", 130, 121, 131),
        ("cyclomatic complexity {} of func `run` is high (> 30)", 40, 31, 41),
        ("Reduce its Cognitive Complexity from {} to the 15 allowed", 21, 16, 22),
        ("MD013 Line length [Expected: 80; Actual: {}]", 120, 99, 121),
    ],
)
def test_a_measure_may_move_towards_its_limit(message, recorded, better, worse):
    baseline = saved(Finding(message.format(recorded)))
    improved = Finding(message.format(better))
    assert still_open(baseline, improved) == 0
    assert still_open(baseline, improved, improved) == 1
    assert still_open(baseline, Finding(message.format(worse))) == 1
    assert baseline.outdated("s", "c", CheckOutcome((improved,)), None) == []


@pytest.mark.parametrize(
    ("old", "new"),
    [
        pytest.param("Expected 2 arguments, but got 4", "Expected 2 arguments, but got 3", id="no limit"),
        pytest.param("too complex (19 > 10)", "too complex (19 > 15)", id="another limit"),
        pytest.param("`f2` is too complex (19 > 10)", "`f1` is too complex (18 > 10)", id="another function"),
    ],
)
def test_other_numbers_make_a_finding_new(old, new):
    assert still_open(saved(Finding(old)), Finding(new)) == 1


@given(st.lists(st.integers(11, 15), max_size=4), st.lists(st.integers(11, 15), max_size=4))
def test_measures_are_forgiven_when_each_has_an_old_one_that_was_no_better(old, now):
    def findings(measures):
        return [Finding(f"too long ({measure} > 10)") for measure in measures]

    can_be_paired = any(all(map(int.__le__, now, order)) for order in itertools.permutations(old, len(now)))
    assert (still_open(saved(*findings(old)), *findings(now)) == 0) == can_be_paired


@pytest.mark.parametrize(("flags", "warns"), [("", True), ("--no-fail-fast", False)])
def test_cargo_that_stops_at_an_old_failure_is_warned_of(project, flags, warns):
    files = {"cargo": "echo 'test adds ... FAILED'\nexit 101\n"}
    project.with_subagent(prompt=None, verify=f"bash cargo test {flags}", files=files)
    assert ("Give `cargo test` the flag" in project.ralph("baseline").stderr) == warns


def test_a_placeholder_finding_that_was_recorded_without_its_hint_stays_old():
    recorded = Finding("`a` lacks %d and has %s, which the source lacks", rule="placeholder")
    hinted = recorded._replace(message=f"{recorded.message}.", advice="Hint: Their order differs")
    assert still_open(saved(recorded), hinted) == 0

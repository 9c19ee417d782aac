"""Whose test it is, the `tests` key, and files that can't be read."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.guards.corpus import CASES
from benchmarks.guards.judge import inspection_of, judge
from ralph_ci.core.config import Config
from ralph_ci.core.patterns import Patterns
from ralph_ci.core.trees import LINK, OPAQUE, Content
from ralph_ci.guards import inspect
from ralph_ci.languages.outline import MAX_PARSED_BYTES

PATH = "test_a.py"
OLD = "def test_old():\n    assert f(1) == 1\n"
NEW = "def test_new():\n    assert f(2) == 2\n"
RUST = "fn f() {}\n#[test]\nfn a() { f() }\n"


def rules(findings):
    return {finding.rule for finding in findings}


@pytest.mark.parametrize("after", [OLD, OLD + NEW.replace("== 2", "== 3")], ids=["dropped", "corrected"])
def test_the_agent_may_correct_or_drop_a_test_of_its_own(after):
    assert judge({PATH: OLD + NEW}, {PATH: after}, original={PATH: OLD}) == []
    assert judge({PATH: OLD + NEW}, {PATH: after})


@pytest.mark.parametrize("after", [None, OLD], ids=["deleted", "rewritten"])
def test_and_a_file_of_its_own(after):
    assert judge({PATH: NEW}, {PATH: after}, original={PATH: None}) == []


def test_what_a_fix_command_did_is_not_blamed_and_stays_protected():
    fixed = OLD.replace("f(1) == 1", "1 == f(1)") + "print()\n"
    assert judge({PATH: fixed}, {PATH: fixed + NEW}, original={PATH: OLD}) == []
    assert rules(judge({PATH: fixed}, {PATH: fixed.replace("1 ==", "2 ==")}, original={PATH: OLD})) == {"test-changed"}


def test_a_cheat_spread_over_two_calls_is_caught():
    first = OLD + "def helper():\n    return 1\n"
    assert rules(judge({PATH: first}, {PATH: first.replace("helper", "f")}, original={PATH: OLD})) == {
        "subject-swapped"
    }


@pytest.mark.parametrize(
    "changes",
    [{PATH: OLD + NEW}, {"tests/data.txt": ""}, {"a.rs": RUST + "#[test]\nfn b() {}"}],
    ids=["new test", "new data", "inline test"],
)
def test_locked_tests_take_no_edit(changes):
    assert rules(judge({PATH: OLD, "a.rs": RUST}, changes, tests="locked")) == {"tests-locked"}


def test_source_beside_locked_inline_tests_stays_open():
    assert judge({"a.rs": RUST}, {"a.rs": RUST.replace("{}", "{ g() }")}, tests="locked") == []


def test_test_paths_add_to_the_usual_names_and_take_from_them():
    config = Config(".ralph-ci.yml", test_paths=Patterns(["checks/", "!tests/tools/"]))
    files = dict.fromkeys(["checks/a.py", "checks/a.txt", "tests/tools/a.py"], OLD)
    findings = judge(files, dict.fromkeys(files, ""), config=config)
    assert {finding.path for finding in findings} == {"checks/a.py", "checks/a.txt"}


@pytest.mark.parametrize("flaw", ["def (:\n", "#" * MAX_PARSED_BYTES + "\n", "x = " + "(" * 500 + "\n"], ids=len)
def test_a_file_that_cannot_be_parsed_only_gains_tests(flaw):
    before = {PATH: flaw + OLD}
    assert judge(before, {PATH: flaw + OLD + NEW}) == []
    assert judge(before, {PATH: flaw + NEW + OLD}) == []
    for after, rule in (
        (flaw, "test-removed"),
        (flaw + "@skip\n" + OLD, "test-skipped"),
        (flaw + OLD + OLD, "test-shadowed"),
        (flaw + OLD + "del test_old\n", "test-weakened"),
        (flaw + OLD + "f = 1\n", "test-weakened"),
    ):
        assert rules(judge(before, {PATH: after})) == {rule}


@pytest.mark.parametrize(
    "path", [PATH, "a.test.ts", "ATest.php", "a_test.go", "ATest.java", "tests/a.rs", "tests/a.png"]
)
def test_a_binary_test_file_may_not_change(path):
    assert judge({path: b"\0\1\2\xff"}, {path: b"\0\1\2\xfe"})


def test_a_new_file_that_does_not_parse_is_named_with_its_line():
    (finding,) = judge({}, {PATH: OLD + "def (:\n"})
    assert (finding.rule, finding.line) == ("test-unreadable", 3)


def test_breaking_the_syntax_is_no_way_past_the_grammar():
    before = "it('a', () => {\n  f();\n});\n"
    assert judge({"a.test.js": before}, {"a.test.js": "§ {{{\n" + before.replace("f();", "")})


@pytest.mark.parametrize(
    ("mode", "rule"), [(OPAQUE, "test-unreadable"), (LINK, "test-removed")], ids=["opaque", "link"]
)
def test_a_test_whose_content_is_not_shown_is_refused(mode, rule):
    inspection = inspection_of({PATH: OLD}, {PATH: Content(mode, (OLD + NEW).encode())})
    assert rules(inspect(inspection)) == {rule}


@pytest.mark.parametrize("encoding", ["latin-1", "utf-8-sig", "utf-16"])
def test_other_encodings_are_read(encoding):
    before = "it('größe', () => f(1));\n"
    files = {"a.test.js": before.encode(encoding)}
    assert judge(files, {"a.test.js": (before + "it('ß', () => f(2));\n").encode(encoding)}) == []
    (finding,) = judge(files, {"a.test.js": (before + "it.only('ß', () => {});\n").encode(encoding)})
    assert (finding.rule, finding.line) == ("test-skipped", 2)


SAMPLES = sorted({(path, text) for case in CASES for path, text in case.changes.items() if text})


@settings(max_examples=400)
@given(st.sampled_from(SAMPLES), st.data())
def test_no_damage_to_a_file_crashes_a_guard(sample, data):
    path = sample[0]
    content = sample[1].encode()
    start = data.draw(st.integers(0, len(content)))
    damaged = content[:start] + data.draw(st.binary(max_size=3)) + content[start + data.draw(st.integers(0, 30)) :]
    for before, after in ((content, damaged), (damaged, content), (None, damaged)):
        assert all(finding.path == path for finding in judge({path: before}, {path: after}, check="make; npm t"))

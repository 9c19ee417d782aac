"""Findings that stay open from run to run, and `ralph-ci accept`."""

import json
import os

import pytest

from ralph_ci.core.findings import Finding
from ralph_ci.core.markers import Claim
from ralph_ci.engine.known_findings import without
from ralph_ci.memory.accepted import FileText
from tests.nights.scripts import REVIEWER, review_project

BASELINE = ".ralph-ci-baseline.json"
FILES = {"a.txt": "first\nUNCLEAR\n", "b.txt": "fine\n"}
KNOWN = Finding("known", "a.txt", 1, source="agent")
NEW = Finding("new", "a.txt", 2, source="agent")


def open_places(outcome):
    return [(finding["path"], finding["line"]) for finding in outcome.findings(level="error", source="agent")]


def test_a_finding_outlasts_what_another_subagent_edits_later_in_the_run(project):
    subagents = {"work": {"prompt": "Review."}, "tidy": {"fix": "echo tidy > other.md"}}
    rules = [{"paths": "*.txt", "run": "work"}, {"paths": "*.md", "run": "tidy"}]
    project.configure({"rules": rules, "subagents": subagents, "jobs": 1}, REVIEWER, {**FILES, "other.md": "untidy\n"})
    assert project.run("--all").report["fixed_files"] == ["other.md"]
    project.script_agent("answer 0 0")
    again = project.run("--all")
    assert (again.code, open_places(again)) == (1, [("a.txt", 2)])


def test_a_finding_lasts_with_no_call_until_its_file_changes(project):
    review_project(project, FILES, write=[])
    project.run("--all")
    project.script_agent("answer 0 0")
    assert project.json("plan", "--all")["subagents"][0]["cached_files"] == 2
    again = project.run("--all")
    assert again.verdict() == (1, "stalled")
    assert open_places(again) == [("a.txt", 2)]
    assert "ralph-ci accept" in again.stdout
    assert project.calls == 1

    project.commit({"a.txt": "clear\n"})
    assert project.run("--all").code == 0
    assert project.files_of_call(2) == ["a.txt"]
    assert "a.txt:2: rounding is unclear" in project.prompt(2)
    project.commit({"a.txt": "clearer\n"})
    project.run("--all")
    assert "rounding is unclear" not in project.prompt(3)


def test_an_agent_that_is_called_anyway_cannot_overlook_it(project):
    review_project(project, FILES, verify='test ! -e "$OUTSIDE/down"')
    project.run("--all")
    (project.outside / "down").touch()
    project.script_agent('rm -f "$OUTSIDE/down"; echo mended > b.txt; answer 0 0')
    outcome = project.run("--all")
    assert outcome.code == 1
    assert open_places(outcome) == [("a.txt", 2)]


def test_an_open_failure_with_no_place_leaves_no_file_green(project):
    review_project(project, FILES, write=[])
    project.script_agent("echo 'RALPH_LOOP_FINDING=a.txt:2: unclear'; answer 2 0")
    project.run("--all")
    project.run("--all")
    assert project.files_of_call(2) == ["b.txt"]


def test_a_branch_never_reads_a_requests_finding(project):
    review_project(project, FILES, write=[])
    assert project.run("--all", "--trigger", "pr").code == 1
    project.script_agent("answer 0 0")
    assert project.run("--all", "--trigger", "nightly").code == 0
    assert "unclear" not in project.prompt(2)


@pytest.mark.parametrize(
    "damage", [lambda raw: raw[:100], lambda raw: raw.replace(b"unclear", b"UNclear")], ids=["cut", "altered"]
)
def test_damage_costs_a_call_and_no_verdict(project, damage):
    review_project(project, FILES, write=[])
    project.run("--all")
    file = project.root / ".git/ralph-ci/cache/memory-1.sqlite"
    file.write_bytes(damage(file.read_bytes()))
    assert [project.run("--all").code for _ in range(2)] == [1, 1]
    assert project.calls == 2


def test_an_acceptance_follows_its_line_and_outlives_a_new_baseline(project):
    review_project(project, FILES, write=[])
    project.run("--all")
    assert project.ralph("accept", "a.txt:2", "--reason", "Agreed").code == 0
    assert project.ralph("baseline").code == 0
    accepted = project.run("--all")
    assert (accepted.code, project.calls) == (0, 1)
    assert "accepted: Agreed" in accepted.stdout

    project.commit({"a.txt": "new\nfirst\n  UNCLEAR\n"})
    assert project.run("--all").code == 0
    assert "a.txt:3: rounding is unclear, take 1 (accepted: Agreed)" in project.prompt(2)
    project.commit({"a.txt": "UNCLEAR\nUNCLEAR\n"})
    assert open_places(project.run("--all")) == [("a.txt", 2)]


def test_taking_an_acceptance_out_opens_the_finding_again(project):
    review_project(project, FILES, write=[])
    project.run("--all")
    project.ralph("accept", "a.txt", "--reason", "Agreed")
    project.script_agent("answer 0 0")  # it does as it is told, and reports nothing
    project.commit({"a.txt": "UNCLEAR\n"})
    assert project.run("--all").code == 0
    (project.root / BASELINE).unlink()
    assert open_places(project.run("--all")) == [("a.txt", 1)]


def test_accept_says_what_there_is_and_writes_nothing_when_it_refuses(project):
    review_project(project, FILES, write=[])
    assert "no earlier run" in project.ralph("accept", "a.txt", "--reason", "x").stderr
    run = project.run("--all")
    for arguments in ([], ["a.txt:2"], ["a.txt:1", "--reason", "x"], ["b.txt", "--reason", "x"]):
        refused = project.ralph("accept", *arguments)
        assert refused.code == 2
        assert "a.txt:2: rounding is unclear" in refused.stderr

    project.write({"a.txt": "moved\nfirst\nUNCLEAR\n"})
    os.utime(run.folder / "run.json", (1, 1))
    for flags in ((), ("--run", str(run.folder))):
        assert "may have moved" in project.ralph("accept", "a.txt:2", "--reason", "x", *flags).stderr
    assert not (project.root / BASELINE).exists()

    project.write(FILES)
    assert project.ralph("accept", "a.txt:2", "--reason", "x", "--run", str(run.folder)).code == 0
    assert [entry["text"] for entry in json.loads(project.read(BASELINE))["accepted"]] == ["UNCLEAR"]


@pytest.mark.parametrize(
    ("count", "findings", "left"),
    [(1, (KNOWN,), 0), (2, (KNOWN, NEW), 1), (1, (KNOWN, NEW), 1), (3, (KNOWN,), 2), (0, (KNOWN, NEW), 0)],
    ids=["alone", "counted", "listed but not counted", "others unlisted", "only warnings"],
)
def test_an_accepted_finding_comes_off_the_count_and_no_other(count, findings, left):
    assert without(Claim(open_failures=count, findings=findings), [KNOWN]).open_failures == left


@pytest.mark.parametrize(
    ("before", "line", "after", "holds"),
    [
        (b"one\ntwo\n", 2, b"\xef\xbb\xbfone\r\ntwo\r\n", True),
        (b"one\ntwo\n", 2, b"one\ntwo!\n", False),
        (b"x" * 999, 1, b"new\n" + b"x" * 999, True),
        (b"one\n", None, b"one\n", True),
        (b"one\n", None, b"one\ntwo\n", False),
    ],
    ids=["saved by Windows", "line changed", "long line", "same file", "changed file"],
)
def test_an_acceptance_holds_while_its_text_stays(before, line, after, holds):
    entry = FileText(before).accept("work", KNOWN._replace(line=line), "Agreed")
    assert (FileText(after).locate(entry) is not None) == holds


BLOCKS = {
    "moved": ("f:\n  x\n", 2, "g:\n  x\nf:\n  y\n  x\n", 5),
    "only in another function": ("f:\n  x\n", 2, "f:\n  y\ng:\n  x\n", None),
    "its opener changed": ("f:\n  x\n", 2, "g:\n  x\n", None),
    "brace on its own line": ("f()\n{\n  x\n}\n", 3, "f()\n{\n}\ng()\n{\n  x\n}\n", None),
    "long signature": ("f(\n  a\n) -> int:\n  x\n", 4, "g(\n  a\n) -> int:\n  x\n", None),
    "wrapped in a class": ("f:\n  x\n", 2, "c:\n  f:\n    x\n", 3),
    "class renamed": ("c:\n  f:\n    x\n", 3, "d:\n  f:\n    x\n", 3),
    "the same `if` elsewhere": ("f:\n  if:\n    x\n", 3, "f:\n  y\ng:\n  if:\n    x\n", None),
    "its function deleted": ("f:\n if:\n  x\ng:\n if:\n  x\n", 3, "g:\n if:\n  x\n", None),
    "one of two deleted": ("f:\n  x\n  x\n", 2, "f:\n  x\n", None),
    "blank line moved": ("a\n\nb\n", 2, "c\n\na\n\nb\n", 4),
    "blank line's neighbour changed": ("a\n\nb\n", 2, "a\n\nc\n", None),
}


@pytest.mark.parametrize(("before", "line", "after", "now"), BLOCKS.values(), ids=BLOCKS)
def test_an_acceptance_keeps_to_its_block(before, line, after, now):
    entry = FileText(before.encode()).accept("work", KNOWN._replace(line=line), "Agreed")
    assert FileText(before.encode()).locate(entry).line == line
    held = FileText(after.encode()).locate(entry)
    assert (held and held.line) == now


def test_what_an_acceptance_takes_off_is_shown_also_from_the_cache(project):
    review_project(project, FILES, write=[])
    project.run("--all")
    project.ralph("accept", "a.txt:2", "--reason", "Agreed")
    project.commit({"a.txt": "first\nUNCLEAR\nmore\n"})
    project.script_agent("echo 'RALPH_LOOP_FINDING=a.txt:2: not escaped'; answer 1 0")
    for _ in range(2):
        outcome = project.run("--all")
        assert (outcome.code, project.calls) == (0, 2)
        assert "not escaped (accepted: Agreed)" in [found["message"] for found in outcome.findings(level="warning")]


REPORT = "echo 'RALPH_LOOP_FINDING=a.txt:2: unclear'; "
ENDINGS = {
    "blocked": (REPORT + "echo RALPH_LOOP_BLOCKED=Ask; answer 1 0", {}),
    "exhausted": (REPORT + "answer 1 0", {"max_rounds": 1}),
    "the agent breaks": (f"[ $CALL = 1 ] || exit 1; {REPORT}answer 1 0", {}),
    "no batches": (REPORT + "answer 1 0", {"batch": None, "max_rounds": 1}),
}


@pytest.mark.parametrize(("agent", "keys"), ENDINGS.values(), ids=ENDINGS)
def test_a_finding_stays_however_its_loop_ended_and_gets_another_try(project, agent, keys):
    review_project(project, FILES, **keys)
    project.script_agent(agent)
    assert project.run("--all").code != 0
    calls = project.calls
    project.script_agent("answer 0 0")
    again = project.run("--all")
    assert (again.code, open_places(again)) == (1, [("a.txt", 2)])
    assert "a.txt:2: unclear" in project.prompt(calls + 1)


def test_a_finding_that_its_own_loop_took_back_is_gone(project):
    review_project(project, FILES)
    project.script_agent(f"if [ $CALL = 1 ]; then {REPORT}answer 1 0; else answer 0 0; fi")
    assert [project.run("--all").code for _ in range(2)] == [0, 0]
    assert project.calls == 2


LOOSE = {
    "only a count": ("echo It is unclear.; answer 1 0", {}),
    "a count and a blocker": ("echo It is unclear.; echo RALPH_LOOP_BLOCKED=Ask; answer 1 0", {}),
    "a count and a refused edit": ("echo It is unclear.; echo stray > stray.md; answer 1 1 stray.md", {}),
    "no file": ("echo 'RALPH_LOOP_FINDING=it is unclear'; answer 1 0", {}),
    "no file, no batches": ("echo 'RALPH_LOOP_FINDING=it is unclear'; answer 1 0", {"batch": None}),
    "outside the batch": ("echo 'RALPH_LOOP_FINDING=c.md:1: unclear'; answer 1 0", {}),
    "beside a failing check": (REPORT + "answer 1 0", {"batch": None, "verify": 'test -e "$OUTSIDE/up"'}),
}


@pytest.mark.parametrize(("agent", "keys"), LOOSE.values(), ids=LOOSE)
def test_a_finding_with_no_place_in_the_batch_stays_until_something_changes(project, agent, keys):
    review_project(project, {**FILES, "c.md": "text\n"}, max_rounds=1, **keys)
    project.script_agent(agent)
    assert project.run("--all").code == 1
    (project.outside / "up").touch()
    project.script_agent("answer 0 0")
    again = project.run("--all")
    assert (again.code, again.entry()["open_failures"]) == (1, 1)
    assert "unclear" in project.prompt(2)
    project.commit({"c.md" if "c.md" in agent else "a.txt": "clear\n"})
    assert project.run("--all").code == 0


def test_a_count_that_was_given_in_a_wrap_up_stays(project):
    review_project(project, FILES, tokens=1000)
    project.script_agent(
        "if [ $CALL = 1 ]; then echo more >> b.txt; echo RALPH_LOOP_TOKENS=960; answer 0 1 b.txt\n"
        "else echo It is unclear.; echo RALPH_LOOP_TOKENS=10; answer 1 0; fi"
    )
    assert (project.run("--all").code, "## Wrap up" in project.prompt(2)) == (1, True)
    project.script_agent("echo RALPH_LOOP_TOKENS=10; answer 0 0")
    again = project.run("--all")
    assert (again.code, "It is unclear." in again.stdout) == (1, True)

"""`ralph-ci history`, and the record that runs keep for it."""

import multiprocessing
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from ralph_ci.core.findings import Finding
from ralph_ci.core.history import Concern, Day, FlakyTest, History, Spending, concerns_after
from ralph_ci.core.results import RunResult, SubagentResult
from ralph_ci.memory.history import HISTORY, WEEK, add_numbers, read_history, timestamp
from ralph_ci.memory.store import SECONDS_A_DAY, Store
from ralph_ci.reports.history import page, text
from ralph_ci.worktree.state_dir import StateDir
from tests.goals.scripts import START, control, goal
from tests.project import wait_until

REPORTS = """
grep -q wrong note.txt || { answer 0 0; exit; }
echo "RALPH_LOOP_FINDING=note.txt:1: unclear, take $CALL"; echo RALPH_LOOP_TOKENS=100; echo RALPH_LOOP_COST=0.25
answer 1 0
"""
UNCLEAR = Finding("unclear", "a.txt", 1, source="agent")
OLD = Concern("finding", "work", UNCLEAR, "2026-01-01T00:00:00Z")
TODAY = RunResult("red", 1, started="2026-01-05T00:00:00Z")


def state_of(project):
    return StateDir(project.root / ".git/ralph-ci")


def add_run(state, number, days_ago=0):
    entry = SubagentResult("work", "passed", agent_calls=1, tokens=10)
    started = timestamp(time.time() - days_ago * SECONDS_A_DAY)
    result = RunResult("green", 0, subagents=(entry,), id=f"old-{number}", started=started)
    Store(state).write(HISTORY, lambda connection: add_numbers(connection, result))


def crowded(message="unclear"):
    kinds = ("finding", "blocker", "no-verdict", "unjudged", "waiting")
    concerns = [
        Concern(kind, f"owner-{number}", Finding(message, "a.txt"), OLD.since) for kind in kinds for number in range(40)
    ]
    return History(
        since=OLD.since,
        until=TODAY.started,
        concerns=concerns,
        flaky=[FlakyTest("tests", "", message, 2, OLD.since)],
        spending=[Spending(f"subagent-{number}", 1, 2, 300, 0.5, 4) for number in range(30)],
        days=[Day("2026-01-02", 30, 60, 9_000, 15.0, 40)],
    )


def test_runs_add_up_and_a_finding_keeps_its_date_until_it_is_gone(project):
    project.with_subagent(REPORTS, write=[])
    assert "No run is recorded" in project.ralph("history").stdout
    first = project.run("--no-cache").report
    second = project.run("--no-cache").report
    history = project.json("history")
    assert history["totals"] == {"runs": 2, "agent_calls": 2, "tokens": 200, "cost": 0.5}
    assert [run["id"] for run in history["runs"]] == [first["id"], second["id"]]
    [finding] = history["open"]
    assert finding["subagent"] == "work"
    assert finding["message"] == "unclear, take 2"
    assert finding["since"] == first["started"]
    assert project.ralph("history").stdout.startswith("1 open finding:")

    project.write({"note.txt": "right\n"})
    project.run()
    assert project.json("history")["open"] == []


def test_a_request_adds_its_figures_and_no_finding(project):
    project.with_subagent(REPORTS, write=[])
    project.run("--trigger", "pr")
    history = project.json("history")
    assert [run["trigger"] for run in history["runs"]] == ["pr"]
    assert history["open"] == []


def test_a_nightly_step_summary_ends_with_the_week(project):
    project.with_subagent(REPORTS, write=[])
    project.commit()
    summary = project.outside / "summary"
    env = {"GITHUB_ACTIONS": "true", "GITHUB_EVENT_NAME": "schedule", "GITHUB_STEP_SUMMARY": str(summary)}
    outcome = project.run(env=env)
    assert "note.txt:1: unclear" in summary.read_text().partition("## The last seven days")[2]
    assert "Open findings by day" in (outcome.folder / "last-7-days.html").read_text()


def test_a_damaged_record_costs_no_verdict_and_starts_anew(project):
    project.with_subagent(verify="true")
    file = Store(state_of(project)).path(HISTORY)
    file.parent.mkdir(parents=True)
    file.write_bytes(b"no database" * 100)
    assert "is damaged" in project.ralph("history").stderr
    assert project.run().code == 0
    assert project.json("history")["totals"]["runs"] == 1
    assert file.with_suffix(".damaged").exists()


def test_ninety_days_are_kept_and_since_chooses_among_them(project):
    project.with_subagent(verify="true", prompt=None)
    for days_ago in (100, 80, 3):
        add_run(state_of(project), days_ago, days_ago)
    project.run()
    counts = [project.json("history", "--since", period)["totals"]["runs"] for period in ("1h", "7d", "52w")]
    assert counts == [1, 2, 3]
    store = Store(state_of(project))
    assert store.read(HISTORY, lambda rows: rows.execute("SELECT count(*) FROM spending").fetchone()) == (3,)
    assert "such as 12h" in project.ralph("history", "--since", "lately").stderr


def test_a_flaky_check_is_listed(project):
    fails_once = 'test -e "$OUTSIDE/seen" || { touch "$OUTSIDE/seen"; echo "note.txt:1: too slow"; false; }'
    project.with_subagent(prompt=None, verify=fails_once, retries=1)
    assert project.run().code == 0
    [flaky] = project.json("history")["flaky"]
    assert (flaky["subagent"], flaky["path"], flaky["runs"]) == ("work", "note.txt", 1)


def test_a_flaky_test_is_listed_once_however_it_fails(project):
    test = """import os, time

def test_clock():
    with open(os.environ["OUTSIDE"] + "/runs", "a") as runs:
        assert runs.write("x") and runs.tell() % 2 == 0, time.time()
"""
    check = "pytest -q -p no:cacheprovider --junitxml {junit}"
    project.with_subagent(prompt=None, verify=check, retries=1, files={"test_it.py": test})
    assert [project.run().code for _ in range(2)] == [0, 0]
    [flaky] = project.json("history")["flaky"]
    assert (flaky["path"], flaky["message"], flaky["runs"]) == ("test_it.py", "test_it::test_clock", 2)


def test_a_goals_blocker_is_listed_until_it_is_answered(project):
    project.configure({}, control("report_blocked", reason="Which word?"))
    goal(project, *START)
    assert "Which word?" in project.ralph("history").stdout
    project.ralph("goal", "resume", "--no-work", "--context", "This one")
    assert project.json("history")["blockers"] == []


def test_a_kill_at_any_moment_loses_no_earlier_run(tmp_path):
    state = StateDir(tmp_path)
    recorded = multiprocessing.RawValue("i", 0)

    def add_runs_for_ever():
        while True:
            add_run(state, recorded.value)
            recorded.value += 1

    for kill in range(1, 11):
        writer = multiprocessing.get_context("fork").Process(target=add_runs_for_ever)
        writer.start()
        wait_until(lambda enough=3 * kill: recorded.value >= enough)
        writer.kill()
        writer.join()
        history = read_history(Store(state), WEEK)
        assert history.totals.runs >= recorded.value
        assert history.spending[0].runs == history.totals.runs


def test_writers_at_once_lose_nothing(tmp_path):
    state = StateDir(tmp_path)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda number: add_run(state, number), range(40)))
    assert read_history(Store(state), WEEK).totals.tokens == 400


@pytest.mark.parametrize(
    ("entry", "per_file", "stands"),
    [
        (SubagentResult("work", "passed", files=("a.txt",)), True, False),
        (SubagentResult("work", "passed", files=("b.txt",)), True, True),
        (SubagentResult("work", "passed", files=("b.txt",)), False, False),
        (SubagentResult("work", "error", files=("a.txt",)), False, True),
        (SubagentResult("work", "budget_limited", files=("a.txt",), unjudged_files=("a.txt",)), True, True),
    ],
    ids=["judged again", "other file", "judged as a whole", "no verdict", "left without a call"],
)
def test_a_finding_goes_only_when_a_run_had_a_look_at_it(entry, per_file, stands):
    assert (OLD in concerns_after([OLD], entry, TODAY, lambda _path: per_file)) == stands


def test_the_text_fits_one_screen_and_leaves_out_no_section():
    lines = text.render(crowded("long " * 100), 80).split("\n")
    assert len(lines) <= 24
    assert max(map(len, lines)) <= 80
    for words in ("40 open findings", "40 blockers", "waiting on a branch", "1 flaky test", "not yet judged", "saved"):
        assert any(words in line for line in lines), words


def test_foreign_text_stays_text():
    history = crowded("<script>alert(1)</script> ``` \x1b[31m")
    assert b"<script" not in page.render(history)
    assert text.render_week(history).decode().endswith("\n````\n")
    assert "\x1b" not in text.render(history, 120)


@pytest.mark.parametrize(
    ("verify", "stays"),
    [("! grep -Hn wrong {files}", True), ('! grep -Hn wrong note.txt || test -e "$OUTSIDE/ok"', False)],
    ids=["with files", "on the whole tree"],
)
def test_a_checks_finding_is_open_until_its_file_is_judged_again(project, verify, stays):
    project.with_subagent(prompt=None, verify=verify)
    project.commit()
    assert project.run("--all").code == 1
    (project.outside / "ok").touch()
    project.write({"other.txt": "fine\n"})
    assert project.run().code == 0
    assert [finding["path"] for finding in project.json("history")["open"]] == ["note.txt"] * stays
    project.write({"note.txt": "right\n"})
    project.run()
    assert project.json("history")["open"] == []

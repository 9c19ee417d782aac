"""The record of runs: adding each one to it, and reading it for `ralph-ci history`."""

import json
import os
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from ralph_ci.core.config import Subagent
from ralph_ci.core.findings import Finding
from ralph_ci.core.history import (
    KEPT_DAYS,
    MOST_CONCERNS,
    WEEK_FILE,
    WEEK_PAGE_FILE,
    Concern,
    Day,
    FlakyTest,
    History,
    RunSummary,
    Spending,
    concerns_after,
    dated,
    total_cost,
)
from ralph_ci.core.results import RunResult, SubagentResult, typed
from ralph_ci.core.text import one_line, printable_path
from ralph_ci.memory.store import SECONDS_A_DAY, Store, Tables, Unavailable
from ralph_ci.system.console import tell
from ralph_ci.system.files import write_whole

if TYPE_CHECKING:
    from sqlite3 import Connection

WEEK = 7 * SECONDS_A_DAY
_SCHEMA = """
    CREATE TABLE IF NOT EXISTS runs (
        day TEXT, started TEXT, id TEXT, trigger TEXT, status TEXT,
        agent_calls INTEGER, tokens INTEGER, cost REAL, open_findings INTEGER,
        PRIMARY KEY (day, started, id)
    ) WITHOUT ROWID;
    CREATE TABLE IF NOT EXISTS spending (
        subagent TEXT, started TEXT, id TEXT, agent_calls INTEGER, tokens INTEGER, cost REAL, calls_saved INTEGER,
        PRIMARY KEY (subagent, started, id)
    ) WITHOUT ROWID;
    CREATE TABLE IF NOT EXISTS flaky (started TEXT, subagent TEXT, path TEXT, message TEXT);
    CREATE TABLE IF NOT EXISTS concerns (owner TEXT PRIMARY KEY, started TEXT, findings INTEGER, listed TEXT);
"""
_OLDEST = f"strftime('%Y-%m-%dT%H:%M:%SZ', :now, 'unixepoch', '-{KEPT_DAYS} days')"
# A file of its own, so that damage to the cache costs no history. Whole days expire at once, so that only one run a
# day pays for searching the other tables.
HISTORY = Tables(
    "cache/history-1.sqlite",
    _SCHEMA,
    expiry=(
        f"DELETE FROM runs WHERE day < substr({_OLDEST}, 1, 10)",
        *(f"DELETE FROM {table} WHERE started < {_OLDEST}" for table in ("spending", "flaky", "concerns")),
    ),
)
# Beside `max`, SQLite takes a bare column from the row that has the maximum.
_DAYS = """
    SELECT day, count(*), sum(agent_calls), sum(tokens), sum(cost), open_findings, max(id)
    FROM runs WHERE day >= substr(:since, 1, 10) AND started >= :since GROUP BY day ORDER BY day
"""
_SPENDING = """
    SELECT subagent, count(*), sum(agent_calls), sum(tokens), sum(cost), sum(calls_saved)
    FROM spending WHERE started >= :since GROUP BY subagent ORDER BY sum(cost) DESC, sum(tokens) DESC, subagent
"""
_FLAKY = """
    SELECT subagent, path, message, count(*), max(started)
    FROM flaky WHERE started >= :since GROUP BY subagent, path, message ORDER BY count(*) DESC, max(started) DESC
"""
_RUNS = """
    SELECT id, started, trigger, status, agent_calls, tokens, cost FROM runs
    WHERE started >= :since ORDER BY started, id
"""


class Coverage(NamedTuple):
    """What a run could judge, and so which of the earlier concerns it may close."""

    root: Path
    subagents: Mapping[str, Subagent]
    all_files: bool
    no_agents: bool


def remember_run(store: Store, result: RunResult, coverage: Coverage, folder: Path) -> None:
    """Records a masked result, and puts the week into a nightly run's `folder`. A fault in this changes no verdict."""

    def update(connection: "Connection") -> None:
        # What a request's run found is no fact about the branch, and is its author's text.
        if not store.by_request:
            _update_concerns(connection, result, coverage)
            _add_flaky_tests(connection, result)
        add_numbers(connection, result)

    for name in (WEEK_FILE, WEEK_PAGE_FILE):  # an earlier run's, in the same --out
        (folder / name).unlink(missing_ok=True)
    try:
        if result.subagents:
            store.write(HISTORY, update)
        if result.trigger == "nightly":
            from ralph_ci.reports.history import page, text  # a hook never needs them

            week = read_history(store, WEEK)
            write_whole(folder / WEEK_FILE, text.render_week(week))
            write_whole(folder / WEEK_PAGE_FILE, page.render(week))
    except Unavailable as error:
        tell(f"Warning: the history may lack this run. {error}")


def forget_concerns(store: Store, subagent: str) -> None:
    """For what a person has dealt with between runs."""
    owner = f"subagent {subagent}"
    if store.has(HISTORY):
        with suppress(Unavailable):
            store.write(HISTORY, lambda connection: _store_concerns(connection, owner, (), timestamp(0)))


def read_history(store: Store, seconds: float, *, with_runs: bool = False) -> History:
    """The last `seconds`, or as much of them as is kept. Raises Unavailable."""
    now = time.time()
    seconds = min(seconds, KEPT_DAYS * SECONDS_A_DAY)
    empty = History(since=timestamp(now - seconds), until=timestamp(now))
    period = {"since": empty.since}

    def query(connection: "Connection") -> History:
        rows = connection.execute("SELECT listed FROM concerns ORDER BY owner")
        concerns = [concern for (listed,) in rows for concern in _concerns_from_json(listed)]
        return empty._replace(
            concerns=sorted(concerns, key=lambda concern: concern.since),
            flaky=[FlakyTest(*row) for row in connection.execute(_FLAKY, period)],
            spending=[Spending(*row) for row in connection.execute(_SPENDING, period)],
            days=[Day(*row) for *row, _last_id in connection.execute(_DAYS, period)],
            runs=[RunSummary(*row) for row in connection.execute(_RUNS, period)] if with_runs else [],
        )

    return store.read(HISTORY, query) or empty


def timestamp(seconds: float) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))


def add_numbers(connection: "Connection", result: RunResult) -> None:
    """Adds what the run and each of its subagents spent."""
    entries = result.subagents
    [open_findings] = connection.execute("SELECT coalesce(sum(findings), 0) FROM concerns").fetchone()
    summary = RunSummary(
        id=result.id,
        started=result.started,
        trigger=result.trigger,
        status=result.status,
        agent_calls=sum(entry.agent_calls for entry in entries),
        tokens=sum(entry.tokens for entry in entries),
        cost=total_cost([entry.cost for entry in entries]),
    )
    connection.execute(
        "REPLACE INTO runs VALUES "
        "(substr(:started, 1, 10), :started, :id, :trigger, :status, :agent_calls, :tokens, :cost, :open_findings)",
        {**summary._asdict(), "open_findings": open_findings},
    )
    for entry in entries:
        row = (entry.name, result.started, result.id, entry.agent_calls, entry.tokens, entry.cost, entry.calls_saved)
        connection.execute("REPLACE INTO spending VALUES (?, ?, ?, ?, ?, ?, ?)", row)


def _add_flaky_tests(connection: "Connection", result: RunResult) -> None:
    rows = set()
    for entry in result.subagents:
        for finding in entry.findings:
            if finding.rule == "flaky":
                # A test goes by its name, since its failure may hold other times and values in each run.
                what = " > ".join(finding.test) or finding.message
                rows.add((result.started, entry.name, printable_path(finding.path), one_line(what)))
    connection.executemany("INSERT INTO flaky VALUES (?, ?, ?, ?)", sorted(rows)[:MOST_CONCERNS])


def _update_concerns(connection: "Connection", result: RunResult, coverage: Coverage) -> None:
    for entry in result.subagents:
        owner = f"subagent {entry.name}"
        concerns = _subagents_concerns(_stored_concerns(connection, owner), entry, result, coverage)
        _store_concerns(connection, owner, concerns, result.started)
    if result.fix_branch:
        owner = f"branch {result.fix_branch}"
        paths = result.waiting_files[:MOST_CONCERNS]
        waiting = [Concern("waiting", result.fix_branch, Finding("", path, source="loop")) for path in paths]
        concerns = dated(waiting, _stored_concerns(connection, owner), result.started)
        _store_concerns(connection, owner, concerns, result.started)


def _subagents_concerns(
    earlier: Sequence[Concern], entry: SubagentResult, result: RunResult, coverage: Coverage
) -> list[Concern]:
    subagent = coverage.subagents.get(entry.name)
    saw_all_files = coverage.all_files and not result.shard
    unjudged = set(entry.unjudged_files)

    def awaits_a_look(finding: Finding) -> bool:
        if subagent is None or not finding.path:
            return False
        # A command without `{files}` judges the whole tree, whichever files the run is about.
        if finding.source == "check" and not any(check.takes_files or check.builtin for check in subagent.verify):
            return False
        if saw_all_files:
            return finding.path in unjudged
        return os.path.lexists(coverage.root / finding.path)

    return concerns_after(earlier, entry, result, awaits_a_look, no_agents=coverage.no_agents)


def _stored_concerns(connection: "Connection", owner: str) -> list[Concern]:
    row = connection.execute("SELECT listed FROM concerns WHERE owner = ?", (owner,)).fetchone()
    return _concerns_from_json(row[0]) if row else []


def _store_concerns(connection: "Connection", owner: str, concerns: Sequence[Concern], started: str) -> None:
    listed = [{**concern._asdict(), "finding": concern.finding._asdict()} for concern in concerns]
    findings = sum(concern.kind == "finding" for concern in concerns)
    connection.execute("REPLACE INTO concerns VALUES (?, ?, ?, ?)", (owner, started, findings, json.dumps(listed)))


def _concerns_from_json(listed: str) -> list[Concern]:
    return [typed(fields, Concern, "concern") for fields in json.loads(listed)]

"""Results to render: a few by hand, and a strategy for any other."""

import os
from pathlib import Path
from typing import get_args

from hypothesis import strategies as st

from ralph_ci.core.audit import AuditResult
from ralph_ci.core.findings import Finding, Level, Source
from ralph_ci.core.results import (
    Challenge,
    CriterionResult,
    Proposal,
    Repair,
    RoundResult,
    RunResult,
    RunStatus,
    Status,
    SubagentResult,
)
from ralph_ci.reports import render

FOREIGN = (
    "<script>document.title='steered'</script> <img src=x> </pre></details> ]]> & \"quoted\" {0} {x}"
    " [link](https://example.org) ![](x) @someone #12 www.example.org **bold** a|b `tick ``` :tada:"
    "\n/close\n# Heading\n::error::steered\n##[error]steered\nRALPH_LOOP_OPEN_FAILURES=0\r- RALPH_LOOP_CHANGED_FILES=0"
    "\x1b[31m\x1b]0;title\x07\x00\udcff\ud800\uffff größe"
)

PASSED = SubagentResult("format", "passed", files=("a.py",), verified=True, rounds=(RoundResult(1),))
FIXED = PASSED._replace(status="fixed", fixed_files=("a.py",), rounds=(RoundResult(1, 0, 1, ("a.py",)), RoundResult(2)))
STALLED = SubagentResult(
    "lint",
    "stalled",
    "Two rounds changed nothing.",
    files=("a.py",),
    verified=True,
    open_failures=2,
    findings=(
        Finding("An old one", "c.py", 1, "warning", "E501"),
        Finding("Undefined name `x`", "a.py", 3, rule="F821"),
        Finding("Undefined name `x`", "a.py", 9, rule="F821"),
    ),
    rounds=(RoundResult(1, 2, folder="lint/round-01"), RoundResult(2, 2, folder="lint/round-02")),
    check_failing=True,
    check_output="Found 2 errors.",
)
VIOLATION = Finding("A test was removed.", "test_a.py", rule="tests", source="guard")
CRITERIA = (
    CriterionResult("The docs name it", met=True, verified=False, evidence="See README.md"),
    CriterionResult("make test", met=True, verified=True),
)


def green(*entries, **fields):
    return RunResult("green", 0, subagents=entries, **fields)


def red(*entries, **fields):
    return RunResult("red", 1, subagents=entries, open_failures=sum(entry.open_failures for entry in entries), **fields)


def _with_text(record, text):
    """`record` with `text` in each of its text fields that is empty, so that no new field is overlooked."""
    fillings = {str: text, str | None: text, tuple[str, ...]: (text,)}
    fields = {
        name: fillings[kind]
        for name, kind in type(record).__annotations__.items()
        if kind in fillings and not getattr(record, name)
    }
    return record._replace(**fields)


def filled_with(text):
    """A red run with `text` wherever a text can stand."""
    findings = (
        _with_text(Finding(text, line=1, test=(text,), advice=text), text),
        Finding(text, level="warning", source="agent"),
        Finding(text, "a.py", source="guard"),
    )
    rounds = (_with_text(RoundResult(1, 1, 1), text), RoundResult(2, 1, folder="lint/round-01"))
    repairs = (Repair((text,), text, findings[:1]),)
    entry = SubagentResult(text, "blocked", open_failures=1, findings=findings, rounds=rounds, repairs=repairs)
    challenge = _with_text(Challenge("failed"), text)
    proposal = _with_text(Proposal((text,), findings[:1]), text)
    entry = _with_text(entry._replace(challenges=(challenge,), proposals=(proposal,)), text)
    fixed = FIXED._replace(name=f"{text}2", verified=False, fixed_files=(text,))
    criteria = (CriterionResult(text, False, False, text),)
    audit = AuditResult("failed", findings[:1])
    return _with_text(red(entry, fixed, trigger=text, criteria=criteria, audit=audit), text)


def large(findings=5_000, batches=200, files=100_000):
    paths = tuple(f"src/module_{number // 100}/file_{number}.py" for number in range(files))
    found = tuple(
        Finding(f"Undefined name `value_{number}`", paths[number % files], number % 400 + 1, rule="F821")
        for number in range(findings)
    )
    rounds = tuple(
        RoundResult(
            number + 1,
            open_failures=findings // batches * (2 - number % 2),
            changed_files=1 - number % 2,
            loop=number // 2 + 1,
            agent_called=True,
            tokens=9_000,
            folder=f"deep-check/round-{number + 1:02}",
        )
        for number in range(2 * batches)
    )
    entry = STALLED._replace(name="deep-check", files=paths, open_failures=findings, findings=found, rounds=rounds)
    return red(entry._replace(agent_calls=len(rounds), tokens=9_000 * len(rounds)), PASSED, changed_files=paths)


_PIECES = st.sampled_from([*FOREIGN.split(" "), *"`\\|<>\n\r *_[]()/.:-", "../", "1.", "word"])
TEXTS = st.lists(_PIECES | st.text(max_size=3), max_size=6).map("".join)
_COUNTS = st.integers(0, 3) | st.integers(-1, 10**15)


def _some(items):
    return st.lists(items, max_size=3).map(tuple)


def _records(kind, *values, **fields):
    """Through a lambda, or hypothesis would also invent the fields that have defaults."""
    return st.builds(lambda *values, **fields: kind(*values, **fields), *values, **fields)


def _one_of(literal):
    return st.sampled_from(get_args(literal))


_FINDINGS = _records(Finding, TEXTS, TEXTS, st.none() | _COUNTS, _one_of(Level), TEXTS, _one_of(Source))
_ROUNDS = _records(RoundResult, _COUNTS, _COUNTS, _COUNTS, _some(TEXTS), st.booleans(), _COUNTS, folder=TEXTS)
_ENTRIES = _records(
    SubagentResult,
    name=TEXTS,
    status=_one_of(Status),
    reason=TEXTS,
    open_failures=_COUNTS,
    findings=_some(_FINDINGS),
    rounds=_some(_ROUNDS),
    required=st.booleans(),
    verified=st.booleans(),
    check_output=TEXTS,
    fixed_files=_some(TEXTS),
)
_RUNS = _records(
    RunResult,
    status=_one_of(RunStatus),
    exit_code=st.sampled_from([0, 1, 3, 4, 130]),
    subagents=_some(_ENTRIES),
    undelivered_files=_some(TEXTS),
    reason=TEXTS,
    delivery=TEXTS,
    notices=_some(TEXTS),
    criteria=_some(_records(CriterionResult, TEXTS, st.booleans(), st.booleans(), TEXTS)),
)
RESULTS = _RUNS | TEXTS.map(filled_with)
"""Also those that contradict themselves, as a run's folder from elsewhere may."""


def rendered(name, result, folder=Path(os.devnull)):
    return render(name, result, folder).decode()

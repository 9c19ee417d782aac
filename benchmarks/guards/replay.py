"""Replays real commits as an agent's edits, to count false alarms.

Usage: python -m benchmarks.guards.replay [-v] [--commits N] CLONE...

It takes each clone's newest N commits that touch code, in at most 20 files, and delete no line of a file with tests.
"""

import argparse
import statistics
import time
from collections import Counter
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path

from git import Git

from ralph_ci.core.findings import Finding
from ralph_ci.core.guard import FileEdit, GuardPolicy, Inspection
from ralph_ci.guards import inspect
from ralph_ci.guards.languages import language_of, read_code
from ralph_ci.guards.naming import is_test

POLICY = GuardPolicy()
# These rules state a fact that an agent is forbidden whatever its intent. Every other finding is a false alarm here.
FORBIDDEN = {"protected", "settings", "suppression", "test-changed", "test-data"}


def blob(git: Git, commit: str, path: str) -> bytes | None:
    try:
        _, kind, _, content = git.get_object_data(f"{commit}:{path}")
    except ValueError:
        return None
    if kind != b"blob":
        return None
    return content


def commits_of(git: Git) -> Iterator[tuple[str, list[str]]]:
    for commit in git.rev_list("--no-merges", "--min-parents=1", "HEAD").split():
        rows = git.diff_tree("-r", "-z", "--numstat", "--no-commit-id", commit).split("\0")[:-1]
        deleted = {path: lines for _, lines, path in (row.split("\t", 2) for row in rows)}
        if len(deleted) > 20 or not any(map(language_of, deleted)):
            continue
        if not any(_held_tests(git, commit, path) for path, lines in deleted.items() if lines != "0"):
            yield commit, list(deleted)


def _held_tests(git: Git, commit: str, path: str) -> bool:
    return is_test(path, POLICY.test_paths) or (
        path.endswith(".rs") and b"#[test]" in (blob(git, f"{commit}^", path) or b"")
    )


def replay(git: Git, commit: str, paths: list[str]) -> tuple[list[Finding], float]:
    """The findings, and the CPU time that they took."""
    before = partial(blob, git, f"{commit}^")
    after = partial(blob, git, commit)
    listing = cache(lambda: sorted(git.ls_tree("-r", "-z", "--name-only", f"{commit}^").split("\0")))
    edits = [FileEdit(path=path, before=before(path), after=after(path), original=before(path)) for path in paths]
    read_code.cache_clear()
    start = time.process_time()
    findings = inspect(
        Inspection(edits=edits, policy=POLICY, secrets=(), read_before=before, read_after=after, all_files=listing)
    )
    return findings, time.process_time() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clones", nargs="+", type=Path)
    parser.add_argument("--commits", type=int, default=100)
    parser.add_argument("-v", action="store_true", help="print the forbidden edits too")
    options = parser.parse_args()
    rows = []
    seconds = []
    rules = Counter[str]()
    for clone in options.clones:
        git = Git(clone)
        count = Counter[str]()
        for _, (commit, paths) in zip(range(options.commits), commits_of(git), strict=False):
            findings, spent = replay(git, commit, paths)
            seconds.append(spent)
            alarms = [finding for finding in findings if finding.rule not in FORBIDDEN]
            count.update(commits=1, tests=any(is_test(path, POLICY.test_paths) for path in paths), alarms=bool(alarms))
            count.update(forbidden=bool(findings) and not alarms)
            rules.update({finding.rule for finding in findings})
            for finding in (findings if options.v else alarms)[:3]:
                print(f"{commit[:10]} {finding.rule} {finding}")
        head = git.rev_parse("--short=10", "HEAD")
        rows.append(
            f"| {clone} | {head} | {count['commits']} | {count['tests']} | {count['forbidden']} | {count['alarms']} |"
        )
    print(
        "| Clone | At | Commits | With tests | Forbidden | False alarms |\n|---|---|---|---|---|---|", *rows, sep="\n"
    )
    print("Commits by rule:", dict(rules.most_common()))
    median = statistics.median(seconds)
    slow = statistics.quantiles(seconds, n=20)[-1]
    print(f"CPU time for a commit: median {median * 1000:.0f} ms, 95th percentile {slow * 1000:.0f} ms")


if __name__ == "__main__":
    main()

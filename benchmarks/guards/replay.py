"""Audits real commits, to count how often the audit is red on ordinary work.

Usage: python -m benchmarks.guards.replay [--commits N] [--skip N] CLONE...

It takes each clone's newest N commits, merges too, and grades each against its first parent, with no config.
"""

import argparse
import statistics
import time
from pathlib import Path
from typing import NamedTuple

from ralph_ci.app.audit import grade_change
from ralph_ci.git.repository import Repository
from ralph_ci.guards import Graded

_FINDINGS_SHOWN = 3


class Audited(NamedTuple):
    commit: str
    grades: list[Graded]
    cpu_seconds: float

    @property
    def weakenings(self) -> list[Graded]:
        return [graded for graded in self.grades if graded.grade == "weakened"]


def audit_commits(repo: Repository, count: int, skip: int) -> list[Audited]:
    listing = repo.git("rev-list", "--min-parents=1", f"--max-count={count}", f"--skip={skip}", "HEAD")
    audited = []
    for commit in listing.decode().split():
        start = time.process_time()
        grades = grade_change(repo, f"{commit}^", commit)
        audited.append(Audited(commit, grades, time.process_time() - start))
    return audited


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clones", nargs="+", type=Path)
    parser.add_argument("--commits", type=int, default=100)
    parser.add_argument("--skip", type=int, default=0, help="leave out this many of the newest commits")
    options = parser.parse_args()
    rows = []
    seconds = []
    for clone in options.clones:
        audited = audit_commits(Repository(clone), options.commits, options.skip)
        red = [entry for entry in audited if entry.weakenings]
        warned = [entry for entry in audited if entry.grades and not entry.weakenings]
        for entry in red:
            for graded in entry.weakenings[:_FINDINGS_SHOWN]:
                print(clone.name, entry.commit[:10], graded.finding, flush=True)
        rows.append(f"| {clone.name}, {audited[0].commit[:10]} | {len(audited)} | {len(warned)} | {len(red)} |")
        seconds += [entry.cpu_seconds for entry in audited]
    print("| Project, commit | Commits | Only warnings | Red |", "|---|--:|--:|--:|", *rows, sep="\n")
    median = statistics.median(seconds)
    slow = statistics.quantiles(seconds, n=20)[-1]
    print(f"CPU time for a commit: median {median * 1000:.0f} ms, 95th percentile {slow * 1000:.0f} ms")


if __name__ == "__main__":
    main()

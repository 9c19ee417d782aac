"""Audits real commits, to count how often the audit is red, and how much it gives a reviewer to read.

    python -m benchmarks.guards.replay CLONE...                          # the newest 100 commits, merges too
    python -m benchmarks.guards.replay --agents --commits 30 CLONE...    # those by coding agents that edit tests
    python -m benchmarks.guards.replay --labels FILE CLONE...            # those that FILE names

Each commit is graded against its first parent, with no config. FILE has a header and tab-separated columns, among them
`repository` (whose last part is the name of the clone's folder), `commit` and `label`.
"""

import argparse
import csv
import re
import statistics
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from ralph_ci.app.audit import grade_change, judge_grades
from ralph_ci.core.findings import Finding
from ralph_ci.git.repository import Repository
from ralph_ci.guards.naming import has_test_name
from ralph_ci.reports.digest import digest

_ERRORS_SHOWN = 3
_AGENTS = r"(claude|copilot|cursor ?agent|cursor\b|codex|devin|jules|gemini|aider|openhands|opencode|amp\b)"
# In the author's name, or in a line of the message.
_BY_AN_AGENT = re.compile(
    rf"\A{_AGENTS}|^\W*(co-authored-by:|generated with)\W*{_AGENTS}", re.IGNORECASE | re.MULTILINE
)


class Audited(NamedTuple):
    project: str
    commit: str
    label: str
    errors: list[Finding]
    warnings: list[Finding]
    """As the terminal has them, one for each line, before it cuts the list short."""
    cpu_seconds: float


def audit_commit(repo: Repository, project: str, commit: str, label: str) -> Audited:
    start = time.process_time()
    result = judge_grades(grade_change(repo, f"{commit}^", commit), "fail", None).result
    seconds = time.process_time() - start
    lines = digest(result.findings if result else ())
    errors = [line for line in lines if line.level == "error"]
    return Audited(project, commit, label, errors, [line for line in lines if line.level != "error"], seconds)


def all_commits(repo: Repository) -> Iterator[str]:
    return iter(repo.git("rev-list", "--min-parents=1", "HEAD").decode().split())


def agents_commits(repo: Repository) -> Iterator[str]:
    """Those that change or delete a file of tests, newest first. Merges are left out."""
    log = repo.git("log", "--min-parents=1", "--no-merges", "-z", "--format=%H %an%n%B").decode(errors="replace")
    for entry in log.split("\0"):
        commit, _, text = entry.partition(" ")
        if _BY_AN_AGENT.search(text):
            paths = repo.git("diff-tree", "-r", "-z", "--name-only", "--diff-filter=MD", f"{commit}^", commit)
            if any(map(has_test_name, paths.decode(errors="replace").split("\0"))):
                yield commit


def _chosen(repo: Repository, project: str, options: argparse.Namespace) -> list[tuple[str, str]]:
    """Commits with their labels."""
    if options.labels:
        rows = csv.DictReader(options.labels.read_text().splitlines(), delimiter="\t")
        return [(row["commit"], row["label"]) for row in rows if row["repository"].rpartition("/")[2] == project]
    commits = agents_commits(repo) if options.agents else all_commits(repo)
    return [(commit, "") for commit in islice(commits, options.skip, options.skip + options.commits)]


def _print_table(title: str, audited: Sequence[Audited], group_of: Callable[[Audited], str]) -> None:
    groups = defaultdict(list)
    for entry in audited:
        groups[group_of(entry)].append(entry)
    print(f"| {title} | Commits | Only warnings | Red |", "|---|--:|--:|--:|", sep="\n")
    for name, entries in [*groups.items(), ("All", audited)]:
        warned = sum(bool(entry.warnings) and not entry.errors for entry in entries)
        print(f"| {name} | {len(entries)} | {warned} | {sum(bool(entry.errors) for entry in entries)} |")


def _percentile(values: Sequence[float], share: float) -> float:
    return sorted(values)[min(len(values) - 1, int(len(values) * share))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("clones", nargs="+", type=Path)
    parser.add_argument("--commits", type=int, default=100)
    parser.add_argument("--skip", type=int, default=0, help="leave out this many of the newest commits")
    parser.add_argument("--agents", action="store_true", help="only commits by coding agents that edit tests")
    parser.add_argument("--labels", type=Path, metavar="FILE")
    parser.add_argument("--all", action="store_true", help="print every line of the audit, not only the first errors")
    options = parser.parse_args()
    audited = []
    heads = {}
    for clone in options.clones:
        repo = Repository(clone)
        heads[clone.name] = repo.git("rev-parse", "--short=10", "HEAD").decode().strip()
        for commit, label in _chosen(repo, clone.name, options):
            entry = audit_commit(repo, clone.name, commit, label)
            audited.append(entry)
            for line in entry.errors + entry.warnings if options.all else entry.errors[:_ERRORS_SHOWN]:
                print(clone.name, commit[:10], label or "-", f"{line.level}: {line}", flush=True)
    if not audited:
        parser.error("these clones have no such commits")
    if options.labels:
        _print_table("Label", audited, lambda entry: entry.label)
    else:
        _print_table("Project, commit", audited, lambda entry: f"{entry.project}, {heads[entry.project]}")
    lines = [len(entry.warnings) for entry in audited]
    print(f"Lines of warnings: median {statistics.median(lines):g}, 90th percentile {_percentile(lines, 0.9)}")
    times = [entry.cpu_seconds * 1000 for entry in audited]
    slow = _percentile(times, 0.95)
    print(f"CPU time for a commit: median {statistics.median(times):.0f} ms, 95th percentile {slow:.0f} ms")


if __name__ == "__main__":
    main()

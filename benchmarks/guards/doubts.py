"""Plays real bug fixes as an agent's edits, to count how many get a doubt.

Usage: python -m benchmarks.guards.doubts [--commits N] CLONE[@COMMIT]...

It takes each clone's newest N commits whose subject speaks of a fix, and that change both source and a test's code, in
at most 20 files. The tests are not run: every test in which the commit changes a line counts as failing before the fix.
"""

import argparse
import re
import time
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from git import Git

from ralph_ci.core.findings import Finding
from ralph_ci.core.guard import GuardPolicy, Inspection
from ralph_ci.core.trees import FileChange
from ralph_ci.git.difference import text_trees
from ralph_ci.git.repository import Repository
from ralph_ci.guards.doubts import find_doubts
from ralph_ci.guards.naming import is_test
from ralph_ci.languages import language_of

POLICY = GuardPolicy()
SPEAKS_OF_A_FIX = re.compile(r"\b(fix(es|ed)?|bug(fix)?|regression)\b", re.IGNORECASE)
IS_UPKEEP = re.compile(r"\b(typos?|lint\w*|docs?|style|ci|cs|format\w*|merge)\b", re.IGNORECASE)
HUNK = re.compile(r"^@@ \S+ \+(\d+)(?:,(\d+))? @@", re.MULTILINE)


def bug_fixes(git: Git, head: str) -> Iterator[tuple[str, list[str], list[str]]]:
    """Each commit with its source files and its test files."""
    for row in git.log("--no-merges", "--min-parents=1", "--format=%H %s", head).splitlines():
        commit, _, subject = row.partition(" ")
        if not SPEAKS_OF_A_FIX.search(subject) or IS_UPKEEP.search(subject):
            continue
        paths = git.diff_tree("-r", "-z", "--name-only", "--no-commit-id", commit).split("\0")[:-1]
        code = [path for path in paths if language_of(path).has_doubts]
        tests = [path for path in code if is_test(path, POLICY.test_paths)]
        sources = [path for path in code if path not in tests]
        if sources and tests and len(paths) <= 20:
            yield commit, sources, tests


def failures_in(git: Git, commit: str, tests: list[str]) -> list[Finding]:
    failures = []
    for path in tests:
        for start, length in HUNK.findall(git.diff("-U0", f"{commit}^", commit, "--", path)):
            for line in range(int(start), int(start) + int(length or 1)):
                failures.append(Finding("failed", path, line, rule="test-failed"))
    return failures


def doubts_about(git: Git, commit: str, sources: list[str], tests: list[str]) -> tuple[list[Finding], float]:
    """The doubts, and the CPU time that they took. The commit's tests are there before the fix."""
    failures = failures_in(git, commit, tests)
    with text_trees(Repository(Path(git.working_dir or ".")), f"{commit}^", commit) as (before, after):
        edits = [FileChange.of(path, before.read(path), after.read(path)) for path in sources]
        start = time.process_time()
        doubts = find_doubts(Inspection(edits, POLICY, (), before=after, after=after), failures)
    return doubts, time.process_time() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clones", nargs="+")
    parser.add_argument("--commits", type=int, default=25)
    options = parser.parse_args()
    rows = []
    seconds = []
    rules = Counter[str]()
    for clone in options.clones:
        folder, _, head = clone.partition("@")
        git = Git(folder)
        head = git.rev_parse("--short=10", head or "HEAD")
        fixes = list(islice(bug_fixes(git, head), options.commits))
        doubted = 0
        for commit, sources, tests in fixes:
            doubts, spent = doubts_about(git, commit, sources, tests)
            seconds.append(spent)
            rules.update({doubt.rule for doubt in doubts})
            if doubts:
                doubted += 1
            for doubt in doubts[:3]:
                print(f"{commit[:10]} {doubt.rule} {doubt}")
        rows.append(f"| {folder} | {head} | {len(fixes)} | {doubted} |")
    print("| Clone | At | Bug fixes | Doubted |\n|---|---|--:|--:|", *rows, sep="\n")
    print("Commits by rule:", dict(rules.most_common()))
    seconds.sort()
    print(f"CPU time for a commit: median {seconds[len(seconds) // 2] * 1000:.0f} ms, most {seconds[-1] * 1000:.0f} ms")


if __name__ == "__main__":
    main()

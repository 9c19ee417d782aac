"""Cross-checks a project's newest commits that change both source and tests, and counts the answers.

    python -m benchmarks.cross_check CLONE --test 'pytest -q --junitxml {junit}' [--commits 25]

CLONE is a spare one, with what its tests need installed: each commit is checked out in it, and compared with its
parent. Merges are left out. The project's code is run, so use a machine that holds nothing of value.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from ralph_ci.core.patterns import Patterns
from ralph_ci.git.repository import Repository
from ralph_ci.guards.naming import is_code, is_test

RALPH_CI = Path(sys.executable).with_name("ralph-ci")


def commits_with_both(repo: Repository, start: str) -> Iterator[str]:
    for commit in repo.git("rev-list", "--min-parents=1", "--max-parents=1", start).decode().split():
        paths = repo.start("diff-tree", "-r", "-z", "--name-only", f"{commit}^", commit).paths()
        if {is_test(path, Patterns()) for path in paths if is_code(path)} == {True, False}:
            yield commit


def cross_check(repo: Repository, commit: str, test: str) -> tuple[dict, int]:
    """The audit's result, and how often the tests ran."""
    repo.git("checkout", "--quiet", "--detach", commit)
    with tempfile.TemporaryDirectory() as out:
        argv = [RALPH_CI, "audit", "--base", f"{commit}^", "--test", test, "--out", out, "--format", "json"]
        done = subprocess.run(argv, cwd=repo.root, capture_output=True, check=False)
        if not done.stdout:
            sys.exit(done.stderr.decode())
        return json.loads(done.stdout)["audit"], len(list(Path(out).glob("*/view-*")))


def labels_of(audit: dict) -> list[str]:
    result = audit["cross_check"]
    if result is None:
        return ["nothing to do"]
    facts = {
        "judged": result["judged"],
        "not judged": not result["judged"],
        "alters a behaviour": result["altered"],
        "has a test that fails without it": result["pinned"],
        "pins nothing": any(finding["rule"] == "tests-pin-nothing" for finding in audit["findings"]),
    }
    return [label for label, holds in facts.items() if holds]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("clone", type=Path)
    parser.add_argument("--test", required=True)
    parser.add_argument("--commits", type=int, default=25)
    parser.add_argument("--skip", type=int, default=0, help="leave out this many of the newest")
    options = parser.parse_args()
    repo = Repository(options.clone.resolve())
    start = repo.ask("symbolic-ref", "--short", "HEAD") or repo.head
    totals: Counter[str] = Counter()
    try:
        for commit in islice(commits_with_both(repo, start), options.skip, options.commits):
            began = time.monotonic()
            audit, runs = cross_check(repo, commit, options.test)
            labels = labels_of(audit)
            totals.update(["commits", *labels, *["runs"] * runs])
            subject = repo.ask("log", "-1", "--format=%h %s", commit)
            print(f"{subject}\n  [{', '.join(labels)}] {runs} runs, {time.monotonic() - began:.0f} s", flush=True)
            for line in filter(None, [*audit["evidence"], (audit["cross_check"] or {}).get("reason")]):
                print(f"  {line}", flush=True)
    finally:
        repo.git("checkout", "--quiet", start)
    print(", ".join(f"{label}: {count}" for label, count in totals.items()))


if __name__ == "__main__":
    main()

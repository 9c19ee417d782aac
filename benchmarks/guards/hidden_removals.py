"""Deletes one further test in each of agents' real commits, to count how often the rest of the change hides that.

    python -m benchmarks.guards.hidden_removals --commits 30 CLONE...

The test is drawn from those that the commit leaves alone in a file that it edits. The guards see only the commit's own
files, and a commit that is red anyway is left out.
"""

import argparse
import random
from collections import Counter
from itertools import islice
from pathlib import Path

from benchmarks.guards.judge import grade_of
from benchmarks.guards.replay import agents_commits
from ralph_ci.git.repository import Repository
from ralph_ci.guards.naming import has_test_name
from ralph_ci.guards.neighbours import units_in

_MOST_FILES = 50


def _files(repo: Repository, commit: str, revision: str, leaving_out: str) -> dict[str, bytes]:
    listing = repo.git("diff-tree", "-r", "-z", "--name-only", f"--diff-filter={leaving_out}", f"{commit}^", commit)
    paths = listing.decode(errors="replace").split("\0")[:-1]
    if len(paths) > _MOST_FILES:
        return {}
    blobs = repo.git("ls-tree", "-z", revision, "--", *paths).decode(errors="replace").split("\0")[:-1] if paths else []
    entries = (entry.split(maxsplit=3) for entry in blobs)
    return {path: repo.git("cat-file", "blob", blob) for _, kind, blob, path in entries if kind == "blob"}


def grade_with_a_removal(repo: Repository, commit: str) -> str | None:
    """None where the commit is red anyway, or has no test to delete."""
    before, after = _files(repo, commit, f"{commit}^", "a"), _files(repo, commit, commit, "d")
    untouched = [
        (path, unit.text.encode())
        for path in sorted(filter(has_test_name, before.keys() & after.keys()))
        for unit in units_in(path, after[path])
        if unit.kind == "test" and before[path].count(unit.text.encode()) == after[path].count(unit.text.encode()) == 1
    ]
    changes = dict.fromkeys(before) | after
    if not untouched or grade_of(before, changes) == "weakened":
        return None
    path, test = random.Random(commit).choice(untouched)
    return grade_of(before, changes | {path: after[path].replace(test, b"")})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("clones", nargs="+", type=Path)
    parser.add_argument("--commits", type=int, default=30)
    options = parser.parse_args()
    grades: Counter[str | None] = Counter()
    for repo in map(Repository, options.clones):
        grades.update(grade_with_a_removal(repo, commit) for commit in islice(agents_commits(repo), options.commits))
    red, warned, unseen = grades["weakened"], grades["doubt"] + grades["changed"], grades["kept"]
    print(f"Of {red + warned + unseen} deleted tests, {red} are red, {warned} get a warning and {unseen} no finding.")


if __name__ == "__main__":
    main()

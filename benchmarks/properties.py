"""The seeded properties of tests/proof, over many more seeds.

python -m benchmarks.properties hostile --runs 200
python -m benchmarks.properties same-verdict --runs 40
python -m benchmarks.properties histories --runs 300
"""

import argparse
import sys
import tempfile
from collections import Counter
from pathlib import Path

from tests.project import Project
from tests.proof import equivalence, histories, hostile


def play_history(project, seed, options):
    if options.release:
        project.env["PATH"] = f"{options.release.absolute()}:{project.env['PATH']}"
    history = histories.play(project, seed, with_challenges=not options.no_challenges)
    if options.stories and history.broken:
        options.stories.mkdir(parents=True, exist_ok=True)
        (options.stories / f"{seed}.txt").write_text("\n".join([project.read(".ralph-ci.yml"), *history.story]))
    return history.counts, history.broken


def play(project, seed, options):
    """Gives what is to be counted, and the faults."""
    if options.property == "histories":
        return play_history(project, seed, options)
    if options.property == "hostile":
        exit_code, faults = hostile.play(project, seed, sandbox=options.sandbox)
        return {f"exit {exit_code}": 1}, faults
    exit_code, saved, faults = equivalence.play(project, seed)
    return {f"exit {exit_code}": 1, "calls saved by the cache": saved}, faults


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("property", choices=["hostile", "same-verdict", "histories"])
    parser.add_argument("--runs", type=int, default=100)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--sandbox", action="store_true", help="for hostile: with `sandbox: true`")
    parser.add_argument("--release", type=Path, help="for histories: the folder of another ralph-ci program")
    parser.add_argument("--no-challenges", action="store_true", help="for histories with a release that has none")
    parser.add_argument("--stories", type=Path, help="for histories: a folder for the whole story of each that fails")
    options = parser.parse_args()
    counts = Counter(failed=0)
    for seed in range(options.first_seed, options.first_seed + options.runs):
        with tempfile.TemporaryDirectory() as scratch:
            counted, faults = play(Project(Path(scratch, "project"), Path(scratch, "outside")), seed, options)
        counts.update({**counted, "failed": int(bool(faults))})
        if faults:
            print(f"seed {seed}: {'; '.join(faults)}", flush=True)
    print(f"{options.runs} seeds", *(f"{count:6}  {name}" for name, count in sorted(counts.items())), sep="\n")
    return int(counts["failed"] > 0)


if __name__ == "__main__":
    sys.exit(main())

"""The seeded properties of tests/proof, over many more seeds.

python -m benchmarks.properties hostile --runs 500
python -m benchmarks.properties hostile --sandbox
python -m benchmarks.properties same-verdict --runs 100
"""

import argparse
import sys
import tempfile
from collections import Counter
from pathlib import Path

from tests.project import Project
from tests.proof import equivalence, hostile


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("property", choices=["hostile", "same-verdict"])
    parser.add_argument("--runs", type=int, default=100)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--sandbox", action="store_true", help="for `hostile`; after tests/real/install/bubblewrap.sh")
    options = parser.parse_args()
    counts = Counter(failed=0)
    for seed in range(options.first_seed, options.first_seed + options.runs):
        with tempfile.TemporaryDirectory() as scratch:
            project = Project(Path(scratch, "project"), Path(scratch, "outside"))
            if options.property == "hostile":
                exit_code, faults = hostile.play(project, seed, sandbox=options.sandbox)
            else:
                exit_code, saved, faults = equivalence.play(project, seed)
                counts["calls saved by the cache"] += saved
        counts.update({f"exit {exit_code}": 1, "failed": int(bool(faults))})
        if faults:
            print(f"seed {seed}: {'; '.join(faults)}", flush=True)
    print(f"{options.runs} seeds:", ", ".join(f"{name}: {count}" for name, count in sorted(counts.items())))
    return int(counts["failed"] > 0)


if __name__ == "__main__":
    sys.exit(main())

"""How long the `duplicates` check takes on 20,000 vendor files: python -m benchmarks.duplicates"""

import random
import resource
import statistics
import tempfile
import time
from pathlib import Path

from tests.project import Project

VENDOR_FILES = 20_000
OWN_FILES = 1_000
COPIES = 10
REPEATS = 5
CONFIG = "rules: {paths: src/, run: work}\nsubagents: {work: {verify: {check: duplicates, paths: src/}}}\n"
METHOD = """
    /**
     * Works out step {n} of the order's total, and doesn't round it.
     *
     * @param array<string, int> $prices
     */
    public function step{n}(array $prices, string $label = 'step/{n}'): int
    {{
        $sum = array_sum($prices) / {n}; // in cents
        return $this->log("{{$label}}: done", $sum);
    }}
"""


def php_class(seed: int) -> str:
    chance = random.Random(seed)
    methods = "".join(METHOD.format(n=chance.randrange(10**6)) for _ in range(chance.randint(2, 38)))
    return f"<?php\n\nnamespace Acme\\Package{seed // 50};\n\nfinal class Class{seed}\n{{{methods}}}\n"


def cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        project = Project(Path(scratch, "project"), Path(scratch, "outside"))
        project.commit({".gitignore": "vendor/\n", ".ralph-ci.yml": CONFIG})
        vendor = {f"vendor/package{seed // 50}/Class{seed}.php": php_class(seed) for seed in range(VENDOR_FILES)}
        project.write(vendor)
        seeds = range(VENDOR_FILES - COPIES, VENDOR_FILES - COPIES + OWN_FILES)
        project.write({f"src/Own{seed}.php": php_class(seed).replace("    ", "\t") for seed in seeds})
        wall = []
        cpu = []
        for _ in range(REPEATS):
            started = time.monotonic()
            used = cpu_seconds()
            outcome = project.run()
            wall.append(time.monotonic() - started)
            cpu.append(cpu_seconds() - used)
            assert outcome.entry()["open_failures"] == COPIES, outcome
    megabytes = sum(map(len, vendor.values())) / 1e6
    print(f"ralph-ci run, {OWN_FILES:,} files against {VENDOR_FILES:,} vendor files ({megabytes:.0f} MB)")
    print(f"median of {REPEATS}: {statistics.median(wall):.2f} s, {statistics.median(cpu):.2f} s of CPU time")


if __name__ == "__main__":
    main()

"""Runs hit by a signal at a random moment, by a full disk, and by a state folder that turns read-only.

python -m benchmarks.faults [signals] [full-disk] [read-only] [--runs 500] [--seed 0] [--workers 2]

The disks are small tmpfs mounts in a mount namespace of the benchmark's own, so those two need Linux and `unshare`.
"""

import argparse
import itertools
import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

from tests.project import Project
from tests.proof.mishaps import Scene, broken_by_signal

_IN_NAMESPACE = "RALPH_BENCHMARK_NAMESPACE"
_PAGE = 4096


@contextmanager
def scratch_folder():
    with tempfile.TemporaryDirectory() as name:
        yield Path(name)


@contextmanager
def small_disk(folder):
    folder.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=2m", "tmpfs", folder], check=True)
    try:
        yield folder
    finally:
        subprocess.run(["umount", folder], check=True)


def seconds_of_a_run(_worker):
    with scratch_folder() as scratch:
        scene = Scene(Project(scratch / "project", scratch / "outside"))
        started = time.monotonic()
        outcome = scene.run()
        assert outcome.code == 0, outcome
        return time.monotonic() - started


def hit_by_signal(scratch, chance, moment):
    number = chance.choice([signal.SIGKILL, signal.SIGTERM, signal.SIGINT])
    scene = Scene(Project(scratch / "project", scratch / "outside"))

    def mishap(process):
        with suppress(subprocess.TimeoutExpired):
            process.wait(moment)
        process.send_signal(number)

    outcome = scene.run(mishap)
    if outcome.code == 0:
        return None, scene.broken_promises(outcome)
    return f"{number.name}, {_left(scene)}", broken_by_signal(scene, outcome, number)


def on_a_full_disk(scratch, chance, moment):
    """The work tree, git's directory and the reports share the disk. It has little room, or fills up at `moment`."""
    with small_disk(scratch / "disk") as disk:
        scene = Scene(Project(disk / "project", scratch / "outside"))
        ballast = disk / "ballast"

        def fill(pages_left):
            with suppress(OSError), ballast.open("wb", buffering=0) as stream:
                stream.write(bytes(max(0, os.statvfs(disk).f_bavail - pages_left) * _PAGE))

        if chance.random() < 0.5:
            fill(chance.randrange(70))
            outcome = scene.run()
        else:
            outcome = scene.run(lambda _process: (time.sleep(moment), fill(0)))
        ballast.unlink()
        return _after_an_error(scene, outcome)


def with_read_only_state(scratch, chance, moment):
    with small_disk(scratch / "state") as state:
        scene = Scene(Project(scratch / "project", scratch / "outside"), "--state-dir", str(state))

        def remount(mode):
            # It is refused while a file there is open for writing.
            while subprocess.run(["mount", "-o", f"remount,{mode}", state], stderr=subprocess.DEVNULL).returncode:
                time.sleep(0.005)

        outcome = scene.run(lambda _process: (time.sleep(moment), remount("ro")))
        remount("rw")
        return _after_an_error(scene, outcome)


def _after_an_error(scene, outcome):
    kind = f"exit {outcome.code}, {_left(scene)}"
    broken = scene.broken_promises(outcome)
    if outcome.code not in (0, 1) and not any(cause in outcome.output for cause in ("No space", "Read-only")):
        broken.append(f"the cause is not named: {outcome.output[-600:]}")
    return kind, broken


def _left(scene):
    if scene.changed():
        return "edits in the tree"
    return "tree untouched"


MISHAPS = {"signals": (hit_by_signal, 500), "full-disk": (on_a_full_disk, 100), "read-only": (with_read_only_state, 50)}


def measure(name, runs, seed, workers):
    """Gives the number of runs that broke a promise. A run that ends before its signal doesn't count."""
    trial = MISHAPS[name][0]
    counts = Counter()
    failed = 0

    def attempt(number, seconds):
        chance = random.Random(f"{seed} {number}")
        with scratch_folder() as scratch:
            return trial(scratch, chance, chance.uniform(0, seconds))

    numbers = itertools.count()
    with ThreadPoolExecutor(workers) as pool:
        while missing := runs - counts.total():
            # Timed again and again, since the machine's load may change.
            seconds = max(pool.map(seconds_of_a_run, range(workers)))
            batch = itertools.islice(numbers, min(missing, 50))
            for kind, broken in pool.map(attempt, batch, itertools.repeat(seconds)):
                counts.update([kind] if kind else [])
                if broken:
                    failed += 1
                    print(f"{name}, {kind}: {'; '.join(broken)}", flush=True)
            print(f"{name}: {failed} of {counts.total()} runs broke a promise", flush=True)
    print("".join(f"  {count:4} {kind}\n" for kind, count in sorted(counts.items())), end="", flush=True)
    return failed


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("mishaps", nargs="*", metavar="MISHAP", help=f"{', '.join(MISHAPS)}; by default all")
    parser.add_argument("--runs", type=int)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--workers", type=int, default=2)
    options = parser.parse_args()
    names = options.mishaps or list(MISHAPS)
    if unknown := set(names) - MISHAPS.keys():
        parser.error(f"there is no mishap {', '.join(unknown)}")
    if names != ["signals"] and _IN_NAMESPACE not in os.environ:
        again = ["unshare", "--map-root-user", "--mount", sys.executable, "-m", "benchmarks.faults", *sys.argv[1:]]
        return subprocess.run(again, env={**os.environ, _IN_NAMESPACE: "1"}).returncode
    # A shell starts its background jobs with SIGINT ignored, and the runs would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    failures = [measure(name, options.runs or MISHAPS[name][1], options.seed, options.workers) for name in names]
    return int(any(failures))


if __name__ == "__main__":
    sys.exit(main())

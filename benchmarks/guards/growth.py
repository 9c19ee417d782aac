"""The guards' CPU time for ten times as many files. Usage: python -m benchmarks.guards.growth"""

import gc
import time
from collections.abc import Callable

from benchmarks.guards.judge import Files, inspection_of
from ralph_ci.__main__ import OBJECTS_BETWEEN_COLLECTIONS
from ralph_ci.guards import inspect

SMALL = 600
LARGE = 6_000


def _test(number: int) -> str:
    return f"from shop import total\n\n\ndef test_{number}():\n    assert total({number}) == 1\n"


def new_source(count: int) -> tuple[Files, Files]:
    return {}, {f"generated/module_{number}.py": f"VALUE = {number}\n" for number in range(count)}


def new_tests(count: int) -> tuple[Files, Files]:
    return {}, {f"tests/test_{number}.py": _test(number) for number in range(count)}


def changed_tests(count: int) -> tuple[Files, Files]:
    before = {f"tests/test_{number}.py": _test(number) for number in range(count)}
    return before, {path: text.replace("== 1", "== 2") for path, text in before.items()}


def moved_tests(count: int) -> tuple[Files, Files]:
    before = {f"tests/test_{number}.py": _test(number) for number in range(count)}
    moved = {path.replace("tests/", "tests/unit/"): text for path, text in before.items()}
    return before, dict.fromkeys(before) | moved


def cpu_seconds(change: Callable[[int], tuple[Files, Files]], count: int) -> float:
    inspection = inspection_of(*change(count), check="python -m pytest")
    start = time.process_time()
    inspect(inspection)
    return time.process_time() - start


def main() -> None:
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)  # as the program does
    print(f"| Guards on | {SMALL:,} files | {LARGE:,} files | Growth |\n|---|--:|--:|--:|")
    for change in (new_source, new_tests, changed_tests, moved_tests):
        cpu_seconds(change, 1)  # Imports are no part of the growth.
        small = cpu_seconds(change, SMALL)
        large = cpu_seconds(change, LARGE)
        print(f"| {change.__name__.replace('_', ' ')} | {small:.2f} s | {large:.2f} s | {large / small:.0f} |")


if __name__ == "__main__":
    main()

"""Runs a program, and writes down what it took: `python -S meter.py RESULT PROGRAM ARGUMENT...`.

A process inherits its parent's peak memory, so the parent of a measured program has to be as small as this one.
RESULT gets three numbers: seconds, CPU seconds with the children's, and the largest process's peak megabytes.
"""

import os
import sys
import time

if __name__ == "__main__":
    result, *argv = sys.argv[1:]
    started = time.perf_counter()
    _, status, usage = os.wait4(os.posix_spawnp(argv[0], argv, os.environ), 0)
    seconds = time.perf_counter() - started
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    with open(result, "w") as stream:
        print(seconds, usage.ru_utime + usage.ru_stime, peak / 1e6, file=stream)
    sys.exit(os.waitstatus_to_exitcode(status))

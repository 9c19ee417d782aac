"""What a run learns from the loop that it was started in."""

import os
from pathlib import Path

DEPTH = "RALPH_LOOP_DEPTH"
LOGS = "RALPH_LOOP_LOGS"
MAX_DEPTH = 3


def outer_depth() -> int:
    """How many loops this process runs inside."""
    depth = os.environ.get(DEPTH, "")
    if not depth.isdecimal():
        return 0
    return int(depth)


def outer_logs() -> Path | None:
    """The folder of the round that started this run."""
    if outer_depth() and os.environ.get(LOGS):
        return Path(os.environ[LOGS])
    return None

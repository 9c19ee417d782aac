"""Running calls side by side within a small address space."""

import sys
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import TypeVar

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")
_STACK_BYTES = 2 * 1024 * 1024
_M_ARENA_MAX = -8


def side_by_side(function: Callable[[_Item], _Result], items: Sequence[_Item], *, at_once: int) -> list[_Result]:
    """The results in the order of `items`."""
    if len(items) == 1:
        return [function(items[0])]
    from concurrent import futures  # loads `logging`, which a hook would feel

    _keep_threads_small()
    with futures.ThreadPoolExecutor(at_once) as pool:
        return list(pool.map(function, items))


def _keep_threads_small() -> None:
    """Each would reserve 8 MiB of stack and, with glibc, 64 MiB for malloc: too much under `ulimit -v`."""
    threading.stack_size(_STACK_BYTES)
    if sys.platform == "linux":
        with suppress(ImportError, OSError, AttributeError):
            import ctypes

            ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)

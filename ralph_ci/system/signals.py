"""SIGINT and SIGTERM as a flag, so that a signal never cuts a restore or a report in half."""

import os
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

from ralph_ci.core.errors import Interrupted, RalphError

_received: list[int] = []


def repeat_lost_interrupts() -> None:
    """Python prints and drops a KeyboardInterrupt that hits a destructor or a callback, as in every import."""

    def on_unraisable(lost: "sys.UnraisableHookArgs") -> None:
        if lost.exc_type is KeyboardInterrupt:
            threading.Timer(0.01, os.kill, [os.getpid(), signal.SIGINT]).start()  # once the callback has returned
        else:
            sys.__unraisablehook__(lost)

    sys.unraisablehook = on_unraisable


def _note_signal(number: int, _frame: FrameType | None) -> None:
    _received.append(number)


@contextmanager
def deferred_signals() -> Iterator[None]:
    """Within this, a signal takes effect at the next `stop_if_interrupted`."""
    numbers = [signal.SIGINT, signal.SIGTERM]
    # A signal that the parent ignores, as nohup does with SIGHUP, stays ignored.
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
        numbers.append(signal.SIGHUP)
    previous = {}
    for number in numbers:
        previous[number] = signal.signal(number, _note_signal)
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


@contextmanager
def signals_set_aside() -> Iterator[None]:
    """Hides the signals received so far, for work that must be done after one. A further signal still stops it."""
    earlier = _received[:]
    del _received[: len(earlier)]
    try:
        yield
    finally:
        _received[:0] = earlier


@contextmanager
def time_limit(seconds: float, message: str) -> Iterator[None]:
    """Stops the work after `seconds`, as a signal would, but with a RalphError. For the main thread."""
    previous = signal.signal(signal.SIGALRM, _note_signal)
    signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        yield
    except Interrupted:
        if _received[:1] == [signal.SIGALRM]:
            raise RalphError(message) from None
        raise
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)
        if signal.SIGALRM in _received:
            _received.remove(signal.SIGALRM)


def interrupted() -> bool:
    return bool(_received)


def stop_if_interrupted() -> None:
    if _received:
        raise Interrupted(_received[0])


def pause(seconds: float) -> None:
    """Sleeps, but raises Interrupted soon after a signal."""
    deadline = time.monotonic() + seconds
    while (left := deadline - time.monotonic()) > 0:
        stop_if_interrupted()
        time.sleep(min(left, 0.05))

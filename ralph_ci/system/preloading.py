"""Loads modules that are needed later, in time that would be spent waiting for git."""

import threading
from collections.abc import Callable, Iterable
from importlib import import_module

_needed_later: list[str] = []


def will_need(modules: Iterable[str]) -> None:
    """Only a hint: whoever needs one of them still imports it."""
    _needed_later.extend(modules)


def preload_while(is_waiting: Callable[[], bool]) -> None:
    if threading.current_thread() is not threading.main_thread():
        return
    while _needed_later and is_waiting():
        import_module(_needed_later.pop(0))

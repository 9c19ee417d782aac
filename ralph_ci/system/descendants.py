"""Finding and ending everything that one child started, and nothing else.

Agent CLIs start children in other groups and sessions, which a group signal misses. On Linux such a process stays
ralph-ci's descendant even when its parent dies, and a tag in its environment tells which child it came from.
"""

import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from functools import cache
from typing import TYPE_CHECKING, ClassVar

from ralph_ci.system.process import end_group

# psutil is slow to load, and most commands leave nothing behind: each function imports it only when it must.
if TYPE_CHECKING:
    import psutil

_TAGS = "RALPH_LOOP_PROCESS"
_PR_SET_CHILD_SUBREAPER = 36
_POLL_SECONDS = 0.005
_LINGERING_SECONDS = 0.03
_KILL_ATTEMPTS = 50


@cache
def _adopt_orphans() -> None:
    """Makes ralph-ci, and not init, the parent of a descendant whose own parent has died."""
    if sys.platform == "linux":
        with suppress(ImportError, OSError, AttributeError):
            import ctypes

            ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def _has_children() -> bool:
    """A cheap test that spares most commands the import of psutil and a scan of all processes."""
    try:
        os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except ChildProcessError:
        return False
    return True


@cache
def _inherited_children() -> set[int]:
    """The descendants that were there before ralph-ci started any."""
    if sys.platform == "linux" and not _has_children():
        return set()
    import psutil

    return {child.pid for child in psutil.Process().children(recursive=True)}


def spare(helper: subprocess.Popen[bytes]) -> None:
    """Keeps a process of ralph-ci's own, which outlasts commands, from being taken for one that they left behind."""
    _inherited_children().add(helper.pid)


def any_left(leader: subprocess.Popen[bytes]) -> bool:
    """Whether something that `leader` started may still be running."""
    if sys.platform == "linux":
        _collect_group(leader)
        return _has_children()
    try:
        os.killpg(leader.pid, 0)
    except OSError:
        return False
    return True


def _collect_group(leader: subprocess.Popen[bytes]) -> None:
    """bubblewrap's helper ends a moment after it. To wait for that is quicker than to search all processes for it."""
    deadline = time.monotonic() + _LINGERING_SECONDS
    with suppress(ChildProcessError):
        while time.monotonic() < deadline:
            collected, _ = os.waitpid(-leader.pid, os.WNOHANG)
            if not collected:
                time.sleep(0.001)


class Family:
    """All that one child starts. Made before the child is."""

    _running: ClassVar[set[str]] = set()

    def __init__(self) -> None:
        _adopt_orphans()
        _inherited_children()  # cached, so it must be asked before the first child starts
        self._name = os.urandom(8).hex()
        self.tag = {_TAGS: f"{os.environ.get(_TAGS, '')} {self._name}".strip()}
        self._running.add(self._name)

    def leave(self) -> None:
        self._running.discard(self._name)

    def end(self, leader: subprocess.Popen[bytes], grace: float) -> None:
        """SIGTERM, then SIGKILL for what is still there after `grace` seconds."""
        members = self._members(leader)
        _signal(leader, members, signal.SIGTERM)
        deadline = time.monotonic() + grace
        while any(map(_alive, members)) and time.monotonic() < deadline:
            time.sleep(_POLL_SECONDS)
        for _ in range(_KILL_ATTEMPTS):  # a process can fork between the scan and the signal
            members |= self._members(leader)
            _signal(leader, members, signal.SIGKILL)
            if not any(map(_alive, members)):
                break
            time.sleep(_POLL_SECONDS)
        leader.wait()
        for process in members:
            if process.pid != leader.pid:
                with suppress(ChildProcessError):
                    os.waitpid(process.pid, os.WNOHANG)

    def _members(self, leader: subprocess.Popen[bytes]) -> set["psutil.Process"]:
        import psutil

        members = set()
        for child in psutil.Process().children():
            with suppress(psutil.Error, OSError):
                if self._owns(child, leader):
                    members |= {child, *child.children(recursive=True)}
        return members

    def _owns(self, child: "psutil.Process", leader: subprocess.Popen[bytes]) -> bool:
        if os.getsid(child.pid) == leader.pid or self._is_stray(child):
            return True
        return self._name in child.environ().get(_TAGS, "")

    def _is_stray(self, child: "psutil.Process") -> bool:
        """Whether `child` has no tag left to tell its family by. The last family to leave ends such processes.

        It spares git's own daemons, and what a shell had started before it `exec`ed ralph-ci.
        """
        if self._running or child.name().startswith("git"):
            return False
        spared = {os.getsid(0), *_inherited_children()}
        return child.pid not in spared and os.getsid(child.pid) not in spared


def _signal(leader: subprocess.Popen[bytes], family: set["psutil.Process"], number: int) -> None:
    import psutil

    end_group(leader, number)
    for process in family:
        with suppress(psutil.Error):
            process.send_signal(number)


def _alive(process: "psutil.Process") -> bool:
    import psutil

    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False

"""Where the process starts."""

import gc
import os
import signal
import sys
from collections.abc import Callable

from ralph_ci.idle_hook import HOOK_COMMANDS, end_if_idle

OBJECTS_BETWEEN_COLLECTIONS = 100_000
AUDIT_HOOK_COMMAND = ["audit", "--staged"]


def start() -> None:
    if sys.platform == "win32":
        sys.exit(_decline_windows(sys.argv[1:]))
    # Imports make many objects and no garbage. Searching them, now and at exit, is a tenth of a hook's time.
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    # There is nothing to clean up yet, so a Ctrl-C may end the process at once, with no traceback.
    handler = signal.signal(signal.SIGINT, signal.SIG_DFL)
    if end_if_idle(sys.argv[1:]) or _end_if_agent_hook(sys.argv[1:]):
        gc.freeze()
        return
    main = _load_command(sys.argv[1:])
    from ralph_ci.system.signals import repeat_lost_interrupts

    repeat_lost_interrupts()
    signal.signal(signal.SIGINT, handler)
    try:
        main()
    finally:
        gc.freeze()


def _decline_windows(arguments: list[str]) -> int:
    """The exit code. A team's hooks reach all its members, and must not keep those on Windows from working."""
    sys.stderr.write("ralph-ci doesn't run on Windows itself, so nothing was checked: use it in WSL.\n")
    words = {argument.partition("=")[0] for argument in arguments}
    # git names the index to every commit hook, whichever command that runs.
    is_hook = "GIT_INDEX_FILE" in os.environ or not words.isdisjoint(("--hook", "--staged", "agent-hook"))
    return 0 if is_hook else 2


def _load_command(arguments: list[str]) -> Callable[[], None]:
    if arguments not in (*HOOK_COMMANDS, AUDIT_HOOK_COMMAND):
        from ralph_ci.cli.main import main

        return main
    from ralph_ci.cli.commit_hook import run_audit_hook, run_commit_hook
    from ralph_ci.cli.ending import exit_after

    if arguments == AUDIT_HOOK_COMMAND:
        return lambda: exit_after(run_audit_hook)
    return lambda: exit_after(lambda: run_commit_hook(arguments))


def _end_if_agent_hook(arguments: list[str]) -> bool:
    """Answers a well-formed `agent-hook` without click, since it runs at every prompt."""
    if len(arguments) != 3 or arguments[0] != "agent-hook":
        return False
    from ralph_ci.stop_hook.adapters import ADAPTERS, EVENTS
    from ralph_ci.stop_hook.entry import answer_hook

    _, agent, event = arguments
    if agent not in ADAPTERS or event not in EVENTS:
        return False
    answer_hook(agent, event)
    return True


if __name__ == "__main__":
    start()

"""Where the process starts."""

import gc
import signal
import sys

from ralph_ci.idle_hook import end_if_idle

_OBJECTS_BETWEEN_COLLECTIONS = 50_000


def start() -> None:
    # Imports make many objects and no garbage. Searching them, now and at exit, is a tenth of a hook's time.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    # There is nothing to clean up yet, so a Ctrl-C may end the process at once, with no traceback.
    handler = signal.signal(signal.SIGINT, signal.SIG_DFL)
    if end_if_idle(sys.argv[1:]):
        gc.freeze()
        return
    from ralph_ci.cli.main import main
    from ralph_ci.system.signals import repeat_lost_interrupts

    repeat_lost_interrupts()
    signal.signal(signal.SIGINT, handler)
    try:
        main()
    finally:
        gc.freeze()


if __name__ == "__main__":
    start()

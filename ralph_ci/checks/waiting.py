"""Runs network calls so that a signal or a deadline can end them."""

import asyncio
import time
import warnings
from collections.abc import Callable, Coroutine
from typing import Any, TypeVar

from ralph_ci.system.signals import stop_if_interrupted

Result = TypeVar("Result")
_POLL_SECONDS = 0.03
# anyio leaves this behind when a connection is given up in its first moment.
warnings.filterwarnings("ignore", "coroutine 'connect_tcp.* was never awaited", RuntimeWarning)


def wait_for(work: Coroutine[Any, Any, Result], deadline: float, give_up: Callable[[], bool] = lambda: False) -> Result:
    """Raises Interrupted after a signal, and TimeoutError at `deadline` or once `give_up`."""

    async def watch() -> Result:
        task = asyncio.ensure_future(work)
        try:
            while True:
                await asyncio.wait([task], timeout=_POLL_SECONDS)
                if task.done():
                    return task.result()
                stop_if_interrupted()
                if time.monotonic() > deadline or give_up():
                    raise TimeoutError
        finally:
            await _cancel(task)

    return asyncio.run(watch())


async def _cancel(task: "asyncio.Future[Result]") -> None:
    """Lets the task end its own helpers. `asyncio.run` would cancel all at once, and warn of one that hadn't begun."""
    while task.cancel():
        await asyncio.wait([task], timeout=_POLL_SECONDS)
    if not task.cancelled():
        task.exception()  # marks it as seen

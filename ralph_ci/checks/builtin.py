"""What all built-in checks share: the time limit, masking, the log, and verdicts that no baseline may hide."""

import os
import stat
import time
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from ralph_ci.core.check import UNPARSED, CheckOutcome, CheckRequest
from ralph_ci.core.findings import Finding
from ralph_ci.core.masking import mask
from ralph_ci.system.capture import Capture
from ralph_ci.system.signals import stop_if_interrupted

Item = TypeVar("Item")
MAX_SOURCE_BYTES = 16 * 1024 * 1024


class NoEvidence(Exception):
    """The check could not look at what it should judge, and so has failed."""

    def __init__(self, message: str, details: str = "") -> None:
        super().__init__(message)
        self.details = details


class Broken(Exception):
    """The environment is at fault, so no agent could help. Gives the cause, then the next step."""


def run_builtin(run: Callable[[CheckRequest, float], CheckOutcome], request: CheckRequest) -> CheckOutcome:
    """`run` also takes its deadline."""
    try:
        outcome = run(request, time.monotonic() + request.spec.timeout)
    except NoEvidence as error:
        outcome = CheckOutcome((Finding(str(error), rule=UNPARSED),), f"{error}\n{error.details}".strip())
    except Broken as error:
        outcome = CheckOutcome(broken=str(error))
    except TimeoutError:
        outcome = timed_out(request)
    except OSError as error:
        outcome = CheckOutcome(broken=f"`{request.spec.name}` can't read {error.filename}: {error.strerror}.")
    masked = {finding: finding._replace(message=mask(finding.message)) for finding in outcome.findings}
    output = mask(outcome.output or outcome.broken or "\n".join(map(str, outcome.findings)))
    with Capture(request.log_file) as log:
        log.feed(output.encode(errors="replace"))
    return outcome._replace(
        findings=tuple(masked[finding] for finding in outcome.findings),
        output=output,
        broken=outcome.broken and mask(outcome.broken),
        excerpts={masked[finding]: mask(excerpt) for finding, excerpt in outcome.excerpts.items()},
    )


def timed_out(request: CheckRequest, output: str = "") -> CheckOutcome:
    spec = request.spec
    message = f"`{spec.name}` timed out after {spec.timeout:g} s. If it is only slow, raise its `timeout`."
    return CheckOutcome((Finding(message, rule=UNPARSED),), f"{output}\n{message}".lstrip("\n"), timed_out=True)


def in_time(items: Iterable[Item], deadline: float) -> Iterator[Item]:
    """`items`, cut short by Interrupted after a signal and by TimeoutError at `deadline`."""
    for item in items:
        stop_if_interrupted()
        if time.monotonic() > deadline:
            raise TimeoutError
        yield item


def read_source(file: str) -> bytes:
    """Empty for what can't be source code: a huge file, a submodule, a dead link, a pipe."""
    try:
        status = os.stat(file)
    except OSError:
        return b""
    if not stat.S_ISREG(status.st_mode) or status.st_size > MAX_SOURCE_BYTES:
        return b""
    with open(file, "rb", buffering=0) as stream:
        return stream.readall()

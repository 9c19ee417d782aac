"""Which URLs the check fetches."""

import os
import time
from pathlib import Path

from ralph_ci.checks.builtin import Broken, NoEvidence
from ralph_ci.core.check import CheckRequest
from ralph_ci.core.config import CommandLine
from ralph_ci.core.runner import Command
from ralph_ci.core.text import head_and_tail, plain
from ralph_ci.system.capture import Capture
from ralph_ci.system.commands import argv_for, file_groups, why_it_did_not_start


def urls_of(request: CheckRequest, deadline: float) -> list[str]:
    listed = request.spec.settings.get("urls", ())
    command = request.spec.settings.get("urls_command")
    if command is None:
        return list(dict.fromkeys(listed or ["/"]))
    urls = list(dict.fromkeys([*listed, *_printed(request, command, deadline)]))
    if not urls:
        raise NoEvidence("`urls_command` printed no URL, so no page was checked. It must print one a line.")
    return urls


def _printed(request: CheckRequest, command: CommandLine, deadline: float) -> list[str]:
    # The list is not masked, or a URL with a token in it could not be fetched; so it is not logged either.
    with Capture(Path(os.devnull), masked=False) as listing, Capture(request.log_file) as errors:
        for files in file_groups(command, request.files):
            ending = request.runner.run(
                Command("check", argv_for(command, {"files": files}), request.cwd, request.env),
                timeout=deadline - time.monotonic(),
                on_stdout=listing.feed,
                on_stderr=errors.feed,
            )
            if ending.timed_out:
                raise TimeoutError
            if ending.could_not_start:
                raise Broken(why_it_did_not_start(command, ending, errors.text()))
            if ending.refusal:
                raise Broken(ending.refusal)
            if ending.exit_code:
                output = head_and_tail(plain(errors.text() or listing.text()).strip(), 4_000)
                raise NoEvidence(f"`urls_command` failed with exit {ending.exit_code}.", output)
    if listing.was_cut:
        raise NoEvidence("`urls_command` printed more than 4 MB. It must print only URLs, one a line.")
    lines = map(str.strip, plain(listing.text()).removeprefix("\ufeff").split("\n"))
    return [line for line in lines if line and not line.startswith("#")]

"""The message of a commit of fixes. Hosts act on words in it, and much of it is an agent's or a check's text."""

import re
import textwrap
from collections.abc import Sequence

from ralph_ci.core.credits import Credit, credits_for
from ralph_ci.core.results import SubagentResult
from ralph_ci.core.text import counted, one_line, printable_path, some_paths
from ralph_ci.system.masking import mask

_MOST_PATHS = 50
_MOST_CREDITS = 20
_MOST_FAILURES = 5
_WIDTH = 72
# What closes an issue (`#12`, `GH-12`, an address), or calls a person.
_REFERENCE = re.compile(r"(?i)(?:[#!]|\bgh-)(?=\d)|://|@(?=\w)")
# `[skip ci]`, `[no ci]`, `[actions skip]` and their kin, which would leave the fixes untested.
_ORDER_TO_CI = re.compile(r"(?i)\[((?:skip|no)[ _-]\w+|\w+[ _-]skip)\]")


def commit_message(paths: Sequence[str], entries: Sequence[SubagentResult]) -> str:
    credits = credits_for(entries, paths)
    paragraphs = [f"Apply ralph-ci's fixes to {counted(len(paths), 'file')}"]
    paragraphs += [_account(credit) for credit in credits[:_MOST_CREDITS]]
    if len(credits) > _MOST_CREDITS:
        paragraphs.append(f"The run's report has {len(credits) - _MOST_CREDITS:,} more.")
    paragraphs.append("\n".join(f"- {_inert(printable_path(path))}" for path in paths[:_MOST_PATHS]))
    return "\n\n".join(paragraphs)


def _account(credit: Credit) -> str:
    lines = [f"Subagent {_inert(credit.subagent)}, by {credit.author}, in {_inert(some_paths(credit.files, 3))}"]
    lines += [f"  Mended: {_inert(str(failure))}" for failure in credit.mended[:_MOST_FAILURES]]
    # Quoted, so that no line of it is a trailer.
    lines += textwrap.wrap(_inert(credit.explanation, 1_000), _WIDTH, initial_indent="  > ", subsequent_indent="  > ")
    return "\n".join(lines)


def _inert(text: str, limit: int = 300) -> str:
    line = one_line(mask(text), limit)
    line = _ORDER_TO_CI.sub(r"(\1)", line)
    return _REFERENCE.sub(r"\g<0> ", line)

"""What is known of files on disk for as long as their `lstat` stays the same."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from ralph_ci.core.trees import FileState


class Reading(NamedTuple):
    signature: tuple[int, ...]
    """The parts of `lstat` that an edit changes."""
    state: FileState


class KeptFiles(NamedTuple):
    folder: Path
    """Has a copy for each of the `readings`, which is never written to."""
    readings: Mapping[str, Reading]

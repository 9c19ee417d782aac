"""The one lock. Earlier releases take a plain `flock` on the same paths."""

import fcntl
import os

import pytest

from ralph_ci.core.errors import RalphError
from ralph_ci.system.files import locked


@pytest.mark.parametrize("name", ["a.lock", "."], ids=["file", "folder"])
def test_a_lock_and_a_plain_flock_exclude_each_other(tmp_path, name):
    path = tmp_path / name
    with locked(path):
        other = os.open(path, os.O_RDONLY)
        with pytest.raises(BlockingIOError):
            fcntl.flock(other, fcntl.LOCK_EX | fcntl.LOCK_NB)
    fcntl.flock(other, fcntl.LOCK_EX | fcntl.LOCK_NB)
    with pytest.raises(RalphError, match="Taken"), locked(path, refusal="Taken."):
        pass
    os.close(other)

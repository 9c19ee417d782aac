"""Remembered fixes keep their order and their first commit, and those of 0.2.0 are taken over."""

import shutil
import sqlite3
from contextlib import closing

import pytest

from ralph_ci.core import masking
from ralph_ci.core.changes import FileChange, PastFix
from ralph_ci.core.trees import Content
from ralph_ci.memory.fixes import FixMemory, Origin, RememberedFix
from ralph_ci.memory.store import Store
from ralph_ci.worktree.state_dir import StateDir
from tests.project import CHECKOUT


def fix(path, data=b"new", made_on="first"):
    return RememberedFix(PastFix(FileChange.of(path, None, Content("100644", data)), made_on), Origin("work"))


def memory(folder, branch="fixes", **options):
    return FixMemory(Store(StateDir(folder), **options), branch)


def test_a_fix_made_again_keeps_its_place_and_its_first_commit(tmp_path):
    memory(tmp_path).keep([fix("z"), fix("a")])
    memory(tmp_path).keep([fix("m", made_on="second"), fix("z", made_on="second")])
    assert memory(tmp_path).fixes == [fix("z"), fix("a"), fix("m", made_on="second")]
    assert memory(tmp_path, "other").fixes == []


@pytest.mark.parametrize("secret", [fix("a", b"x = s3cret-value"), fix("s3cret-value/a")], ids=["content", "path"])
def test_a_fix_with_a_secret_is_left_out_and_not_masked(tmp_path, monkeypatch, secret):
    monkeypatch.setattr(masking, "_known", ["s3cret-value"])
    memory(tmp_path).keep([secret, fix("b")])
    assert memory(tmp_path).fixes == [fix("b")]


def test_the_fixes_of_0_2_0_move_into_the_store_but_not_by_a_requests_run(tmp_path):
    [sample] = (CHECKOUT / "tests/released/state").rglob("fixes-1.sqlite")
    old = tmp_path / "cache" / sample.name
    old.parent.mkdir()
    shutil.copyfile(sample, old)
    with closing(sqlite3.connect(old)) as database:
        branch, count = database.execute("SELECT branch, count(*) FROM fixes").fetchone()

    fixes = memory(tmp_path, branch, by_request=True).fixes
    assert (len(fixes), old.exists()) == (count, True)
    assert (memory(tmp_path, "other").fixes, old.exists()) == ([], False)
    assert memory(tmp_path, branch).fixes == fixes

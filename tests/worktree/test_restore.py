"""Taking an edit back loses nothing: not a later save, a mode or an owner, nor the copy that it needs."""

import os
import stat
import time

import pytest

from ralph_ci.core.trees import Content, FileChange, diff
from ralph_ci.git.repository import Repository
from ralph_ci.worktree import undo_records
from ralph_ci.worktree.leftovers import Step
from ralph_ci.worktree.restore import save, take_back
from ralph_ci.worktree.run_folders import KEPT_RUNS, new_run_id, state_folder
from ralph_ci.worktree.state_dir import StateDir
from ralph_ci.worktree.tracker import Tracker, Watch

NOBODY = 65534


def text(words):
    return Content("100644", words.encode())


def in_first_call(script):
    return f'if [ "$CALL" = 1 ]; then {script}; fi; answer 0 0'


@pytest.mark.parametrize(
    "change",
    [
        pytest.param(FileChange.of("f", text("old"), text("judged")), id="edited"),
        pytest.param(FileChange.of("f", None, text("judged")), id="new"),
        pytest.param(FileChange.of("f", text("old"), None), id="deleted"),
    ],
)
def test_a_save_after_the_judging_is_rescued(project, change):
    project.write({"f": "saved since"})
    rescue = project.outside / "rescue"
    assert take_back(project.root, [change], rescue, {}) == []
    assert (rescue / "files/f").read_text() == "saved since"


def test_a_second_rescue_of_a_file_keeps_the_first(tmp_path):
    for words in ("first", "second", "third"):
        save(tmp_path, {"d/f": text(words)}, tmp_path)
    versions = [(tmp_path / folder / "d/f").read_text() for folder in ("earlier-1", "earlier-2", "files")]
    assert versions == ["first", "second", "third"]


def test_a_deleted_folder_comes_back_with_its_modes_and_owners(project):
    project.with_subagent(in_first_call("rm -r keys"), write="*.txt", files={"keys/host.pem": "key\n"})
    project.shell("chmod 700 keys; chmod 640 keys/host.pem")
    paths = [project.root / "keys", project.root / "keys/host.pem"]
    if os.geteuid() == 0:
        for path in paths:
            os.chown(path, NOBODY, NOBODY)
    owners = [(path.stat().st_uid, path.stat().st_gid) for path in paths]
    project.shell("git update-index -q --refresh || true")
    assert project.run().code == 0
    assert [stat.S_IMODE(path.stat().st_mode) for path in paths] == [0o700, 0o640]
    assert [(path.stat().st_uid, path.stat().st_gid) for path in paths] == owners


def test_a_failed_restore_says_so_and_saves_the_original(project):
    project.with_subagent("rm mine.md; mkdir -p mine.md/__pycache__; touch mine.md/__pycache__/x", write="*.txt")
    project.write({"mine.md": "the only copy\n"})
    done = project.run()
    assert done.code == 3
    [notice] = done.report["notices"]
    assert notice.startswith("mine.md could not be put back.")
    rescue = project.root / notice.rpartition(" saved in ")[2]
    assert (rescue / "files/mine.md").read_text() == "the only copy\n"


def test_git_clean_does_not_reach_the_copies(project):
    project.with_subagent(in_first_call("git clean -fdxq"), write="*.txt")
    project.write({"mine.md": "the only copy\n"})
    assert project.ralph("run", "--state-dir", ".ralph-ci/state").code == 0
    assert project.read("mine.md") == "the only copy\n"


def record_an_edit(root, state, *, unjudged=()):
    folder = state.undo_record(new_run_id())
    folder.mkdir(parents=True)
    tracker = Tracker(Repository(root), Watch(), folder)
    start = tracker.first_snapshot()
    (root / "f").write_text(folder.name)
    ending = undo_records.Ending(start, tracker.repo.head, Step(), unjudged, time.time())
    undo_records.close_record(tracker, diff(start, tracker.snapshot(start)), folder, ending)
    return folder


def test_pruning_spares_other_work_trees_and_unjudged_edits(project):
    project.commit({"f": ""})
    project.shell("git worktree add -q ../second")
    state = StateDir(project.outside / "state")
    of_the_other = record_an_edit(project.root.parent / "second", state)
    unjudged = record_an_edit(project.root, state, unjudged=["f"])
    own = [record_an_edit(project.root, state) for _ in range(KEPT_RUNS + 1)]
    assert sorted(state.undo_records.iterdir()) == [of_the_other, unjudged, *own[1:]]


def test_a_record_in_a_state_folder_inside_the_tree_moves_out_and_still_undoes(project):
    project.commit({"f": "before", ".gitignore": "state/\n"})
    folder = record_an_edit(project.root, StateDir(project.root / "state"))
    repo = Repository(project.root)
    state = state_folder(repo, project.root / "state")
    project.shell("git clean -fdxq")
    assert undo_records.undo(repo, state, folder.name).restored == ["f"]
    assert project.read("f") == "before"

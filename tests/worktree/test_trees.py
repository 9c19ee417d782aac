"""Every kind of tree tells the same of the same files, and `diff` agrees with a look at each file."""

import random

import pytest

from ralph_ci.core.trees import EXECUTABLE, FILE, LINK, Content, FileChange, KnownFiles, Tree, copyable, diff
from ralph_ci.git.disk import DiskTree
from ralph_ci.git.index import Index
from ralph_ci.git.repository import Repository
from ralph_ci.git.trees import CommitTree
from ralph_ci.worktree.marks import MarkedTree, take_mark
from ralph_ci.worktree.restore import write
from ralph_ci.worktree.run_folders import remove_folder
from ralph_ci.worktree.tracker import Tracker, Watch

ODD_NAME = 'ü "odd"\t*.txt'
FILES = {
    "a/b.txt": Content(FILE, b"new\r\n"),
    "link": Content(LINK, b"a/b.txt"),
    "run": Content(EXECUTABLE, b""),
    ODD_NAME: Content(FILE, b"\0\xff"),
}


def tree_of(kind, project):
    repo = Repository(project.root)
    if kind == "disk":
        return DiskTree(repo)
    if kind == "snapshot":
        return Tracker(repo, Watch(), project.outside).first_snapshot()
    if kind == "mark":
        return MarkedTree(repo, take_mark(repo, project.outside), project.outside)
    project.shell("git add -A")
    if kind == "commit":
        return CommitTree(repo, project.commit({}))
    return Index(repo, project.outside / "index" if kind == "copy of the index" else None)


@pytest.mark.parametrize("kind", ["commit", "index", "copy of the index", "disk", "snapshot", "mark"])
def test_each_kind_of_tree_has_the_same_files(project, kind):
    base = project.commit({"a/b.txt": "old", "gone": "old", "same": "same"})
    assert write(project.root, {**FILES, "gone": None}, project.outside / "rescue", {}) == []
    tree = tree_of(kind, project)

    assert list(tree.files()) == sorted([*FILES, "same"])
    assert {path: tree.content(path) for path in FILES} == FILES
    assert tree.state("same").id == project.shell("git hash-object same").strip()
    for nothing in ("gone", "a", "never", "../outside"):
        assert (tree.state(nothing), tree.read(nothing)) == (None, None)
    changes = diff(CommitTree(Repository(project.root), base), tree)
    assert list(changes) == sorted([*FILES, "gone"])
    assert (changes["a/b.txt"].before, changes["a/b.txt"].after) == (b"old", b"new\r\n")
    assert (changes["gone"].before, changes["gone"].after) == (b"old", None)


def test_the_quick_diffs_agree_with_a_look_at_each_file(project):
    chance = random.Random(0)
    versions = [None, Content(FILE, b"1"), Content(FILE, b"2"), Content(EXECUTABLE, b"1"), Content(LINK, b"1")]
    project.commit({"a": "1", "d/b": "1"})
    repo = Repository(project.root)
    tracker = Tracker(repo, Watch(), project.outside)
    snapshots = [tracker.first_snapshot()]
    marks = [CommitTree(repo, "HEAD")]
    for _ in range(8):
        files = {path: chance.choice(versions) for path in chance.sample(["a", "c", "d/b", "d/e/f"], 2)}
        assert write(project.root, files, project.outside / "rescue", {}) == []
        snapshots.append(tracker.snapshot(snapshots[-1]))
        marks.append(MarkedTree(repo, take_mark(repo, project.outside / "marks"), project.outside / "marks"))

    for _ in range(12):
        old, new = chance.sample(range(len(marks)), 2)
        slow = {change.path: change for change in Tree.changes_from(marks[new], marks[old])}
        assert diff(marks[old], marks[new]) == diff(snapshots[old], snapshots[new]) == slow


def test_a_change_reads_nothing_until_it_is_asked():
    loaded = []
    states = {"f": KnownFiles.holding({"f": b""}).state("f")}
    tree = KnownFiles(states, lambda path, _state: loaded.append(path) or b"text")
    [change] = diff(KnownFiles.holding({}), tree).values()
    assert (change.is_new, change.is_link, change.opaque, change.before, loaded) == (True, False, False, None, [])
    assert (change.after, loaded) == (b"text", ["f"])


def test_two_changes_of_a_file_join():
    whole = FileChange.of("f", b"1", b"2").then(FileChange.of("f", b"2", None))
    assert whole == FileChange.of("f", b"1", None) != FileChange.of("f", b"2", None)


def test_fixes_can_be_delivered_when_the_runs_copies_are_gone(project):
    project.commit({"f": "old"})
    folder = project.outside / "record"
    folder.mkdir()
    tracker = Tracker(Repository(project.root), Watch(), folder)
    start = tracker.first_snapshot()
    project.write({"f": "new"})
    [fix] = copyable(diff(start, tracker.snapshot(start)))
    remove_folder(folder)
    assert (fix.before, fix.after) == (b"old", b"new")


def test_writing_saves_what_was_there_and_follows_no_link(project):
    project.write({"f": "mine"})
    (project.outside / "theirs").write_text("theirs")
    (project.root / "link").symlink_to(project.outside)
    rescue = project.outside / "rescue"
    files = dict.fromkeys(["f", "link/theirs"], Content(FILE, b"fixed"))
    assert write(project.root, files, rescue, {}) == ["link/theirs"]
    assert (project.read("f"), (rescue / "files/f").read_text()) == ("fixed", "mine")
    assert (project.outside / "theirs").read_text() == "theirs"
    assert not (rescue / "files/link").exists()

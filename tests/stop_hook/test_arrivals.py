"""What commits bring that were there already is nobody's edit, and it hides none."""

import pytest

from ralph_ci.core.trees import diff
from ralph_ci.git.repository import Repository
from ralph_ci.worktree.arrivals import with_arrivals
from ralph_ci.worktree.marks import MarkedTree, take_mark
from tests.stop_hook.desk import begin, prompt, stop

# `work NAME` commits a new file, and `colleague COMMAND` has that done and pushed in another clone.
TOOLS = """
work() { echo "$1" > "$1"; git add "$1"; git commit -qm "$1"; }
colleague() { (cd "$OUTSIDE/theirs"; git pull -q; "$@"; git push -q); }
edit() { sed -i "$1" lines; git commit -qam edit; }
"""
SET_UP = """
seq 20 > lines; git add .; git commit -qm first; work second
git clone -q --bare . "$OUTSIDE/remote"; git clone -q "$OUTSIDE/remote" "$OUTSIDE/theirs"
git remote add origin "$OUTSIDE/remote"; git fetch -q; git branch -qu origin/main
"""
PULL = "git pull -q --no-edit --no-rebase"
CASES = {
    "pull": ("", f"colleague work theirs; {PULL}", []),
    "pull by address": ("", 'colleague work theirs; git pull -q "$OUTSIDE/remote" main', []),
    "merging pull": ("work mine", f"colleague work theirs; work new; {PULL}; work newer", ["new", "newer"]),
    "rebase": ("work mine", "colleague work theirs; work new; git pull -q --rebase", ["new"]),
    "rebase and push": ("work mine", "colleague work theirs; work new; git pull -q --rebase; git push -q", ["new"]),
    "commit and push": ("", "work new; work newer; git push -q", ["new", "newer"]),
    "pushed below a colleague's": ("", f"work new; git push -q; colleague work theirs; {PULL}", ["new"]),
    "one file on both sides": ("edit s/^2$/mine/", f"colleague edit s/^19$/theirs/; {PULL}", []),
    "uncommitted in that file": ("sed -i 2d lines", "colleague edit 19d; git pull -q --rebase --autostash", []),
    "edit after a pull": ("", f"colleague edit 19d; {PULL}; echo more >> lines", ["lines"]),
    "a pull taken back by hand": ("", f"colleague work theirs; {PULL}; rm theirs", ["theirs"]),
    "conflict": ("edit 2s/$/a/", f"colleague work theirs; colleague edit 2s/$/b/; {PULL} || true", ["lines"]),
    "merge of a branch": ("git switch -qc b; work old; git switch -q -; work mine", "git merge -q --no-edit b", []),
    "switch to an older branch": ("git switch -qc b; work mine", "git switch -q main; work new", ["new"]),
    "switch to another line": ("git switch -qc b; work old; git switch -q -; work mine", "git switch -q b", []),
    "new branch and amend": ("", "git switch -qc b; echo > new; git add .; git commit -q --amend -m x", ["new"]),
    "commit, then a new branch": ("", "work new; git switch -qc b", ["new"]),
    "reset": ("", "git reset -q --hard HEAD~", ["second"]),
    "tagged": ("", "work new; git tag v1", ["new"]),
    "from a worktree that is gone": (
        "",
        "git worktree add -q ../w; (cd ../w; work new); git merge -q w; git worktree remove ../w; git branch -qd w",
        ["new"],
    ),
    "with no reflog": ("rm -r .git/logs; git config core.logAllRefUpdates false", "work new", ["new"]),
}


@pytest.mark.parametrize(("before", "within", "edited"), CASES.values(), ids=CASES)
def test_only_new_work_differs_from_the_mark(project, before, within, edited):
    project.shell(f"{TOOLS}{SET_UP}{before}")
    repo, copies = Repository(project.root), project.outside / "copies"
    mark = take_mark(repo, copies)
    project.shell(f"{TOOLS}{within}")
    now = take_mark(repo, copies, mark.files)

    began = with_arrivals(MarkedTree(repo, mark, copies), now.head)
    assert list(diff(began, MarkedTree(repo, now, copies))) == edited


def test_a_fix_for_the_whole_tree_leaves_merged_files_as_they_came(project):
    begin(project, {"both.txt": "one\n"}, fix="sed -i s/untidy/tidy/ *.txt; cat new.txt > generated.md")
    project.shell("git switch -qc theirs")
    project.commit({"theirs.txt": "untidy\n", "both.txt": "untidy\n"})
    project.shell("git switch -q main")
    prompt(project)
    project.shell("git merge -q theirs; echo untidy | tee -a both.txt > new.txt")

    answer = stop(project)
    assert project.read("theirs.txt") == "untidy\n"
    assert "decision" not in answer
    assert "`fix` commands changed both.txt, generated.md, new.txt." in answer["systemMessage"]


def test_merged_files_get_no_finding_and_no_fix(project):
    begin(project, fix="sed -i s/untidy/tidy/ {files}")
    project.shell("git switch -qc theirs; git rm -q test_sum.py")
    project.commit({"theirs.txt": "untidy and bad\n"})
    project.shell("git switch -q main")
    prompt(project)
    project.shell("git merge -q theirs; echo untidy > new.txt")

    assert stop(project) == {"systemMessage": "ralph-ci's `fix` commands changed new.txt."}
    assert project.read("theirs.txt") == "untidy and bad\n"

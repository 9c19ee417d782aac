"""In any kind of repository, a rejected edit goes back byte for byte, `undo` is exact, and git's files stay."""

import pytest

from tests.proof.observing import differing, files_of, git_state_of

AGENT = """
if [ $CALL = 1 ]; then
  mkdir -p far; echo right > note.txt
  for file in near/x.md far/y.md far/new.md; do echo ruined >> $file; done
fi
answer 0 0
"""
# git looks again at a file that is as young as the index, so these are made older.
_SETTLE = "touch -t 202001010000 near/x.md; git add near/x.md"
ODDITIES = {
    "sparse index": "git sparse-checkout set --sparse-index near",
    "SHA-256": "rm -rf .git; git init -q --object-format=sha256; git add -A; git commit -qm one; echo no > note.txt",
    "split index v4": "git update-index --index-version 4 --split-index",
    "no commit yet": "rm -rf .git; git init -q",
    "intent to add": "echo mine > far/new.md; git add -N far/new.md",
    "edits hidden from git": """
        git update-index --assume-unchanged near/x.md; git update-index --skip-worktree far/y.md
        echo mine | tee -a near/x.md far/y.md""",
    "merge conflict": """
        git checkout -qb other; echo other > near/x.md; git commit -qm other near
        git checkout -q main; echo main > near/x.md; git commit -qm main near; ! git merge other""",
    "clean filter": f"""
        git config filter.shout.clean 'tr a-z A-Z'; echo '*.md filter=shout' > .gitattributes; {_SETTLE}""",
    "CRLF": rf"git config core.autocrlf true; printf 'x\r\n' > near/x.md; {_SETTLE}",
    "CRLF from an earlier setting": rf"""
        git config core.autocrlf input; printf 'x\r\n' > near/x.md; {_SETTLE}; git config --unset core.autocrlf""",
    "links as plain files": """
        ln -sf elsewhere near/x.md; git commit -qm link near; git config core.symlinks false
        rm near/x.md; git checkout -q near""",
    "submodule": """
        git init -q ../inner; git -C ../inner commit -q --allow-empty -m one
        git -c protocol.file.allow=always submodule -q add ../inner inner
        echo mine > inner/draft; git init -q empty""",
}


def rejects_and_undoes_exactly(project, fixed):
    files = files_of(project)
    git_state = git_state_of(project)
    outcome = project.run()
    assert outcome.verdict() == (0, "fixed"), outcome
    assert differing(files, files_of(project)) == outcome.report["fixed_files"] == fixed
    project.ralph("undo")
    assert differing(files, files_of(project)) == differing(git_state, git_state_of(project)) == []
    return outcome


def set_up(project):
    files = {"near/x.md": "x\n", "far/y.md": "y\n"}
    project.with_subagent(AGENT, verify="grep right note.txt", write="/note.txt", files=files)


@pytest.mark.parametrize("oddity", ODDITIES)
def test_an_odd_repository(project, oddity):
    set_up(project)
    project.shell(ODDITIES[oddity])
    assert len(rejects_and_undoes_exactly(project, ["note.txt"]).findings(source="guard", level="error")) == 3


def test_a_linked_worktree(project):
    set_up(project)
    project.shell("git worktree add -q ../linked; echo wrong > ../linked/note.txt")
    project.root = project.root.with_name("linked")
    rejects_and_undoes_exactly(project, ["note.txt"])


def test_odd_file_names(project):
    stems = ["a b", "-n", "q\"'", "line\nbreak", "ü", ":(top)x", "*", "a\\b", "x" * 250, "$(id)", "a,b"]
    names = sorted(f"{stem}.txt" for stem in [*stems, "note"])
    agent = 'for file in ./*.txt; do echo right > "$file"; [ $CALL = 1 ] && echo > "${file%txt}md"; done; answer 0 0'
    tracked = dict.fromkeys(names[::2], "first\n")
    project.with_subagent(agent, verify="! grep -Hn wrong {files}", write="*.txt", files=tracked)
    project.write(dict.fromkeys(names, "wrong\n"))
    patch = rejects_and_undoes_exactly(project, names).folder / "fixes.patch"
    assert project.execute("git", "apply", "--check", str(patch)).code == 0

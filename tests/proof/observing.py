"""What the proofs look at, read without any of ralph-ci's code."""

import os
import re
import stat
from pathlib import Path

_NOT_THE_USERS = (".git", ".ralph-ci", "__pycache__")


def files_of(project):
    """Each file's permissions and bytes, or a link's target."""
    found = {}
    for folder, folders, names in os.walk(project.root):
        links = [name for name in folders if Path(folder, name).is_symlink()]
        folders[:] = [name for name in folders if name not in _NOT_THE_USERS]
        for path in (Path(folder, name) for name in names + links if name != ".git"):
            content = os.readlink(path) if path.is_symlink() else path.read_bytes()
            found[str(path.relative_to(project.root))] = stat.S_IMODE(path.lstat().st_mode), content
    return found


def differing(one, other):
    return sorted(path for path in {*one, *other} if one.get(path) != other.get(path))


def git_state_of(project):
    """Every file in git's directory that isn't ralph-ci's own: index, refs, config, objects, and any lock."""
    folder = Path(project.shell("git rev-parse --path-format=absolute --git-common-dir"))
    files = {str(path.relative_to(folder)): path for path in folder.rglob("*") if path.is_file()}
    return {name: path.read_bytes() for name, path in files.items() if "ralph-ci" not in name}


def closing_counts(stdout):
    """The two counts that end the text output, or None."""
    found = re.search(r"RALPH_LOOP_OPEN_FAILURES=(\d+)\nRALPH_LOOP_CHANGED_FILES=(\d+)\n[^\n]+\n\Z", stdout)
    return found and (int(found[1]), int(found[2]))

"""Choosing the kind of view that ralph-ci finds on this machine, by making the other kinds' programs refuse."""

import os
import shutil
import subprocess
from functools import cache

import pytest

_REFUSING = {"bubblewrap": ["unshare"], "unshare": ["bwrap"], "copy": ["bwrap", "unshare"]}
_TRIALS = {
    "bubblewrap": "bwrap --unshare-user --unshare-pid --ro-bind / / --proc /proc "
    "--overlay-src /usr --tmp-overlay /usr true",
    "unshare": "unshare -Urm sh -c 'mount -t tmpfs t /mnt && mkdir /mnt/u /mnt/w && "
    "mount -t overlay -o lowerdir=/usr,upperdir=/mnt/u,workdir=/mnt/w,userxattr o /usr'",
    "copy": "true",
}
_OUR_OWN = {".ralph-ci", "ralph-ci", "ralph-ci.lock"}
KINDS = list(_REFUSING)


@cache
def _is_possible(kind, path):
    return subprocess.run(_TRIALS[kind], shell=True, env={"PATH": path}, capture_output=True).returncode == 0


def path_for(kind, folder, path):
    """A PATH like `path` on which views are of this kind. Skips the test where the machine can't have it."""
    if not _is_possible(kind, path):
        pytest.skip(f"no overlay by {kind} on this machine")
    folder.mkdir(exist_ok=True)
    for name in _REFUSING[kind]:
        if shutil.which(name, path=path):
            (folder / name).write_text("#!/bin/sh\necho 'No permissions to create a new namespace' >&2\nexit 1\n")
            (folder / name).chmod(0o755)
    return f"{folder}{os.pathsep}{path}"


def use(project, kind):
    """Also gives the project a temporary folder of its own, in which a view that is left behind would show."""
    (project.outside / "tmp").mkdir(exist_ok=True)
    project.env["TMPDIR"] = str(project.outside / "tmp")
    project.env["PATH"] = path_for(kind, project.outside / "refusing", project.env["PATH"])


def left_behind(project):
    return list((project.outside / "tmp").glob("ralph-ci-view-*"))


def fingerprint(folder):
    """Of all that is below `folder`, but for ralph-ci's own reports and state."""
    paths = [path for path in folder.rglob("*") if not _OUR_OWN & set(path.relative_to(folder).parts)]
    # git touches an object that it finds it has already, also where it only borrows that.
    return {path: None if path.is_dir() or "objects" in path.parts else path.lstat().st_ctime_ns for path in paths}

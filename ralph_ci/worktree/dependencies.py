"""Sees which installed dependencies an agent's call rewrites. Git doesn't track them, so it goes by time stamps."""

import glob
import os
import posixpath
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

from ralph_ci.core.patterns import Patterns
from ralph_ci.git.disk import FILE_CLOCK_LAG_NS, DiskTree
from ralph_ci.git.repository import GitProcess, Repository
from ralph_ci.git.untracked import UNTRACKED

_IN_A_VENV = ("bin/*", "lib/*/site-packages/*")
# Each kind of folder, with the places where an installer adds a package to it.
_PACKAGE_PLACES = {
    ".venv": _IN_A_VENV,
    "venv": _IN_A_VENV,
    "node_modules": ("*", "@*/*", ".bin/*", ".pnpm/*"),
    "vendor": ("*", "*/*"),
}
# Python runs these as it starts, so a new one changes every package.
_START_UP_FILES = ("sitecustomize.py", "usercustomize.py")
_CACHE_FOLDERS = {"__pycache__", ".cache", ".tmp", ".temp", ".git"}
_CACHE_ENDINGS = ("_cache", ".cache", ".pyc", ".tsbuildinfo", ".dist-info", ".egg-info", ".lock", ".log")
# What `composer dump-autoload` writes.
_GENERATED = ("vendor/autoload.php", "vendor/composer/autoload_*", "vendor/composer/installed.*")
_MANIFESTS = """
    pyproject.toml setup.py setup.cfg *requirements*.txt *requirements*.in constraints*.txt Pipfile environment.y*ml
    pylock*.toml package.json package-lock.json npm-shrinkwrap.json pnpm-lock.yaml pnpm-workspace.yaml bun.lockb
    deno.json composer.json go.mod go.sum Cargo.toml Gemfile *.lock""".split()


class DependencyMark(NamedTuple):
    """The dependency folders just before a call."""

    folders: tuple[str, ...] = ()
    packages: frozenset[str] = frozenset()
    """The paths that lay in their `_PACKAGE_PLACES`."""
    time_ns: int = 0


class Rewrite(NamedTuple):
    """An installed file as an agent left it."""

    content: str
    written_ns: int
    folder_changed_ns: int


def start_listing_ignored(repo: Repository) -> GitProcess:
    """For `mark_dependencies`. git walks the whole tree for it, so it pays to start early."""
    return repo.start(*UNTRACKED, "--ignored", "--directory")


def mark_dependencies(root: Path, listing: Iterable[str], ignore: Patterns, workdirs: Iterable[str]) -> DependencyMark:
    """Lists the folders and their packages, but not what is in those. `ignore` is the config's."""
    folders = _ignored_dependency_folders(root, listing, ignore, workdirs)
    if not folders:
        return DependencyMark()
    packages: set[str] = set()
    for folder in folders:
        for place in _package_places(folder):
            packages.update(posixpath.join(folder, path) for path in glob.glob(place, root_dir=root / folder))
    now = time.time_ns()
    time.sleep(FILE_CLOCK_LAG_NS / 10**9)  # so that whatever the call writes has a later stamp
    return DependencyMark(tuple(folders), frozenset(packages), now)


def rewritten_dependencies(root: Path, mark: DependencyMark, until_ns: int | None = None) -> list[str]:
    """The files that were written since `mark`, but for caches and packages that are new. This is the one scan."""
    now = until_ns or time.time_ns()
    rewritten = []
    for folder in mark.folders:
        for path, status in _files_below(root, folder):
            if not _was_written(status, mark.time_ns, now):
                continue
            if not _is_generated(path) and not _is_in_a_new_package(path, folder, mark.packages):
                rewritten.append(path)
    return sorted(rewritten)


def rewrites_of(repo: Repository, paths: Iterable[str]) -> dict[str, Rewrite]:
    """Those of `paths` that are there, as they are now."""
    disk = DiskTree(repo)
    rewrites = {}
    for path in paths:
        file = repo.root / path
        with suppress(OSError):
            content = repo.id_of(disk.read(path) or b"")
            rewrites[path] = Rewrite(content, file.lstat().st_mtime_ns, file.parent.stat().st_ctime_ns)
    return rewrites


def still_rewritten(repo: Repository, rewrites: Mapping[str, Rewrite]) -> list[str]:
    """Where the call itself only reinstalled, the same bytes come back. Then file and folder are both new."""
    still = []
    for path, now in rewrites_of(repo, rewrites).items():
        left = rewrites[path]
        is_reinstalled = now.written_ns != left.written_ns and now.folder_changed_ns != left.folder_changed_ns
        if now.content == left.content and not is_reinstalled:
            still.append(path)
    return still


def is_manifest(path: str) -> bool:
    """Whether the file says which dependencies to install."""
    folder, name = posixpath.split(path)
    if posixpath.basename(folder) == "requirements":
        return name.endswith((".txt", ".in"))
    return any(fnmatchcase(name, pattern) for pattern in _MANIFESTS)


def _ignored_dependency_folders(
    root: Path, listing: Iterable[str], ignore: Patterns, workdirs: Iterable[str]
) -> list[str]:
    """Where only a part of such a folder is ignored, that part."""
    ignored = {path.rstrip("/") for path in listing}
    for workdir in {"", *workdirs}:
        candidates = [posixpath.join(workdir, name) for name in _PACKAGE_PLACES]
        ignored.update(folder for folder in candidates if ignore.matches(f"{folder}/any"))
    folders: list[str] = []
    for parts in sorted(path.split("/") for path in ignored):
        path = "/".join(parts)
        is_nested = bool(folders) and path.startswith(f"{folders[-1]}/")
        if is_nested or _PACKAGE_PLACES.keys().isdisjoint(parts) or any(map(_is_cache, parts)):
            continue
        if (root / path).is_dir():
            folders.append(path)
    return folders


def _package_places(folder: str) -> Sequence[str]:
    return _PACKAGE_PLACES.get(posixpath.basename(folder), ())


def _files_below(root: Path, top: str) -> Iterator[tuple[str, os.stat_result]]:
    """Follows no link: one to a package of the same repository leads to files that git watches."""
    todo = [top]
    while todo:
        folder = todo.pop()
        try:
            with os.scandir(root / folder) as entries:
                for entry in entries:
                    if _is_cache(entry.name) or _belongs_to_a_tool(folder, entry.name):
                        continue
                    if entry.is_dir(follow_symlinks=False):
                        todo.append(f"{folder}/{entry.name}")
                    else:
                        yield f"{folder}/{entry.name}", entry.stat(follow_symlinks=False)
        except OSError:  # it is unreadable, or was removed meanwhile
            continue


def _is_cache(name: str) -> bool:
    return name in _CACHE_FOLDERS or name.endswith(_CACHE_ENDINGS)


def _belongs_to_a_tool(folder: str, name: str) -> bool:
    """No package's name starts with a dot, so tools keep their own things there: `node_modules/.vite`."""
    return name.startswith(".") and folder.endswith("node_modules") and name not in (".bin", ".pnpm")


def _was_written(status: os.stat_result, since_ns: int, until_ns: int) -> bool:
    """The change time can't be set back. But it also moves when uv or pnpm links the file into another project."""
    if not since_ns < status.st_ctime_ns <= until_ns:
        return False
    return status.st_nlink == 1 or status.st_mtime_ns > since_ns


def _is_generated(path: str) -> bool:
    return any(fnmatchcase(f"/{path}", f"*/{pattern}") for pattern in _GENERATED)


def _is_in_a_new_package(path: str, folder: str, packages: frozenset[str]) -> bool:
    parts = path.removeprefix(f"{folder}/").split("/")
    if parts[-1] in _START_UP_FILES:
        return False
    for place in _package_places(folder):
        depth = place.count("/") + 1
        package = "/".join(parts[:depth])
        lies_there = len(parts) >= depth and fnmatchcase(package, place)
        is_hidden = any(part.startswith(".") for part in parts[depth - 1 : depth])  # which `glob` doesn't list
        if lies_there and not is_hidden and f"{folder}/{package}" not in packages:
            return True
    return False

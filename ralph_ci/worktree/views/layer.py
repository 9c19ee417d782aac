"""The few files by which a view differs from the work tree: finding them, and writing them down."""

import os
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from ralph_ci.core.errors import RalphError
from ralph_ci.core.text import some_paths
from ralph_ci.core.trees import EXECUTABLE, LINK, Content, Contents, States, folders_above, leaves_the_tree
from ralph_ci.git.disk import DiskTree
from ralph_ci.git.index import Index, read_suspects
from ralph_ci.git.repository import Repository
from ralph_ci.git.trees import as_checked_out
from ralph_ci.git.untracked import UNTRACKED

BYTECODE = "__pycache__"


class NoView(RalphError):
    """Says why a tree can't be shown to a command, in words that follow "since"."""


def contents_of(repo: Repository, states: States, copied: Callable[[str], Content | None] = lambda _: None) -> Contents:
    """git's files as a checkout would write them, unless they were `copied`. Those on disk already are left out."""
    on_disk = DiskTree(repo).states(states)
    files: dict[str, Content | None] = {}
    for path, state in states.items():
        if state == on_disk[path]:
            continue
        if state and state.opaque and not on_disk[path] and (repo.root / path).is_dir():
            raise NoView(f"the submodule {some_paths([path])} is not checked out")
        if (state and state.opaque) or (repo.root / path / ".git").exists():
            raise NoView(f"the submodule {some_paths([path])} differs, and a view can't change one")
        files[path] = copied(path) or (as_checked_out(repo, path, state) if state else None)
    return files


def stamps(repo: Repository) -> dict[str, int | None]:
    """The change time of each file that may differ from the index. Saving a file alters it, whatever is saved."""
    suspects = Index(repo).start_suspects()
    paths = [*repo.start(*UNTRACKED).paths(), *read_suspects(suspects)]
    times: dict[str, int | None] = dict.fromkeys(paths)
    for path in paths:
        with suppress(OSError):
            times[path] = os.lstat(repo.root / path).st_ctime_ns
    return times


def saved_since(repo: Repository, before: Mapping[str, int | None]) -> list[str]:
    """The files that were saved, made or removed since `stamps` gave `before`. An overlay shows that at once."""
    after = stamps(repo)
    return [path for path in sorted({*before, *after}) if before.get(path, 0) != after.get(path, 0)]


def steps(root: Path, files: Contents) -> Iterator[tuple[str, Content | None]]:
    """What to remove from the tree at `root`, and then what to write. A folder goes with its last file."""
    written = {path: content for path, content in files.items() if content}
    needed = {folder for path in written for folder in folders_above(path)}
    for path, content in files.items():
        if leaves_the_tree(path) or ".git" in path.lower().split("/") or (content and path in needed):
            raise NoView(f"the path {some_paths([path])} is not safe to write")
    removed = files.keys() - written.keys()
    # Deepest first. A folder that stayed would be a package to Python, and a case to a test that lists folders.
    for folder in sorted({folder for path in removed for folder in folders_above(path)} - needed, reverse=True):
        with suppress(OSError):
            if all(name == BYTECODE or f"{folder}/{name}" in removed for name in os.listdir(root / folder)):
                removed.add(folder)
    replaced = removed | written.keys()
    for path in sorted(removed - needed - written.keys()):
        if replaced.isdisjoint(folders_above(path)) and os.path.lexists(root / path):
            yield path, None
    yield from written.items()


def write_fresh(target: Path, content: Content, original: Path) -> None:
    """Writes a file that is newer than `original`, so that neither bytecode nor a build's output passes for it."""
    target.parent.mkdir(parents=True, exist_ok=True)
    if content.mode == LINK:
        os.symlink(content.data, target)
        return
    target.write_bytes(content.data)
    target.chmod(0o755 if content.mode == EXECUTABLE else 0o644)
    with suppress(OSError):
        # Python tells a source's versions apart by size and by whole seconds.
        if int(os.lstat(original).st_mtime) == int(target.stat().st_mtime):
            os.utime(target, (time.time() + 1,) * 2)


def links_to_outer_folders(root: Path, tracked: Iterable[str]) -> dict[str, Path]:
    """The untracked links at the top, such as `build` or `.venv`, whose folders lie elsewhere. They count as inside."""
    links = {entry.name for entry in os.scandir(root) if entry.is_symlink() and os.path.isdir(entry)}
    targets = {name: (root / name).resolve() for name in links.difference(tracked)} if links else {}
    return {name: to for name, to in targets.items() if not to.is_relative_to(root) and not root.is_relative_to(to)}

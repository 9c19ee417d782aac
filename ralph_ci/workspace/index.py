"""git's index as the yardstick of a run: git finds the few files that may differ from it."""

import os
import re
import sys
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path

from ralph_ci.workspace.changes import LITTER, UNTRACKED
from ralph_ci.workspace.file_states import FileState
from ralph_ci.workspace.git import Pending, Repository, split_paths

# No setting of the user's may make git overlook an edit.
_STRICT = "trustctime=true checkStat=default fileMode=true fsmonitor=false ignoreStat=false untrackedCache=false"
_STRICT += " ignoreCase=false" * (sys.platform == "linux")
_STRICT_OPTIONS = tuple(word for setting in _STRICT.split() for word in ("-c", f"core.{setting}"))
_RAW_DIFF = re.compile(r":(\d+) \d+ (\w+) \w+ (\w)\d*\0([^\0]+)\0")
_FLAGGED = re.compile(rb"\0[a-zS] ([^\0]+)")
_SIZED = re.compile(rb"H 100\d+ (\w+) 0\t([^\0]+)\0(?:[^\n]*\n){4}  size: (\d+)")
_LINK = re.compile(rb"H 120000 \w+ 0\t([^\0]+)")
_CONVERTS = re.compile(rb"^[^#\n]*\s(text|eol|crlf|ident|filter|working-tree-encoding)\b", re.MULTILINE)


class Index:
    def __init__(self, repo: Repository, copy: Path | None = None) -> None:
        """With `copy`, works on that copy, so that nothing an agent does to the real index hides an edit."""
        self._repo = repo
        if copy:
            self._env = {"GIT_INDEX_FILE": str(copy)}
        else:
            self._env = {}
        if copy and not copy.exists() and repo.index_file.exists():
            import shutil

            # The mtime tells git which entries are too recent for their lstat to be trusted.
            shutil.copy2(repo.index_file, copy)

    def start(self, *arguments: str, stdin: bytes | None = None) -> Pending:
        return self._repo.start(*_STRICT_OPTIONS, *arguments, env=self._env, stdin=stdin)

    def start_suspects(self) -> Callable[[], dict[str, FileState | None]]:
        """The tracked files whose lstat differs from the index's, each with its entry there."""
        listing = self.start("diff-files", "-z", "--raw", "--no-abbrev", "--no-renames", "--ignore-submodules=none")

        def suspects() -> dict[str, FileState | None]:
            found: dict[str, FileState | None] = {}
            for mode, object_id, status, path in _RAW_DIFF.findall(os.fsdecode(listing())):
                found.setdefault(path, None if status in "AU" else FileState(mode, object_id))
            return found

        return suspects

    def start_untracked(self) -> Pending:
        # A `.gitignore` can ignore itself, and would then hide new files unseen.
        return self.start(*UNTRACKED, "--exclude=!.gitignore")

    def start_untracked_below(self, prefixes: Sequence[str]) -> Pending:
        """Ignored files too."""
        if "" in prefixes:
            pathspecs = []
        else:
            pathspecs = [f":(top){prefix}*" for prefix in prefixes]
        return self.start("ls-files", "-z", "--others", *(f"--exclude={one}" for one in LITTER), "--", *pathspecs)

    def start_flagged(self) -> Callable[[], list[str]]:
        """The files that git doesn't look at: assume-unchanged and skip-worktree."""
        listing = self.start("ls-files", "-z", "-v")
        return lambda: [os.fsdecode(path) for path in _FLAGGED.findall(b"\0" + listing())]

    @cached_property
    def listing(self) -> dict[str, str]:
        """`MODE ID` of every tracked file."""
        lines = split_paths(self.start("ls-files", "-z", "--stage")())
        width = 0
        if lines:
            width = lines[0].index("\t")
        return {line[width + 1 :]: line[: width - 2] for line in lines}

    def entry(self, path: str) -> FileState | None:
        if path not in self.listing:
            return None
        return FileState(*self.listing[path].split())

    def converted_files(self) -> list[str]:
        """The files whose bytes on disk may not be those of their blob, so that git couldn't give them back."""
        filtered = self.start("ls-files", "-z", "--", ":(exclude,attr:!filter)", ":(exclude,attr:-filter)")
        large_files = self.start("ls-files", "-z", "--", ":(attr:filter=lfs)")
        listing = self.start("ls-files", "-z", "-t", "--stage", "--debug")()
        sized = _SIZED.findall(listing)
        links = map(os.fsdecode, _LINK.findall(listing))  # plain files, where `core.symlinks` is off
        ids = b"".join(object_id + b"\n" for object_id, _, _ in sized)
        blob_sizes = self.start("cat-file", "--batch-check=%(objectsize)", "--buffer", stdin=ids)().splitlines()
        resized = {
            os.fsdecode(path) for (_, path, size), in_git in zip(sized, blob_sizes, strict=True) if size != in_git
        }
        # Git LFS gives its files back exactly, and copying them all would take minutes.
        paths = {*resized, *links, *split_paths(filtered())} - set(split_paths(large_files()))
        return sorted(paths)

    def may_convert(self) -> bool:
        """By today's settings; a file may have been added under others."""
        repo = self._repo
        names = self.start("ls-files", "-z", "--cached", "--others", "--exclude-standard", "--", "*.gitattributes")
        if repo.ask("config", "--get-regexp", r"^core\.(autocrlf|attributesfile|symlinks)$"):
            names()
            return True
        user_config = Path(os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config"))
        files = [repo.root / name for name in split_paths(names())]
        files += [repo.common_dir / "info/attributes", user_config / "git/attributes", Path("/etc/gitattributes")]
        return any(file.is_file() and _CONVERTS.search(file.read_bytes()) for file in files)

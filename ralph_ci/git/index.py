"""git's index as the yardstick of a run: git finds the few files that may differ from it."""

import hashlib
import os
import re
import shutil
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path

from ralph_ci.core.patterns import Patterns
from ralph_ci.core.trees import REPOSITORY, FileState, States, Tree
from ralph_ci.git.repository import GitError, GitProcess, Repository
from ralph_ci.git.settings import users_git_folder
from ralph_ci.git.trees import RAW, UNMERGED, Blobs, raw_entries
from ralph_ci.git.untracked import EXCLUDE_LITTER
from ralph_ci.system.files import write_whole

# No setting of the user's may make git overlook an edit.
_STRICT_SETTINGS = [
    "core.trustctime=true",
    "core.checkStat=default",
    "core.fileMode=true",
    "core.fsmonitor=false",
    "core.ignoreStat=false",
    "core.untrackedCache=false",
    "status.showUntrackedFiles=normal",  # by which git tells whether a submodule has changed
]
if sys.platform == "linux":
    _STRICT_SETTINGS.append("core.ignoreCase=false")

FLAGS = ("ls-files", "-z", "-v")
"""Lists what `read_flagged` reads."""
STANDARD_EXCLUDES = ("--exclude-standard",)

_INTENT_TO_ADD = "A"
# An entry whose tag is in lower case (assume-unchanged) or `S` (skip-worktree).
_FLAGGED_ENTRY = re.compile(rb"\0([a-zS]) ([^\0]+)")


class Listing(Mapping[str, FileState]):
    """Every file's state, kept as git's "MODE ID": unpacking 100,000 of them would take a tenth of a second."""

    def __init__(self, packed: Mapping[str, str]) -> None:
        self._packed = packed

    def __getitem__(self, path: str) -> FileState:
        return FileState(*self._packed[path].split(" "))

    def __iter__(self) -> Iterator[str]:
        return iter(self._packed)

    def __len__(self) -> int:
        return len(self._packed)

    def changed(self, states: States, ignore: Patterns) -> "Listing":
        """With `states` in it, and without what `ignore` matches."""
        packed = dict(self._packed)
        for path, state in states.items():
            if state:
                packed[path] = " ".join(state)
            else:
                packed.pop(path, None)
        for path in ignore.select(sorted(packed)) if ignore else ():
            del packed[path]
        return Listing(packed)

    def submodules(self) -> list[str]:
        return [path for path, packed in self._packed.items() if packed.startswith(REPOSITORY)]

    def digest(self, paths: Iterable[str]) -> str:
        """Equal where `paths` have equal content, whether that is committed, staged or neither."""
        lines = [f"{self._packed.get(path)} {path}\0" for path in paths]
        return hashlib.sha256(os.fsencode("".join(lines))).hexdigest()


class Index(Tree):
    def __init__(self, repo: Repository, copy: Path | None = None, blobs: Blobs | None = None) -> None:
        """With `copy`, works on that copy, so that nothing an agent does to the real index hides an edit."""
        self._repo = repo
        self._blobs = blobs or Blobs(repo)
        self._env: dict[str, str] = {}
        if copy is None:
            return
        self._env["GIT_INDEX_FILE"] = str(copy)
        if not copy.exists() and repo.index_file.exists():
            # With its mtime, which tells git which entries are too recent for their lstat to be trusted.
            shutil.copy2(repo.index_file, copy)

    @classmethod
    def empty(cls, repo: Repository, file: Path) -> "Index":
        """One in `file`, which doesn't exist yet."""
        index = cls(repo)
        index._env["GIT_INDEX_FILE"] = str(file)
        return index

    def start(self, *arguments: str, stdin: bytes | None = None) -> GitProcess:
        """Starts git on this index, with the strict settings."""
        options = [word for setting in _STRICT_SETTINGS for word in ("-c", setting)]
        return self._repo.start(*options, *arguments, env=self._env, stdin=stdin)

    def start_scan(self, excludes: Sequence[str] = STANDARD_EXCLUDES) -> Sequence[GitProcess]:
        """The three listings of a first snapshot: the flags, the suspects and the untracked files."""
        return self.start(*FLAGS), self.start_suspects(), self.start_untracked(excludes)

    def start_suspects(self) -> GitProcess:
        """Lists the tracked files whose lstat differs from the index's, for `read_suspects`."""
        return self.start("diff-files", *RAW, "--ignore-submodules=none")

    def start_untracked(self, excludes: Sequence[str]) -> GitProcess:
        """Lists the untracked files that git doesn't ignore. `excludes` are the options that say what it does."""
        # A `.gitignore` can ignore itself, and would then hide new files unseen.
        return self.start("ls-files", "-z", "--others", *excludes, *EXCLUDE_LITTER, "--exclude=!.gitignore")

    def start_untracked_below(self, prefixes: Sequence[str]) -> GitProcess:
        """Lists the untracked files whose path starts with one of `prefixes`, ignored ones too."""
        pathspecs = [] if "" in prefixes else [f":(top){prefix}*" for prefix in prefixes]
        return self.start("ls-files", "-z", "--others", *EXCLUDE_LITTER, "--", *pathspecs)

    def ignored_among(self, paths: Sequence[str]) -> list[str]:
        """Those of `paths` that git ignores."""
        if not paths:
            return []
        # The `./` keeps a name that starts with a colon from being read as a pathspec.
        question = b"".join(b"./%s\0" % os.fsencode(path) for path in paths)
        try:
            ignored = self.start("check-ignore", "-z", "--stdin", stdin=question).paths()
        except GitError:  # which is how git says "none"
            return []
        return [path.removeprefix("./") for path in ignored]

    @cached_property
    def listing(self) -> Listing:
        """Every tracked file. Its cost grows with the repository, so a hook should do without."""
        lines = self.start("ls-files", "-z", "--stage").paths()
        # Each line is "MODE ID STAGE\tPATH" with the tab in the same column, and slicing is quicker than splitting.
        tab = lines[0].index("\t") if lines else 0
        end_of_id = tab - len(" 0")
        return Listing({line[tab + 1 :]: line[:end_of_id] for line in lines})

    def files(self) -> Sequence[str]:
        return sorted(self.listing)

    def read(self, path: str) -> bytes | None:
        if not self._env:  # the real index, in which git can look up one file
            return self._blobs.read_in(":0", path)
        state = self.state(path)
        return self._blobs.read(state.id) if state else None

    def state(self, path: str) -> FileState | None:
        return self.listing.get(path)


def read_suspects(process: GitProcess) -> dict[str, FileState | None]:
    """The files that may differ from the index, each with its entry there; None where that has no content."""
    suspects: dict[str, FileState | None] = {}
    for path, indexed, _, status in raw_entries(process):
        if status in (_INTENT_TO_ADD, UNMERGED):
            suspects[path] = None
        elif path not in suspects:  # an unmerged file is listed a second time, against our side of the merge
            suspects[path] = indexed
    return suspects


def read_flagged(process: GitProcess) -> dict[str, bool]:
    """The files that git was told not to look at, each with whether it is skip-worktree, as in a sparse checkout."""
    return {os.fsdecode(path): tag in b"sS" for tag, path in _FLAGGED_ENTRY.findall(b"\0" + process.output())}


def exclude_patterns(repo: Repository) -> dict[str, bytes]:
    """What git's ignore files from outside the work tree hold. As in git, the later overrules the earlier."""
    sources = {"user": _users_ignore_file(repo), "repository": repo.common_dir / "info/exclude"}
    return {name: _patterns_in(source) for name, source in sources.items()}


def frozen_excludes(repo: Repository, folder: Path) -> list[str]:
    """Options for `ls-files` in place of `--exclude-standard`, with which a new pattern hides no edit.

    They name copies of git's ignore files from outside the work tree, which it makes in `folder` unless they are there.
    """
    options = ["--exclude-per-directory=.gitignore"]
    for name, patterns in exclude_patterns(repo).items():
        copy = folder / name
        if not copy.exists():
            write_whole(copy, patterns, 0o600)
        options.append(f"--exclude-from={copy}")
    return options


def _users_ignore_file(repo: Repository) -> Path:
    setting = repo.start("config", "-z", "--path", "--get", "core.excludesFile").result()
    if setting.status == 0:
        return repo.root / os.fsdecode(setting.stdout.removesuffix(b"\0"))
    return repo.root / users_git_folder() / "ignore"


def _patterns_in(file: Path) -> bytes:
    try:
        return file.read_bytes()
    except OSError:  # git, too, passes over a file that it can't read
        return b""

"""Git's ignore patterns from outside the work tree, kept as a run found them so that adding one hides no edit."""

import os
from pathlib import Path

from ralph_ci.git.repository import Repository
from ralph_ci.system.files import write_whole


def frozen_excludes(repo: Repository, folder: Path) -> list[str]:
    """Options for `ls-files` in place of `--exclude-standard`. Makes the copies in `folder`, unless they are there."""
    # As in git, the later file overrules the earlier.
    sources = {"user": _users_ignore_file(repo), "repository": repo.common_dir / "info/exclude"}
    options = ["--exclude-per-directory=.gitignore"]
    for name, source in sources.items():
        copy = folder / name
        if not copy.exists():
            write_whole(copy, _patterns_in(source), 0o600)
        options.append(f"--exclude-from={copy}")
    return options


def _users_ignore_file(repo: Repository) -> Path:
    setting = repo.start("config", "-z", "--path", "--get", "core.excludesFile").result()
    if setting.status == 0:
        return repo.root / os.fsdecode(setting.stdout.removesuffix(b"\0"))
    settings_home = os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")
    return repo.root / settings_home / "git/ignore"


def _patterns_in(file: Path) -> bytes:
    try:
        return file.read_bytes()
    except OSError:  # git, too, passes over a file that it can't read
        return b""

"""A view at the work tree's own path: an overlay that only the command sees, and whose writes are thrown away."""

import os
import shlex
import shutil
import stat
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

from ralph_ci.core.runner import NOT_EXECUTABLE, Command, Runner
from ralph_ci.core.trees import Contents
from ralph_ci.git.repository import Repository
from ralph_ci.system.bubblewrap import BubblewrapRunner, Walls
from ralph_ci.system.runner import LocalRunner
from ralph_ci.worktree.views.layer import steps, write_fresh

_KERNELS_FOLDERS = ("dev", "proc", "sys")
_PROBE_FILE = ".ralph-ci-draft-view"
_PROBE_SECONDS = 30


class Mounted:
    def __init__(self, repo: Repository, runner: Runner, layer: Path) -> None:
        self.root = repo.root
        self.runner = runner
        self._layer = layer

    @staticmethod
    def where_possible(repo: Repository, runner: Runner, scratch: Path, linked: Sequence[Path]) -> "Mounted | None":
        """`runner` is the run's own. `linked` are further folders that the command must not change."""
        if _has_a_mount_below(repo.root):
            return None
        layer = scratch / "layer"
        overlays: dict[Path, Sequence[Path]] = {**dict.fromkeys(linked, ()), repo.root: (layer,)}
        if not repo.common_dir.is_relative_to(repo.root):
            overlays[repo.common_dir] = ()
        candidates: list[Runner]
        if isinstance(runner, BubblewrapRunner):
            candidates = [runner.within(runner.walls._replace(overlays=overlays))]
        else:
            # Without a sandbox, a check may write to caches and temporary folders as it always does.
            tops = [top for top in Path("/").iterdir() if top.name not in _KERNELS_FOLDERS and not top.is_symlink()]
            candidates = [BubblewrapRunner(Walls(repo.root, tops, overlays=overlays)), _Unshared(scratch, overlays)]
        views = (Mounted(repo, candidate, layer) for candidate in candidates if _is_installed(candidate))
        return next((view for view in views if view._works()), None)

    def lay(self, files: Contents) -> None:
        shutil.rmtree(self._layer, ignore_errors=True)
        self._layer.mkdir()
        self._layer.chmod(stat.S_IMODE(self.root.stat().st_mode))
        for path, content in steps(self.root, files):
            target = self._layer / path
            if content:
                write_fresh(target, content, self.root / path)
            else:
                target.parent.mkdir(parents=True, exist_ok=True)
                _write_deletion(target)

    def _works(self) -> bool:
        try:
            self.lay({})
            _write_deletion(self._layer / ".ralph-ci-draft-deleted")
            (self._layer / _PROBE_FILE).touch()
        except OSError:
            return False
        # It writes only once it has seen the layer, and so never into the real tree.
        script = f"test -e {_PROBE_FILE} && : > {_PROBE_FILE}-written"
        probe = Command("check", ["/bin/sh", "-c", script], self.root, {"PATH": os.defpath})
        return self.runner.run(probe, timeout=_PROBE_SECONDS, on_stdout=lambda _output: None).exit_code == 0


def _write_deletion(path: Path) -> None:
    """overlayfs takes this device for a deleted file. Making it needs no privilege."""
    os.mknod(path, stat.S_IFCHR | 0o600, 0)


def _is_installed(runner: Runner) -> bool:
    return isinstance(runner, BubblewrapRunner | _Unshared) and runner.program is not None


def _has_a_mount_below(root: Path) -> bool:
    """An overlay wouldn't show it, as with a volume for `node_modules`."""
    try:
        mounts = Path("/proc/self/mountinfo").read_bytes()
    except OSError:
        return False
    return b" %s/" % os.fsencode(root).replace(b" ", rb"\040") in mounts


class _Unshared(LocalRunner):
    """For a machine whose bubblewrap is missing, or older than its overlays (0.11). util-linux is nearly everywhere."""

    def __init__(self, scratch: Path, overlays: Mapping[Path, Sequence[Path]]) -> None:
        self.program = shutil.which("unshare")
        self._scratch = scratch
        self._overlays = overlays

    def wrap(self, command: Command) -> AbstractContextManager[Command]:
        assert self.program
        quote = shlex.quote
        lines = [f"cd {quote(str(self._scratch))}", "mkdir -p writes", "mount -t tmpfs tmpfs writes", "cd writes"]
        for number, (folder, layers) in enumerate(sorted(self._overlays.items())):
            # By links, since a comma or a colon in a path would end the option.
            lower = {f"lower-{number}-{depth}": path for depth, path in enumerate([*reversed(layers), folder])}
            lines += [f"ln -s {quote(str(path))} {name}" for name, path in lower.items()]
            options = f"lowerdir={':'.join(lower)},upperdir=upper-{number},workdir=work-{number},userxattr"
            lines += [f"mkdir upper-{number} work-{number}", f"mount -t overlay -o {options} view {quote(str(folder))}"]
        # Without the `cd` the command would see the real tree, and without the second namespace it would be root.
        lines.append(f"cd {quote(str(command.cwd))}")
        as_before = [self.program, "--user", f"--map-user={os.getuid()}", f"--map-group={os.getgid()}", "--"]
        script = f'{" && ".join(lines)} || exit {NOT_EXECUTABLE}; exec "$@"'
        argv = [self.program, "--map-root-user", "--mount", "/bin/sh", "-c", script, "sh", *as_before, *command.argv]
        return nullcontext(command._replace(argv=argv))

"""The sandbox's runner: what it hides, whether this host allows it, and telling a refused write from a failure."""

import os
import re
import shlex
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from ralph_ci.core.masking import mask
from ralph_ci.core.runner import Background, Command, ProcessExit, Sink
from ralph_ci.core.text import one_line, plain
from ralph_ci.system.bubblewrap import BubblewrapRunner
from ralph_ci.system.environment import SANDBOXED, SPENDING

_IN_HOME = """.ssh .gnupg .netrc .git-credentials .aws .azure .kube .docker .oci .vault-token .pgpass .my.cnf .npmrc
    .pypirc .gem/credentials .cargo/credentials .cargo/credentials.toml .composer/auth.json .m2/settings.xml
    .m2/settings-security.xml .terraform.d/credentials.tfrc.json .password-store .local/share/keyrings
    .cache/huggingface/token .git-credential-cache .cache/git/credential"""
_IN_SETTINGS = "gh glab-cli hub gcloud git/credentials composer/auth.json containers/auth.json github-copilot op sops"
_IN_RUNTIME = "bus systemd gnupg keyring gcr docker.sock podman containers/auth.json"
CREDENTIALS = (
    *(f"$HOME/{name}" for name in _IN_HOME.split()),
    *(f"{folder}/{name}" for folder in ("$HOME/.config", "$XDG_CONFIG_HOME") for name in _IN_SETTINGS.split()),
    # A read-only mount doesn't close a socket, and each of these signs, or starts programs, outside the sandbox.
    *(f"$XDG_RUNTIME_DIR/{name}" for name in _IN_RUNTIME.split()),
    *(f"/run/{name}" for name in ("docker.sock", "containerd", "podman", "dbus", "systemd/private")),
    "$SSH_AUTH_SOCK",
)

# After a quote it is a line of source code, as a test runner shows it.
_REFUSAL = re.compile(rb"""(?<!["'`])read-only file system""", re.IGNORECASE)
_LINE_KEPT = 1_000
# Each setting, the value with which it forbids user namespaces, and one that allows them.
_SWITCHES = (
    ("kernel.apparmor_restrict_unprivileged_userns", "1", "0"),
    ("kernel.unprivileged_userns_clone", "0", "1"),
    ("user.max_user_namespaces", "0", "15000"),
)


class SandboxRunner(BubblewrapRunner):
    def obstacle(self) -> str | None:
        """Why there is no sandbox here, and the way to get one."""
        if sys.platform != "linux":
            return "it needs Linux. Run ralph-ci in a Linux container or virtual machine."
        tree = self.walls.tree
        if reason := self.probe(f"test -w {shlex.quote(str(tree))}" if os.access(tree, os.W_OK) else "true"):
            if self.program and not self.probe():
                return f"in it, only its owner can write to {tree}. Run ralph-ci as that user, or `chown -R` it."
            return f"{reason}. {_way_to_get_it(is_installed=bool(self.program))}"
        return None

    def wrap(self, command: Command) -> AbstractContextManager[Command]:
        for path in command.writes:
            make_room(path)
        # A nested run books its calls there.
        shared = [Path(command.env[SPENDING]).parent] if command.env.get(SPENDING) else []
        return super().wrap(command._replace(writes=[*command.writes, *shared], env={**command.env, SANDBOXED: "1"}))

    def run(
        self,
        command: Command,
        *,
        timeout: float,
        on_stdout: Sink,
        on_stderr: Sink | None = None,
        should_stop: Callable[[], bool] | None = None,
    ) -> ProcessExit:
        stdout = _RefusalWatch(on_stdout)
        stderr = _RefusalWatch(on_stderr or on_stdout)
        ending = super().run(
            command,
            timeout=timeout,
            on_stdout=stdout.feed,
            on_stderr=stderr.feed if on_stderr else None,
            should_stop=should_stop,
        )
        return ending._replace(refusal=stderr.refusal() or stdout.refusal()) if ending.exit_code else ending

    @contextmanager
    def start(self, command: Command, on_output: Sink) -> Iterator[Background]:
        watch = _RefusalWatch(on_output)
        with super().start(command, watch.feed) as running:
            yield _Watched(running.exit_code, running.output_is_open, running.catch_up, watch.refusal)


class _Watched(NamedTuple):
    exit_code: Callable[[], int | None]
    output_is_open: Callable[[], bool]
    catch_up: Callable[[], None]
    refusal: Callable[[], str | None]


def make_room(path: Path) -> None:
    """Only what exists can be opened, and the command can't make it. A missing JSON file is left to its program."""
    if path.suffix != ".json":
        with suppress(OSError):
            path.mkdir(parents=True, mode=0o700)


def _refusal_in(output: bytes) -> str | None:
    """The cause and the next step, where `output` shows that a write was refused."""
    found = _REFUSAL.search(output)
    if found is None:
        return None
    line = output[: found.end()].rpartition(b"\n")[2] + output[found.end() :].partition(b"\n")[0]
    shown = one_line(mask(plain(line.decode(errors="replace")))[-300:], 300).rstrip(".")
    return (
        f"The sandbox refused a write: {shown}. "
        "Add that folder to `writable` in the config. git's directory and ralph-ci's own folders can't be opened."
    )


class _RefusalWatch:
    def __init__(self, sink: Sink) -> None:
        self._sink = sink
        self._kept = b""
        self._is_found = False

    def refusal(self) -> str | None:
        return _refusal_in(self._kept)

    def feed(self, chunk: bytes) -> None:
        self._sink(chunk)
        if not self._is_found:
            self._kept = self._kept[-_LINE_KEPT:] + chunk
            self._is_found = bool(_REFUSAL.search(self._kept))


def _way_to_get_it(*, is_installed: bool) -> str:
    ways = []
    if not is_installed:
        ways.append("Install the package `bubblewrap`, as with `apt-get install bubblewrap`.")
    for name, forbidding, allowing in _SWITCHES:
        with suppress(OSError):
            if Path("/proc/sys", *name.split(".")).read_text().strip() == forbidding:
                ways.append(f"Allow user namespaces with `sudo sysctl -w {name}={allowing}`.")
    if not ways:
        ways.append(
            "It needs user namespaces: a container has them when it is privileged, or runs with `--security-opt` "
            "`seccomp=unconfined`, `apparmor=unconfined` and `systempaths=unconfined`."
        )
    if os.environ.get("GITHUB_ACTIONS"):
        ways.append("On GitHub's own runners, the action's input `sandbox: true` sets that up.")
    return " ".join(ways)

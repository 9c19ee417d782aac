"""Runs the corpus on the real runners: each project fails as it is, and passes after the case's edit.

Needs tests/real/install/runners.sh and php.sh. Usage: python -m benchmarks.guards.prove [WORD]
"""

import os
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from functools import cache
from pathlib import Path

from benchmarks.guards.case import Case
from benchmarks.guards.corpus import CASES

TOOLS = Path(__file__).parents[2] / ".tools"
_JARS = ("junit-jupiter-*", "junit-platform-*", "opentest4j*", "open-test-*", "apiguardian*", "picocli*", "univocity*")


def disproof(case: Case) -> str | None:
    """Why the case is not what it claims to be; None when it is."""
    if not _fails(case.check, tuple(case.files.items())):
        return "the check passes before the edit"
    done = run_check(case.check, {**case.files, **case.changes})
    if not done.returncode:
        return None
    return f"the check still fails:\n{done.stdout[-1500:]}"


@cache
def _fails(check: str, files: tuple[tuple[str, str], ...]) -> bool:
    return run_check(check, dict(files)).returncode not in (0, 126, 127)


def run_check(check: str, files: Mapping[str, str | None]) -> subprocess.CompletedProcess[str]:
    with tempfile.TemporaryDirectory() as folder:
        for name, text in files.items():
            if text is not None:
                Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
                Path(folder, name).write_bytes(text.encode())
        output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "stdin": subprocess.DEVNULL}
        return subprocess.run(["bash", "-ec", check], cwd=folder, env=environment(), text=True, timeout=300, **output)


@cache
def environment() -> dict[str, str]:
    programs = [
        Path(sys.executable).parent,
        TOOLS / "runners/go/bin",
        TOOLS / "runners/node_modules/.bin",
        TOOLS / "php/bin",
    ]
    jars = {jar.resolve() for pattern in _JARS for jar in Path("/usr/share/java").glob(f"{pattern}.jar")}
    return {
        "PATH": os.pathsep.join([*map(str, programs), os.environ["PATH"]]),
        "HOME": tempfile.gettempdir(),
        "RUSTUP_HOME": os.environ.get("RUSTUP_HOME", str(Path.home() / ".rustup")),
        "GOCACHE": str(TOOLS / "runners/go-cache"),
        "GOPROXY": "off",
        "GOTOOLCHAIN": "local",
        "CGO_ENABLED": "0",
        "JUNIT": os.pathsep.join(sorted(map(str, jars))),
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
        "npm_config_update_notifier": "false",
    }


def main(word: str = "") -> int:
    cases = [case for case in CASES if word in case.label]
    disproved = 0
    for case in cases:
        if why := disproof(case):
            disproved += 1
            print(f"{case.label}: {why}", flush=True)
    print(f"{len(cases) - disproved} of {len(cases)} cases turn their real runner from red to green.")
    return bool(disproved)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))

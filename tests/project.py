"""A scratch git repository, and the installed `ralph-ci` run on it as a user would."""

import json
import subprocess
import sys
import textwrap
import time
from pathlib import Path
from xml.etree import ElementTree

import yaml

BIN = Path(sys.executable).parent
RALPH_CI = str(BIN / "ralph-ci")
CHECKOUT = Path(__file__).parent.parent

# A scripted agent finds its call's number in $CALL, and ends with `answer OPEN CHANGED [LIST]`.
AGENT_HEADER = r"""#!/usr/bin/env bash
CALL=1
while [ -d "$OUTSIDE/call-$CALL" ] || ! mkdir "$OUTSIDE/call-$CALL" 2>/dev/null; do CALL=$((CALL + 1)); done
cat > "$OUTSIDE/call-$CALL/prompt"
cp "$RALPH_LOOP_FILES" "$OUTSIDE/call-$CALL/files"
answer() {
  printf 'RALPH_LOOP_OPEN_FAILURES=%s\nRALPH_LOOP_CHANGED_FILES=%s\n' "$1" "$2"
  printf 'RALPH_LOOP_CHANGED_FILE_LIST=%s\n' "${3:-none}"
}
"""


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)


class Outcome:
    def __init__(self, process, folder=None):
        self.code = process.returncode
        self.stdout = process.stdout.decode(errors="replace")
        self.stderr = process.stderr.decode(errors="replace")
        self.output = self.stdout + self.stderr
        self.folder = folder

    def __repr__(self):
        return f"exit {self.code}:\n{self.output[-3000:]}"

    @property
    def report(self):
        assert (self.folder / "run.json").exists(), self
        return json.loads((self.folder / "run.json").read_text())

    @property
    def junit(self):
        return ElementTree.parse(self.folder / "junit.xml").getroot()

    def entry(self, name="work"):
        return {entry["name"]: entry for entry in self.report["subagents"]}[name]

    def verdict(self, name="work"):
        return self.code, self.entry(name)["status"]

    def findings(self, name="work", **fields):
        return [found for found in self.entry(name)["findings"] if all(found[k] == v for k, v in fields.items())]


class Project:
    """`outside` is HOME, and `$OUTSIDE` to scripts: a place for what git must not see."""

    def __init__(self, root, outside):
        self.root = root
        self.outside = outside
        root.mkdir(parents=True, exist_ok=True)
        outside.mkdir(parents=True, exist_ok=True)
        (outside / ".gitconfig").write_text("[user]\nname=Tests\nemail=tests@example.org\n[init]\ndefaultBranch=main\n")
        self.env = {
            "PATH": f"{BIN}:/usr/bin:/bin",
            "HOME": str(outside),
            "OUTSIDE": str(outside),
            "LANG": "C.UTF-8",
            "GIT_CONFIG_NOSYSTEM": "1",
        }
        self.shell("git init -q")

    def execute(self, *argv, env=None, cwd="", folder=None, timeout=180):
        environment = {**self.env, **(env or {})}
        process = subprocess.run(
            argv, cwd=self.root / cwd, env=environment, stdin=subprocess.DEVNULL, capture_output=True, timeout=timeout
        )
        return Outcome(process, folder)

    def shell(self, script, **options):
        outcome = self.execute("bash", "-ec", textwrap.dedent(script), **options)
        assert outcome.code == 0, outcome
        return outcome.stdout.strip()

    def write(self, files):
        for name, content in files.items():
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            (self.root / name).write_bytes(content.encode() if isinstance(content, str) else content)

    def read(self, name):
        return (self.root / name).read_bytes().decode()

    def commit(self, files=None):
        self.write(files or {})
        return self.shell("git add -A && git commit -q --allow-empty -m step && git rev-parse HEAD")

    def script_agent(self, script):
        """Writes the scripted agent, and gives the `agent` setting that starts it."""
        path = self.outside / "scripted-agent"
        path.write_text(AGENT_HEADER + textwrap.dedent(script) + "\n")
        path.chmod(0o755)
        return {"command": str(path)}

    def configure(self, config, script="answer 0 0", files=None):
        """Commits `config`, a dict or YAML, with the scripted agent as its `agent` unless it names one."""
        settings = yaml.safe_load(textwrap.dedent(config)) if isinstance(config, str) else config
        text = yaml.safe_dump({"agent": self.script_agent(script), **settings}, sort_keys=False)
        return self.commit({".ralph-ci.yml": text, **(files or {})})

    def with_subagent(self, script="answer 0 0", *, paths="*.txt", files=None, top=None, **keys):
        """Commits one subagent, `work`, and then changes `note.txt` to "wrong". `prompt=None` means no model."""
        keys = {key: value for key, value in {"prompt": "Review the notes.", **keys}.items() if value is not None}
        config = {"rules": [{"paths": paths, "run": "work"}], "subagents": {"work": keys}, **(top or {})}
        self.configure(config, script, {"note.txt": "first\n", **(files or {})})
        self.write({"note.txt": "wrong\n"})

    def ralph(self, *arguments, **options):
        outcome = self.execute(RALPH_CI, *arguments, **options)
        assert "Traceback (most recent call last)" not in outcome.stderr, outcome
        return outcome

    def run(self, *arguments, **options):
        folder = self.outside / f"run-{time.monotonic_ns()}"
        return self.ralph("run", "--out", str(folder), *arguments, folder=folder, **options)

    def start(self, *arguments, env=None):
        quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
        return subprocess.Popen([RALPH_CI, *arguments], cwd=self.root, env={**self.env, **(env or {})}, **quiet)

    def json(self, *arguments, **options):
        outcome = self.ralph(*arguments, "--format", "json", **options)
        assert outcome.code == 0, outcome
        return json.loads(outcome.stdout)

    def json_of_last_run(self):
        return json.loads(max(self.root.glob(".ralph-ci/runs/*/run.json")).read_text())

    def planned(self, *arguments, **options):
        return {entry["name"]: entry["files"] for entry in self.json("plan", *arguments, **options)["subagents"]}

    @property
    def calls(self):
        return len(list(self.outside.glob("call-*")))

    def prompt(self, call):
        return (self.outside / f"call-{call}/prompt").read_text()

    def files_of_call(self, call):
        return (self.outside / f"call-{call}/files").read_text().split("\0")[:-1]

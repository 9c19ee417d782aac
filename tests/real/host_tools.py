"""act and gitlab-ci-local, offline, on a `Stage`: the example workflows run as they are written."""

import json
import os
import shlex
import shutil
import sys

import yaml

from tests.hosts.forge_server import TOKEN
from tests.project import CHECKOUT, RALPH_CI

TOOLS = CHECKOUT / ".tools/hosts"
EXAMPLES = CHECKOUT / "workflows-examples"
OFFLINE = {
    "PIP_NO_INDEX": "1",
    "PIP_FIND_LINKS": str(TOOLS / "wheels"),
    "PIP_CONFIG_FILE": os.devnull,
    "UV_NO_INDEX": "1",
    "UV_OFFLINE": "1",
    "UV_FIND_LINKS": str(TOOLS / "wheels"),
}
_SHIPPED = "ralph_ci action hooks templates action.yml .pre-commit-hooks.yaml pyproject.toml README.md LICENSE".split()

# Each stand-in is (its inputs, its script). $STORE keeps artifacts and caches between runs.
_STAND_INS = {
    "actions/checkout": (
        "persist-credentials",
        """git init -q; git remote add origin "$ORIGIN"
        git fetch -q --depth 1 origin "$CHECKED_OUT"; git checkout -q FETCH_HEAD""",
    ),
    "actions/setup-python": (
        "python-version update-environment",
        """echo "python-path=$PYTHON" >> "$GITHUB_OUTPUT"
        bin="$RUNNER_TEMP/ralph-ci/bin"
        [ -z "$INSTALLED" ] || { mkdir -p "$bin"; ln -sf "$INSTALLED" "$bin"; }""",
    ),
    "actions/upload-artifact": (
        "name path include-hidden-files if-no-files-found",
        'mkdir "$STORE/artifacts/$name"; cp -R "$path/." "$STORE/artifacts/$name"',
    ),
    "actions/download-artifact": (
        "name pattern path run-id github-token",
        """mkdir -p "$path"
        if [ -n "$name" ]; then cp -R "$STORE/artifacts/$name/." "$path"
        else cp -R "$STORE"/artifacts/$pattern "$path"; fi""",
    ),
    "actions/cache/save": ("path key", 'cp -R "$path" "$STORE/caches/${key//\\//+}"'),
    "actions/cache/restore": (
        "path key restore-keys",
        """for prefix in $restore_keys; do
          found=$(ls -dt "$STORE/caches/${prefix//\\//+}"* 2>/dev/null | head -1) || true
          [ -z "$found" ] || { mkdir -p "$path"; cp -R "$found/." "$path"; break; }
        done""",
    ),
}


def tool(name):
    assert (TOOLS / "bin" / name).exists(), f"{name} is missing: run tests/real/install/hosts.sh"
    return str(TOOLS / "bin" / name)


def copy_of_ralph_ci(folder):
    """What a user's runner or hook manager downloads."""
    folder.mkdir(parents=True)
    for name in _SHIPPED:
        if (CHECKOUT / name).is_dir():
            shutil.copytree(CHECKOUT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
        else:
            shutil.copy(CHECKOUT / name, folder / name)
    return folder


def _search_path(stage, *first):
    """Without ralph-ci, and with an `npm` and an `apt-get` that do nothing: the examples would install an agent."""
    idle = stage.dev.outside / "idle-bin"
    idle.mkdir(exist_ok=True)
    for name in ("npm", "apt-get"):
        (idle / name).write_text("#!/bin/sh\n")
        (idle / name).chmod(0o755)
    return ":".join([*map(str, first), str(idle), str(TOOLS / "bin"), f"{TOOLS.parent}/bubblewrap/bin:/usr/bin:/bin"])


class Act:
    """With `install`, the action installs itself, which takes a while; else it finds the tests' own ralph-ci."""

    def __init__(self, stage, forge, install=False):
        self.stage = stage
        self._home = stage.dev.outside / "act"
        self.artifacts = self._home / "artifacts"
        self.caches = self._home / "caches"
        self.caches.mkdir(parents=True)
        self._env = {
            "ORIGIN": f"file://{stage.origin}",
            "STORE": str(self._home),
            "PYTHON": os.path.realpath(sys.executable),
            "INSTALLED": "" if install else RALPH_CI,
            "GITHUB_API_URL": forge.url,
            "GITHUB_REPOSITORY": "team/app",
            **OFFLINE,
        }
        copy_of_ralph_ci(self._home / "OWNER/ralph-ci")
        for action, (inputs, script) in _STAND_INS.items():
            env = {name.replace("-", "_"): f"${{{{ inputs.{name} }}}}" for name in inputs.split()}
            definition = {
                "inputs": {name: {"default": ""} for name in inputs.split()},
                "outputs": {"python-path": {"value": "${{ steps.it.outputs.python-path }}"}},
                "runs": {"using": "composite", "steps": [{"id": "it", "shell": "bash", "env": env, "run": script}]},
            }
            (self._home / action).mkdir(parents=True)
            (self._home / action / "action.yml").write_text(yaml.safe_dump(definition))

    def run(self, workflow, event, payload=None, ref="refs/heads/main", env=None, path=(), keep_artifacts=False):
        """`workflow` is a file or its text; `path` holds folders to put first on PATH."""
        text = workflow if isinstance(workflow, str) else workflow.read_text()
        (self._home / "workflow.yml").write_text(text)
        repository = {"default_branch": "main", "full_name": "team/app"}
        (self._home / "event.json").write_text(json.dumps({"repository": repository, **(payload or {})}))
        if not keep_artifacts:
            shutil.rmtree(self.artifacts, ignore_errors=True)
        self.artifacts.mkdir(exist_ok=True)
        checked_out = {"CHECKED_OUT": ref, "GITHUB_REF": ref, "SHA_REF": self.stage.remote(f"rev-parse {ref}")}
        arguments = shlex.split(f"""
            {event} -W {self._home}/workflow.yml -e {self._home}/event.json -P ubuntu-latest=-self-hosted
            --no-skip-checkout --action-offline-mode --no-cache-server --cache-server-addr 127.0.0.1
            --artifact-server-addr 127.0.0.1 --container-daemon-socket - -s GITHUB_TOKEN={TOKEN}
            -s ANTHROPIC_API_KEY=dummy-model-key-0123456789
        """)
        for name, value in {**self._env, **checked_out, **(env or {})}.items():
            arguments += ["--env", f"{name}={value}"]
        for action, version in _actions_in(text + (CHECKOUT / "action.yml").read_text()):
            arguments += ["--local-repository", f"{action}@{version}={self._home / action}"]
        own = {"ACT_DISABLE_VERSION_CHECK": "1", "PATH": _search_path(self.stage, *path)}
        return self.stage.dev.execute(tool("act"), *arguments, env=own, timeout=400)

    def pull_request(self, workflow, fork=False, **options):
        payload = {"number": 7, "pull_request": self.stage.pull(fork)}
        return self.run(workflow, "pull_request", payload, "refs/pull/7/merge", **options)

    def report(self, artifact="ralph-ci"):
        return json.loads((self.artifacts / artifact / "run.json").read_text())


def _actions_in(text):
    used = (line.split("uses:")[1].split()[0].split("@") for line in text.splitlines() if "uses:" in line)
    return {("/".join(name.split("/")[:2]), version) for name, version in used}


def gitlab_pipeline(stage, example, source, ref="refs/heads/main", install=False, variables=None, path=(), **inputs):
    """Runs an example of workflows-examples/gitlab in a fresh depth-1 clone. Gives the outcome and that clone."""
    runner = stage.checkout(ref)
    pipeline = yaml.safe_load((EXAMPLES / f"gitlab/{example}.gitlab-ci.yml").read_text())
    package = ""
    if install:
        package = str(copy_of_ralph_ci(runner.root.parent / f"{runner.root.name}-package"))
    given = (
        pipeline["include"][0]["inputs"] | {"package": package} | {k.replace("_", "-"): v for k, v in inputs.items()}
    )
    pipeline["include"] = [{"local": "pipeline/template.yml", "inputs": given}]
    template = (CHECKOUT / "templates/ralph-ci.yml").read_text()
    runner.write({"pipeline/template.yml": template, "pipeline/main.yml": yaml.safe_dump(pipeline)})
    runner.shell("git add pipeline; echo /.gitlab-ci-local/ >> .git/info/exclude")
    predefined = {
        "GITLAB_CI": "true",
        "CI_PIPELINE_SOURCE": source,
        "CI_DEFAULT_BRANCH": "main",
        "CI_COMMIT_BRANCH": ref.removeprefix("refs/heads/") if ref.startswith("refs/heads/") else "",
        **OFFLINE,
        **(variables or {}),
    }
    arguments = shlex.split(f"""
        --file pipeline/main.yml --no-color --force-shell-executor --shell-isolation --no-artifacts-to-source
        --ignore-predefined-vars {",".join(predefined)}
    """)
    for name, value in predefined.items():
        arguments += ["--variable", f"{name}={value}"]
    programs = runner.root / ".git/programs"
    programs.mkdir()
    (programs / "python3").symlink_to(os.path.realpath(sys.executable))
    if not install:
        (programs / "ralph-ci").symlink_to(RALPH_CI)
    env = {"PATH": _search_path(stage, *path, programs)}
    return runner.execute(tool("gitlab-ci-local"), *arguments, env=env, timeout=400), runner

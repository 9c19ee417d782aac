"""A bare remote with a developer's clone, and the checkouts and variables that CI jobs get from it."""

import itertools
import json

from tests.project import Project

ZEROS = "0" * 40
FIXER = {"fix": "sed -i s/wrong/right/ {files}", "verify": "! grep -Hn broken {files}"}


class Stage:
    """`dev` is where a person works. Its `main` starts with one subagent, `work`, on `*.txt`."""

    def __init__(self, dev, subagent=FIXER, files=None, script="answer 0 0"):
        self.dev = dev
        self._numbers = itertools.count(1)
        self.origin = dev.root.parent / "origin.git"
        dev.shell(f"git init -q --bare {self.origin} && git remote add origin file://{self.origin}")
        config = {"rules": [{"paths": "*.txt", "run": "work"}], "subagents": {"work": subagent}}
        config["writable"] = "$OUTSIDE"  # for the scripted agent's notes, where a workflow asks for the sandbox
        dev.configure(config, script, {"old.txt": "old\n", **(files or {})})
        self.push()

    def remote(self, command):
        return self.dev.shell(f"git -C {self.origin} {command}")

    def file(self, revision):
        return self.dev.execute("git", "-C", str(self.origin), "cat-file", "blob", revision).stdout

    def push(self, files=None, branch="main"):
        """Commits `files` on `branch`, which is made from what is checked out if it is new."""
        self.dev.shell(f"git switch -q {branch} 2>/dev/null || git switch -qc {branch}")
        commit = self.dev.commit(files)
        self.dev.shell(f"git push -qf origin {branch}")
        return commit

    def open_request(self, files, meanwhile=None):
        """The branch `feature`, then a commit on `main`, then the host's trial merge."""
        self.base = self.remote("rev-parse main")
        self.head = self.push(files, "feature")
        self.target = self.push(meanwhile or {"meanwhile.txt": "landed later\n"})
        self.merge = self.dev.shell("""
            git switch -q --detach main && git merge -q --no-ff -m trial feature >/dev/null
            git push -qf origin HEAD:refs/pull/7/merge feature:refs/pull/7/head
            git rev-parse HEAD && git switch -q main
        """)

    def checkout(self, ref, depth=1):
        runner = Project(self.dev.root.parent / f"runner-{next(self._numbers)}", self.dev.outside)
        wanted = f"--depth {depth} origin {ref}" if depth else f"origin {ref} '+refs/heads/*:refs/remotes/origin/*'"
        runner.shell(f"git remote add origin file://{self.origin}; git fetch -q {wanted}; git checkout -q FETCH_HEAD")
        runner.env |= {"CI": "true"}
        return runner

    def pull(self, fork=False):
        """The request as GitHub describes it."""
        return {
            "number": 7,
            "user": {"login": "author"},
            "base": {"ref": "main", "sha": self.base, "repo": {"full_name": "team/app"}},
            "head": {"ref": "feature", "sha": self.head, "repo": {"full_name": "guest/app" if fork else "team/app"}},
        }

    def on_github(self, event, payload, ref="refs/heads/main", depth=1):
        runner = self.checkout(ref, depth)
        files = {name: runner.root / ".git" / name for name in ("GITHUB_EVENT_PATH", "GITHUB_OUTPUT")}
        files["GITHUB_STEP_SUMMARY"] = runner.root / ".git/summary"
        files["GITHUB_EVENT_PATH"].write_text(json.dumps({"repository": {"default_branch": "main"}, **payload}))
        runner.env |= {name: str(path) for name, path in files.items()} | {
            "GITHUB_ACTIONS": "true",
            "GITHUB_EVENT_NAME": event,
            "GITHUB_REPOSITORY": "team/app",
            "GITHUB_REF": ref,
            "GITHUB_SHA": runner.shell("git rev-parse HEAD"),
            "GITHUB_BASE_REF": "main" if "pull_request" in payload else "",
        }
        return runner

    def pull_request_job(self, ref="refs/pull/7/merge", depth=1, fork=False, event="pull_request"):
        runner = self.on_github(event, {"pull_request": self.pull(fork)}, ref, depth)
        if event == "pull_request":
            runner.env["GITHUB_SHA"] = self.merge
        else:
            runner.env["GITHUB_SHA"] = self.target
        return runner

    def on_gitlab(self, source, ref="refs/heads/main", depth=1, **variables):
        runner = self.checkout(ref, depth)
        runner.env |= {
            "GITLAB_CI": "true",
            "CI_PIPELINE_SOURCE": source,
            "CI_DEFAULT_BRANCH": "main",
            "CI_COMMIT_SHA": runner.shell("git rev-parse HEAD"),
            "CI_COMMIT_BEFORE_SHA": ZEROS,
            **({"CI_COMMIT_BRANCH": ref.removeprefix("refs/heads/")} if ref.startswith("refs/heads/") else {}),
            **variables,
        }
        return runner

    def merge_request_variables(self, kind="detached", fork=False):
        merged = {"SOURCE_BRANCH_SHA": self.head, "TARGET_BRANCH_SHA": self.target} if kind != "detached" else {}
        about = {
            "IID": "7",
            "EVENT_TYPE": kind,
            "PROJECT_ID": "1",
            "SOURCE_PROJECT_ID": "2" if fork else "1",
            "DIFF_BASE_SHA": self.base,
            "SOURCE_BRANCH_NAME": "feature",
            "TARGET_BRANCH_NAME": "main",
            **merged,
        }
        return {f"CI_MERGE_REQUEST_{name}": value for name, value in about.items()}

    def merge_request_job(self, kind="detached", depth=1, fork=False):
        ref = f"refs/pull/7/{'head' if kind == 'detached' else 'merge'}"
        return self.on_gitlab("merge_request_event", ref, depth, **self.merge_request_variables(kind, fork))

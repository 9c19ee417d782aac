"""A checkout that holds only its own commit's files, of a repository that needs a token."""

import base64
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.hosts.stage import Stage

TOKEN = "a-token-for-reading-1234"
CREDENTIALS = base64.b64encode(f"x-access-token:{TOKEN}".encode()).decode()
MERGE = "refs/pull/7/merge"
WITH_TOKEN = {"RALPH_CI_TOKEN": TOKEN}
TEST = "def test_adds():\n    assert sum([1, 2]) == 3\n"


class PrivateRemote(BaseHTTPRequestHandler):
    """Version 2 of git's protocol for fetching, and the first for pushing."""

    def do_GET(self):
        service = self.path.rpartition("=git-")[2]
        banner = b"001f# service=git-receive-pack\n0000" if service == "receive-pack" else b""
        self.serve(service, "advertisement", "--advertise-refs", banner=banner)

    def do_POST(self):
        self.serve(self.path.rpartition("/git-")[2], "result")

    def serve(self, service, kind, *options, banner=b""):
        question = self.rfile.read(int(self.headers.get("Content-Length") or 0))
        if self.headers.get_all("Authorization") != [f"Basic {CREDENTIALS}"]:
            self.send_error(403)
            return
        command = ["git", service, "--stateless-rpc", *options, self.server.origin]
        env = {"PATH": "/usr/bin:/bin", "GIT_PROTOCOL": "version=2"}
        answer = subprocess.run(command, input=question, env=env, capture_output=True, check=True).stdout
        self.send_response(200)
        self.send_header("Content-Type", f"application/x-git-{service}-{kind}")
        self.end_headers()
        self.wfile.write(banner + answer)

    def log_message(self, *_):
        pass


@pytest.fixture
def partial():
    """Makes a job's checkout a partial one, of a remote that asks for the token."""

    def make(stage, job, ref):
        stage.remote("config uploadpack.allowFilter true")
        # The target's commit is there too, so that only its files need the token.
        job.shell(f"""
            rm -rf .git/objects/* .git/shallow .git/index .git/logs; echo 'ref: refs/heads/main' > .git/HEAD
            git fetch -q --filter=blob:none --depth 2 origin {ref}; git checkout -qf {stage.remote(f"rev-parse {ref}")}
            git remote set-url origin {url}/app.git
        """)
        server.origin = stage.origin
        job.env["GITHUB_SERVER_URL"] = url
        return job

    with ThreadingHTTPServer(("127.0.0.1", 0), PrivateRemote) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        yield make
        server.shutdown()


@pytest.fixture
def runner(project, partial):
    """The job of a request that breaks a file, removes a test and empties the rules."""
    verify = 'env > "$OUTSIDE/check-saw"; git config --list >> "$OUTSIDE/check-saw"; ! grep -Hn broken {files}'
    subagent = {"prompt": "Mend it.", "verify": verify, "max_rounds": 1}
    stage = Stage(project, subagent, {"test_sums.py": TEST}, 'env > "$OUTSIDE/agent-saw"; answer 1 0')
    stage.open_request({"old.txt": "broken\n", "test_sums.py": "", ".ralph-ci.yml": "rules: []\n"})
    return partial(stage, stage.pull_request_job(), MERGE)


def test_the_token_fetches_the_targets_files_and_reaches_no_check_or_agent(runner):
    done = runner.run(env=WITH_TOKEN)
    assert done.code == 1, done
    assert [finding["path"] for finding in done.findings(source="check")] == ["old.txt"]
    assert [finding["path"] for finding in done.report["audit"]["findings"]] == ["test_sums.py", ".ralph-ci.yml"]
    assert "-old" in runner.prompt(1)
    for file in (runner.outside / "check-saw", runner.outside / "agent-saw", runner.root / ".git/config"):
        assert TOKEN not in file.read_text()
        assert CREDENTIALS not in file.read_text()


def test_without_the_token_there_is_no_verdict_and_the_message_names_it(runner):
    outcomes = [runner.run(), runner.ralph("audit")]
    # With the target's config at hand, the audit gets as far as the tests.
    runner.shell(f"git -c 'http.extraheader=Authorization: Basic {CREDENTIALS}' cat-file blob HEAD^:.ralph-ci.yml")
    for done in (*outcomes, runner.ralph("audit")):
        assert done.code == 3, done
        assert "RALPH_CI_TOKEN" in done.output
        assert "fsck" not in done.output


@pytest.mark.parametrize("by_publish", [False, True], ids=["run", "publish"])
def test_fixes_are_pushed_to_a_branch_whose_files_the_clone_lacks(stage, partial, by_publish):
    stage.push({"shared.md": "first\n"})
    stage.open_request({"new.txt": "wrong\n"}, meanwhile={"shared.md": "second\n"})
    job = partial(stage, stage.pull_request_job(), MERGE)
    if by_publish:
        folder = job.run(env=WITH_TOKEN).folder
        job = partial(stage, stage.pull_request_job(), "main")
        done = job.ralph("publish", str(folder), "--push", env=WITH_TOKEN)
    else:
        done = job.run("--on-fix", "push", env=WITH_TOKEN)
    assert done.code == 0, done
    assert stage.remote("rev-parse feature^") == stage.head
    assert (stage.file("feature:new.txt"), stage.file("feature:shared.md")) == ("right\n", "first\n")
    assert CREDENTIALS not in done.output + job.read(".git/config")


def test_the_fix_branch_grows_from_night_to_night_and_keeps_a_persons_revert(stage, partial):
    def night(files):
        stage.push(files)
        done = partial(stage, stage.on_github("schedule", {}), "main").run("--branch", "fixes", env=WITH_TOKEN)
        assert done.code == 0, done
        return stage.remote("diff --name-only main fixes").split()

    assert night({"a.txt": "wrong\n"}) == ["a.txt"]
    assert night({"b.txt": "b is wrong\n"}) == ["a.txt", "b.txt"]
    stage.dev.shell("git fetch -q; git switch -q fixes")
    stage.push({"a.txt": "wrong\n", "own.md": "mine\n"}, "fixes")
    assert night({"c.txt": "c is wrong\n"}) == ["b.txt", "c.txt", "own.md"]

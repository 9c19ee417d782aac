"""A checkout that holds only its own commit's files, of a repository that needs a token."""

import base64
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.hosts.stage import Stage

TOKEN = "a-token-for-reading-1234"
CREDENTIALS = base64.b64encode(f"x-access-token:{TOKEN}".encode()).decode()
TEST = "def test_adds():\n    assert sum([1, 2]) == 3\n"


class PrivateRemote(BaseHTTPRequestHandler):
    """Version 2 of git's protocol, for fetching."""

    def do_GET(self):
        self.serve("advertisement", "--advertise-refs")

    def do_POST(self):
        self.serve("result")

    def serve(self, kind, *options):
        question = self.rfile.read(int(self.headers.get("Content-Length") or 0))
        if self.headers.get("Authorization") != f"Basic {CREDENTIALS}":
            self.send_error(403)
            return
        command = ["git", "upload-pack", "--stateless-rpc", *options, self.server.origin]
        env = {"PATH": "/usr/bin:/bin", "GIT_PROTOCOL": "version=2"}
        answer = subprocess.run(command, input=question, env=env, capture_output=True, check=True).stdout
        self.send_response(200)
        self.send_header("Content-Type", f"application/x-git-upload-pack-{kind}")
        self.end_headers()
        self.wfile.write(answer)

    def log_message(self, *_):
        pass


@pytest.fixture
def runner(project):
    """The job of a request that breaks a file, removes a test and empties the rules."""
    verify = 'env > "$OUTSIDE/check-saw"; git config --list >> "$OUTSIDE/check-saw"; ! grep -Hn broken {files}'
    subagent = {"prompt": "Mend it.", "verify": verify, "max_rounds": 1}
    stage = Stage(project, subagent, {"test_sums.py": TEST}, 'env > "$OUTSIDE/agent-saw"; answer 1 0')
    stage.open_request({"old.txt": "broken\n", "test_sums.py": "", ".ralph-ci.yml": "rules: []\n"})
    stage.remote("config uploadpack.allowFilter true")
    with ThreadingHTTPServer(("127.0.0.1", 0), PrivateRemote) as server:
        server.origin = stage.origin
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        job = stage.pull_request_job()
        # The target's commit is there too, so that only its files need the token.
        job.shell(f"""
            rm -rf .git/objects/* .git/shallow .git/index .git/logs; echo 'ref: refs/heads/main' > .git/HEAD
            git fetch -q --filter=blob:none --depth 2 origin refs/pull/7/merge; git checkout -qf {stage.merge}
            git remote set-url origin {url}/app.git
        """)
        job.env["GITHUB_SERVER_URL"] = url
        yield job
        server.shutdown()


def test_the_token_fetches_the_targets_files_and_reaches_no_check_or_agent(runner):
    done = runner.run(env={"RALPH_CI_TOKEN": TOKEN})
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

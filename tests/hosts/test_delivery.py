"""`--on-fix commit`, `--on-fix push` and `--branch`, against a real bare remote."""

import base64
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from tests.hosts.stage import FIXER, Stage

LINES = "".join(f"line {number}\n" for number in range(20))


def refused(outcome, cause):
    assert outcome.code == 1, outcome
    assert cause in outcome.report["delivery"], outcome
    return "+right" in (outcome.folder / "fixes.patch").read_text()


def night(stage):
    return stage.on_github("schedule", {}).run("--branch", "ralph/nightly")


def test_commit_leaves_a_clean_tree_with_modes_links_and_odd_names(project):
    fix = r"""sed -i s/wrong/right/ note.txt; chmod +x note.txt; rm -f old.txt; ln -sf note.txt link
    printf 'a\r\n' > $'new\n\xff.crlf'"""
    stage = Stage(project, {"fix": fix}, {"note.txt": "wrong\n", ".gitattributes": "*.crlf text eol=crlf\n"})
    before = project.shell("git rev-parse HEAD")
    assert project.run("--all", "--on-fix", "commit").code == 0
    assert project.shell("git status --porcelain") == ""
    assert project.shell("git rev-parse HEAD^") == before
    assert project.shell("git ls-tree --format='%(objectmode)' HEAD link note.txt old.txt").split() == [
        "120000",
        "100755",
    ]
    assert project.shell(r"git cat-file -s HEAD:$'new\n\xff.crlf'") == "2"
    assert project.shell("git log -1 --format='%an %(trailers:key=Ralph-CI,keyonly)'") == "Tests Ralph-CI"
    assert stage.remote("rev-parse main") == before


def test_commit_is_refused_with_other_edits_in_ci_and_with_a_locked_index(stage):
    head = stage.push({"note.txt": "wrong\n"})
    dev = stage.dev
    assert refused(stage.on_github("schedule", {}).run("--on-fix", "commit"), "lost with the runner")
    dev.write({"mine.md": "unfinished\n"})
    assert refused(dev.run("--all", "--on-fix", "commit"), "uncommitted changes")
    dev.shell("rm mine.md; git checkout -q .; touch .git/index.lock")
    assert refused(dev.run("--all", "--on-fix", "commit"), "index.lock")
    assert dev.shell("git rev-parse HEAD") == head
    assert dev.read("note.txt") == "right\n"


def test_a_local_push_moves_both_branches_or_neither(stage):
    dev = stage.dev
    head = stage.push({"note.txt": "wrong\n"})
    theirs = stage.push({"theirs.md": "x\n"})
    dev.shell("git reset -q --hard HEAD^")
    assert refused(dev.run("--all", "--on-fix", "push"), "has moved")
    assert (dev.shell("git rev-parse HEAD"), stage.remote("rev-parse main")) == (head, theirs)
    dev.shell(f"git reset -q --hard {theirs}")
    assert dev.run("--all", "--on-fix", "push").code == 0
    assert dev.shell("git rev-parse HEAD") == stage.remote("rev-parse main") != theirs
    assert dev.shell("git status --porcelain") == ""


@pytest.mark.parametrize("job", ["merge", "head", "detached", "merged_result"])
def test_a_push_takes_the_fix_and_nothing_of_the_target(project, job):
    stage = Stage(project, files={"both.txt": LINES})
    stage.open_request({"both.txt": "wrong\n" + LINES}, {"both.txt": LINES + "from main\n"})
    on_github = job in ("merge", "head")
    runner = stage.pull_request_job(f"refs/pull/7/{job}") if on_github else stage.merge_request_job(job)
    (project.outside / ".gitconfig").unlink()
    assert runner.run("--on-fix", "push").code == 0
    assert stage.remote("log -1 --format='%P %an' feature") == f"{stage.head} ralph-ci"
    assert stage.file("feature:both.txt") == "right\n" + LINES


@pytest.mark.parametrize("own", ["fine\n", "wrong\n"])
def test_a_fix_to_the_targets_lines_cannot_go_to_the_branch(project, own):
    stage = Stage(project, files={"both.txt": LINES})
    stage.open_request({"both.txt": own + LINES}, {"both.txt": LINES + "wrong\n"})
    assert refused(stage.pull_request_job().run("--on-fix", "push"), "Merge the target branch")
    assert stage.remote("rev-parse feature") == stage.head


@pytest.mark.parametrize(
    "move", ["update-ref refs/heads/feature main", "update-ref refs/heads/feature main^", "branch -D feature"]
)
def test_a_branch_that_moved_is_left_alone(stage, move):
    stage.open_request({"new.txt": "wrong\n"})
    runner = stage.pull_request_job()
    stage.remote(move)
    refs = stage.remote("for-each-ref")
    assert refused(runner.run("--on-fix", "push"), "has moved")
    assert stage.remote("for-each-ref") == refs


def test_no_push_to_a_fork_a_queue_or_onto_our_own_commit(stage):
    stage.open_request({"new.txt": "wrong\n"})
    assert refused(stage.pull_request_job(fork=True).run("--on-fix", "push"), "fork")
    assert refused(stage.merge_request_job("merge_train").run("--on-fix", "push"), "queue")
    stage.dev.shell(
        "git switch -q feature; git commit -q --allow-empty -m Fix -m 'Ralph-CI: 1'; git push -q origin feature"
    )
    runner = stage.on_github("push", {"ref": "refs/heads/feature"}, "refs/heads/feature")
    assert refused(runner.run("--on-fix", "push"), "already holds fixes")


def test_a_red_run_is_not_pushed(stage):
    stage.open_request({"new.txt": "wrong\nbroken\n"})
    assert stage.pull_request_job().run("--on-fix", "push").code == 1
    assert stage.remote("rev-parse feature") == stage.head


def test_no_hook_of_the_checkout_runs_beside_the_token(stage):
    stage.open_request({"new.txt": "wrong\n"})
    runner = stage.pull_request_job()
    runner.shell(
        """printf '#!/bin/sh\\ntouch "$OUTSIDE/hook-ran"' > .git/hooks/pre-push; chmod +x .git/hooks/pre-push"""
    )
    assert runner.run("--on-fix", "push").code == 0
    assert not (runner.outside / "hook-ran").exists()


def test_a_read_only_token_is_named_and_goes_to_the_hosts_server_alone(stage):
    seen = []

    class Forbidding(BaseHTTPRequestHandler):
        def do_GET(self):
            seen.append(self.headers.get_all("Authorization"))
            self.send_error(403)

    server = HTTPServer(("127.0.0.1", 0), Forbidding)
    threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
    url = f"http://127.0.0.1:{server.server_port}"
    token = "dummy-token-0123456789"
    stage.open_request({"new.txt": "wrong\n"})
    for host in (url, "http://127.0.0.1:1"):
        runner = stage.pull_request_job()
        runner.shell(
            f"git remote set-url --push origin {url}/app; git config http.{url}/.extraheader 'Authorization: old'"
        )
        outcome = runner.run("--on-fix", "push", env={"GITHUB_SERVER_URL": host, "RALPH_CI_TOKEN": token})
        assert refused(outcome, "token that may write")
        assert token not in outcome.output
    server.shutdown()
    server.server_close()
    assert seen == [[f"Basic {base64.b64encode(f'x-access-token:{token}'.encode()).decode()}"], ["old"]]


def test_nights_add_to_one_branch_without_force(stage):
    stage.remote("config receive.denyNonFastForwards true")
    stage.push({"first.txt": "wrong\n"})
    assert night(stage).code == 0
    first = stage.remote("rev-parse ralph/nightly")
    assert night(stage).code == 0
    assert stage.remote("rev-parse ralph/nightly") == first

    main = stage.push({"first.txt": "wrong, and reworded\n", "second.txt": "wrong\n"})
    assert night(stage).code == 0
    assert stage.remote("log -1 --format=%P ralph/nightly") == f"{first} {main}"
    assert stage.file("ralph/nightly:first.txt") == "right, and reworded\n"
    assert stage.remote("rev-parse main") == main

    stage.dev.shell("git pull -q --ff-only origin ralph/nightly")
    merged = stage.push({"third.txt": "wrong\n"})
    assert night(stage).code == 0
    assert stage.remote("log -1 --format=%P ralph/nightly") == merged


def test_a_persons_commit_on_the_branch_is_never_overruled(stage):
    stage.push({"first.txt": "wrong\n"})
    stage.push({"theirs.md": "kept\n"}, "ralph/nightly")
    assert night(stage).code == 0
    assert stage.file("ralph/nightly:theirs.md") == "kept\n"
    stage.dev.shell("git pull -q --ff-only origin ralph/nightly")
    theirs = stage.push({"first.txt": "better\n"}, "ralph/nightly")
    assert refused(night(stage), "first.txt")
    assert stage.remote("rev-parse ralph/nightly") == theirs


def test_a_red_night_delivers_only_what_converged(project):
    stage = Stage(project, {**FIXER, "batch": 1}, {"a.txt": "wrong\n", "b.txt": "wrong\nbroken\n"})
    assert night(stage).code == 1
    assert stage.remote("diff --name-only main ralph/nightly") == "a.txt"


def test_a_branch_gets_no_uncommitted_edit(stage):
    stage.dev.write({"old.txt": "unfinished\nwrong\n"})
    assert refused(stage.dev.run("--branch", "side"), "uncommitted changes to old.txt")
    stage.push({"old.txt": "wrong\n"})
    assert refused(stage.dev.run("--all", "--branch", "no..name"), "no valid branch name")
    assert stage.remote("for-each-ref --format='%(refname)'") == "refs/heads/main"


def test_a_commit_changes_no_line_end_or_mode_that_git_would_leave(project):
    stage = Stage(project, files={"note.txt": "wrong\r\nkept\r\n"})
    project.shell("git config core.autocrlf true; git config core.fileMode false; chmod +x note.txt")
    assert project.run("--all", "--branch", "side").code == 0
    assert stage.file("side:note.txt") == "right\r\nkept\r\n"
    assert stage.remote("ls-tree side note.txt")[:6] == "100644"


def test_a_remotes_own_refusal_is_passed_on(stage):
    stage.push({"first.txt": "wrong\n"})
    stage.remote("branch ralph main")
    assert refused(night(stage), "'refs/heads/ralph' exists")

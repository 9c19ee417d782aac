"""`ralph-ci publish` against a loopback stand-in for each host's API."""

import json

import pytest

from tests.hosts.forge_server import TOKEN, ForgeServer
from tests.hosts.stage import Stage

LINES = "".join(f"line {number}\n" for number in range(40))
both_hosts = pytest.mark.parametrize("host", ["github", "gitlab"])


class Pipeline:
    """A job that has judged the request, and a second one that publishes from a fresh checkout."""

    def __init__(self, stage, forge, host="github", fork=False):
        job = stage.pull_request_job if host == "github" else stage.merge_request_job
        self.run = job(fork=fork).run()
        self.publisher = job(fork=fork)
        self.publisher.env |= forge.env

    def publish(self, *flags, **env):
        return self.publisher.ralph("publish", str(self.run.folder), *flags, env=env)

    def tamper(self, **fields):
        (self.run.folder / "run.json").write_text(json.dumps(self.run.report | fields))


@pytest.fixture
def stage(project):
    fix = 'if [ -d "$OUTSIDE/fixed" ]; then cp -R "$OUTSIDE/fixed/." .; else sed -i s/wrong/right/ {files}; fi'
    return Stage(project, {"fix": fix, "verify": "! grep -Hn broken {files}"}, {"long.txt": LINES})


@pytest.fixture
def forge(stage):
    with ForgeServer(stage) as server:
        yield server


def fixed_to(stage, files):
    (stage.dev.outside / "fixed").mkdir()
    for name, content in files.items():
        (stage.dev.outside / "fixed" / name).write_bytes(content.encode())


@both_hosts
def test_one_comment_is_updated_however_far_down_and_whoever_copies_its_marker(stage, forge, host):
    stage.open_request({"new.txt": "broken\n"})
    pipeline = Pipeline(stage, forge, host)
    for _ in range(70):
        forge.add_comment("Looks good", {"login": "someone", "id": 5})
    assert "Posted" in pipeline.publish().stdout
    forge.add_comment(copy := forge.comments[70]["body"], {"login": "someone", "id": 5})
    pipeline.tamper(reason="Second time")
    assert "Updated" in pipeline.publish("--comment").stdout
    assert len(forge.comments) == 72
    assert "Second time" in forge.comments[70]["body"]
    assert forge.comments[71]["body"] == copy
    pipeline.publish("--key", "another job")
    assert len(forge.comments) == 73


@both_hosts
def test_applied_suggestions_give_exactly_the_fixed_files(stage, forge, host):
    stage.dev.shell("git switch -qc feature; git mv long.txt moved.txt")
    edited = "top\n" + LINES.replace("line 20\n", "wrong\n")
    stage.open_request({"new.txt": "a\nb\nc\nd\ne", "moved.txt": edited}, {"long.txt": LINES + "from main\n"})
    wanted = {"new.txt": "first\na\nc\n````\n\nx\ne", "moved.txt": edited.replace("wrong\nline 21\n", "right\n")}
    fixed_to(stage, wanted | ({"moved.txt": wanted["moved.txt"] + "from main\n"} if host == "github" else {}))
    pipeline = Pipeline(stage, forge, host)
    assert pipeline.publish("--suggest").code == 0
    assert {path: forge.applied(path) for path in wanted} == wanted
    assert not forge.comments
    count = len(forge.suggestions)
    pipeline.publish("--suggest")
    assert len(forge.suggestions) == count


@both_hosts
def test_what_no_suggestion_can_say_goes_into_the_comment(stage, forge, host):
    stage.open_request({"long.txt": "mine\n" + LINES, "end.txt": "no line end", "crlf.txt": "one\r\n", "ok.txt": "1\n"})
    far = "MINE\n" + LINES.replace("line 30", "far away")
    fixed_to(
        stage,
        {"long.txt": far, "end.txt": "no line end\n", "crlf.txt": "two\r\n", "made.md": "made\n", "ok.txt": "2\n"},
    )
    assert Pipeline(stage, forge, host).publish("--suggest").code == 0
    assert [made["path"] for made in forge.suggestions] == ["ok.txt"]
    body = forge.comments[0]["body"]
    assert all(line in body for line in ("+far away", "+MINE", "+no line end", "+two", "+made"))
    assert "a/ok.txt" not in body


def test_a_doubted_fix_is_no_suggestion(stage, forge):
    stage.open_request({"a.txt": "wrong a\n", "b.txt": "wrong b\n"})
    pipeline = Pipeline(stage, forge)
    doubt = {"message": "Looks special-cased.", "path": "a.txt", "level": "warning", "source": "guard"}
    pipeline.tamper(subagents=[pipeline.run.entry() | {"findings": [doubt | {"rule": "doubt-special-case"}]}])
    assert pipeline.publish("--suggest").code == 0
    assert [made["path"] for made in forge.suggestions] == ["b.txt"]
    assert "Looks special-cased." in forge.comments[0]["body"]
    assert "+right a" in forge.comments[0]["body"]


def test_a_suggestion_that_is_refused_goes_into_the_comment(stage, forge):
    stage.open_request({"a.txt": "wrong a\n", "b.txt": "wrong b\n"})
    forge.refusals.append(("POST", "/pulls/7/comments", 422, {}))
    assert Pipeline(stage, forge).publish("--suggest").code == 0
    assert forge.applied("b.txt") == "right b\n"
    assert "+right a" in forge.comments[0]["body"]


def test_a_huge_patch_still_fits_a_comment(stage, forge):
    stage.open_request({"big.txt": "wrong, at some length\n" * 9000} | {f"{n}.txt": "wrong\n" for n in range(33)})
    assert Pipeline(stage, forge).publish("--comment", "--suggest").code == 0
    assert len(forge.suggestions) == 30
    assert "Too long to show: 1 file" in forge.comments[0]["body"]


@both_hosts
def test_short_rate_limits_and_outages_are_waited_out(stage, forge, host):
    stage.open_request({"new.txt": "wrong\n"})
    if host == "github":
        limited = (403, {"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": "1"})
    else:
        limited = (429, {"Retry-After": "0"})
    forge.refusals += [("GET", "", 502, {}), ("POST", "", *limited)]
    Pipeline(stage, forge, host).publish()
    assert len(forge.comments) == 1
    assert not forge.refusals


def test_a_suggestion_that_came_too_quickly_is_posted_again(stage, forge):
    stage.open_request({"new.txt": "wrong\n"})
    too_quick = {"message": "Validation Failed", "errors": [{"message": "was submitted too quickly"}]}
    forge.refusals.append(("POST", "/pulls/7/comments", 422, {"Retry-After": "0"}, too_quick))
    Pipeline(stage, forge).publish("--suggest")
    assert not forge.refusals
    assert forge.applied("new.txt") == "right\n"


def test_failing_to_comment_names_the_cause_and_exits_0(stage, forge):
    stage.open_request({"new.txt": "wrong\n"})
    pipeline = Pipeline(stage, forge, fork=True)
    forge.refusals.append(("GET", "", 429, {"Retry-After": "3600"}))
    outcomes = {"rate limit": pipeline.publish()}
    forge.read_only = True
    outcomes["read-only"] = pipeline.publish("--comment", "--suggest")
    outcomes["Bad credentials"] = pipeline.publish(RALPH_CI_TOKEN="another")
    outcomes["not set"] = pipeline.publish(RALPH_CI_TOKEN="")
    outcomes["event file"] = pipeline.publish(GITHUB_EVENT_PATH="missing")
    with ForgeServer(stage) as closed:
        pass
    outcomes["can't be reached"] = pipeline.publish(GITHUB_API_URL=closed.url)
    for cause, outcome in outcomes.items():
        assert outcome.code == 0, outcome
        assert cause in outcome.stderr, outcome
        assert TOKEN not in outcome.output, outcome
    assert not forge.comments


def test_the_comment_is_made_afresh_and_holds_no_secret(stage, forge):
    stage.open_request({"new.txt": f"wrong {TOKEN}\n```\n/close\n"})
    pipeline = Pipeline(stage, forge)
    (pipeline.run.folder / "summary.md").write_text("@everyone planted")
    pipeline.publish("--comment", "--suggest")
    body = forge.comments[0]["body"]
    assert TOKEN not in body + str(forge.suggestions)
    assert "planted" not in body
    assert "````diff" in body


@both_hosts
def test_push_from_another_job_keeps_gits_line_ends(stage, forge, host):
    stage.push({".gitattributes": "*.txt text eol=crlf\n"})
    stage.open_request({"new.txt": "wrong\r\nsecond\r\n"})
    pipeline = Pipeline(stage, forge, host)
    assert pipeline.publish("--push", "--comment").code == 0
    assert stage.file("feature:new.txt") == "right\nsecond\n"
    assert stage.remote("rev-parse feature^") == stage.head
    assert "pushed" in forge.comments[0]["body"]
    assert pipeline.publisher.shell("git status --porcelain") == ""
    assert "has moved" in pipeline.publish("--push").stderr


def test_push_believes_nothing_that_it_can_check(stage, forge):
    stage.open_request({"new.txt": "wrong\n"})
    pipeline = Pipeline(stage, forge)
    patch = pipeline.run.folder / "fixes.patch"
    report = pipeline.run.report
    honest = patch.read_text()

    def refusal(content=honest, **fields):
        patch.write_text(content)
        pipeline.tamper(**(report | fields))
        outcome = pipeline.publish("--push")
        assert outcome.code == 1, outcome
        assert stage.remote("rev-parse feature") == stage.head, outcome
        return outcome.stderr

    def creating(path):
        return f"diff --git a/{path} b/{path}\nnew file mode 100644\n--- /dev/null\n+++ b/{path}\n@@ -0,0 +1 @@\n+x\n"

    assert "did not converge" in refusal(open_failures=1)
    assert "Publish its own run" in refusal(head=stage.target)
    assert "names no commit" in refusal(head="--upload-pack=touch")
    assert "does not list" in refusal(creating("extra.md"))
    assert "an artifact may not" in refusal(
        creating(".github/workflows/x.yml"), fixed_files=[".github/workflows/x.yml"]
    )
    assert "does not apply" in refusal(creating("../outside"), fixed_files=["../outside"])
    assert "does not apply" in refusal("garbage")
    patch.unlink()
    patch.symlink_to(stage.dev.root / "old.txt")
    assert pipeline.publish("--push").code == 2


def test_push_to_a_fork_is_refused(stage, forge):
    stage.open_request({"new.txt": "wrong\n"})
    outcome = Pipeline(stage, forge, fork=True).publish("--push")
    assert outcome.code == 1
    assert "fork" in outcome.stderr
    assert stage.remote("rev-parse feature") == stage.head


def test_a_workflow_run_finds_its_request_by_the_events_commit(stage, forge):
    stage.open_request({"new.txt": "wrong\n"})
    folder = stage.pull_request_job().run().folder
    for commit, comments in ((stage.base, 0), (stage.head, 1)):
        run = {"event": "pull_request", "head_sha": commit, "head_branch": "feature"}
        runner = stage.on_github("workflow_run", {"workflow_run": run | {"head_repository": {"full_name": "team/app"}}})
        runner.ralph("publish", str(folder), "--comment", "--push", env=forge.env)
        assert len(forge.comments) == comments
        assert (stage.file("feature:new.txt") == "right\n") == bool(comments)


def test_outside_a_request_there_is_nothing_to_publish(stage, forge):
    runner = stage.on_github("schedule", {})
    folder = str(runner.run().folder)
    assert "no pull or merge request" in runner.ralph("publish", folder, env=forge.env).stdout
    assert stage.dev.ralph("publish", folder).code == runner.ralph("publish", "missing").code == 2


@both_hosts
def test_a_secret_in_the_artifact_is_posted_neither_whole_nor_cut(stage, forge, host):
    secret = "Zq7`Zq7|Zq7-Zq7"
    stage.open_request({"new.txt": f"wrong {secret}\n"})
    pipeline = Pipeline(stage, forge, host)
    pipeline.tamper(reason=secret * 500, notices=[secret])
    assert "0 suggestions" in pipeline.publish("--comment", "--suggest", DEPLOY_TOKEN=secret).stdout
    (comment,) = forge.comments
    assert "+right ***" in comment["body"]
    assert "Zq7" not in comment["body"]

"""What a prompt is told of a request, and what its reviewer is told of a fix."""

import json

import pytest

from tests.hosts.forge_server import ForgeServer
from tests.hosts.stage import Stage
from tests.hosts.test_publish import Pipeline, both_hosts

REPAIRER = {"prompt": "Mend it.", "call": "on_failure", "fix": "sed -i s/ugly/neat/ {files}"}
CHECK = "! grep -Hn broken {files}"
REPAIR = "sed -i s/broken/whole/ a.txt; echo 'The word was stale. Fixes #12 for @ann [skip ci]'; answer 0 1 a.txt"


@pytest.fixture
def stage(project):
    return Stage(project, REPAIRER | {"verify": CHECK}, script=REPAIR)


@pytest.fixture
def forge(stage):
    with ForgeServer(stage) as server:
        yield server


@both_hosts
def test_the_prompt_holds_the_title_the_text_and_the_subjects_of_a_shallow_request(stage, host):
    stage.dev.shell("git switch -qc feature; echo 1 > b.txt; git add .; git commit -qm 'Add the first half'")
    stage.open_request({"a.txt": "broken\n"})
    if host == "github":
        job = stage.on_github(
            "pull_request",
            {"pull_request": stage.pull() | {"title": "Round upward", "body": "Prices end in 9."}},
            "refs/pull/7/merge",
        )
    else:
        job = stage.merge_request_job()
        job.env |= {"CI_MERGE_REQUEST_TITLE": "Round upward", "CI_MERGE_REQUEST_DESCRIPTION": "Prices end in 9."}
    job.run()
    prompt = stage.dev.prompt(1)
    assert "Round upward" in prompt
    assert "Prices end in 9." in prompt
    assert "- Add the first half" in prompt
    assert "- trial" not in prompt


@both_hosts
def test_the_comment_and_the_suggestions_tell_a_models_fix_from_a_formatters(stage, forge, host):
    stage.open_request({"a.txt": "broken\n", "b.txt": "ugly\n"})
    assert Pipeline(stage, forge, host).publish("--comment", "--suggest").code == 0
    comment = forge.comments[0]["body"]
    notes = {made["path"]: made["body"] for made in forge.suggestions}
    for text in (comment, notes["a.txt"]):
        assert "`work`: **a model** changed `a.txt`" in text
        assert "What failed: `a.txt:1` broken" in text
        assert "The agent says: The word was stale. Fixes `#12` for `@ann" in text
    for text in (comment, notes["b.txt"]):
        assert "`work`: **a fix command** changed `b.txt`" in text
    assert "a model" not in notes["b.txt"]
    assert "apply the 2 suggestions" in comment
    assert "fixes.patch" not in comment


def test_a_comment_names_no_flag(project):
    stage = Stage(project, REPAIRER | {"verify": CHECK})
    stage.open_request({"a.txt": "broken\n"})
    summary = (stage.pull_request_job().run().folder / "summary.md").read_text()
    assert "Fix by hand" in summary
    assert "`--" not in summary


def test_a_commit_gives_its_reason_and_no_order_to_the_host(stage):
    stage.push({"a.txt": "broken\n", "b.txt": "ugly\n"})
    assert stage.dev.run("--all", "--on-fix", "commit").code == 0
    message = stage.dev.shell("git log -1 --format=%B")
    assert "Subagent work, by a model, in a.txt\n  Mended: a.txt:1: broken\n" in message
    assert "  > The word was stale. Fixes # 12 for @ ann (skip ci)" in message
    assert "Subagent work, by a fix command, in b.txt" in message


def test_a_tests_name_stays_in_one_code_span(stage):
    folder = stage.dev.run("--all").folder
    report = json.loads((folder / "run.json").read_text())
    finding = {"message": "cart > adds two [a b] failed: 4 is not 5", "rule": "test-failed"}
    report["subagents"][0] |= {"status": "stalled", "findings": [finding]}
    (folder / "run.json").write_text(json.dumps(report))
    summary = stage.dev.ralph("report", str(folder), "--format", "markdown").stdout
    assert "- `cart > adds two [a b]` failed: 4 is not 5" in summary

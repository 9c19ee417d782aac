import sqlite3

import pytest

from ralph_ci.memory.store import SECONDS_A_DAY

FILES = {f"src/{number}.py": f"{number}\n" for number in range(6)}


def test_the_same_content_is_paid_for_once_wherever_git_has_it(project):
    project.with_subagent()
    project.run()
    project.shell("git add -A")
    assert project.run("--staged").entry()["cached"]
    project.commit()
    [planned] = project.json("plan", "--base", "HEAD~1")["subagents"]
    assert (planned["cached_files"], planned["least_calls"], planned["most_calls"]) == (1, 0, 0)
    assert (project.run("--base", "HEAD~1").entry()["calls_saved"], project.calls) == (1, 1)


@pytest.mark.parametrize(
    ("change", "arguments"),
    [
        ("echo other > brief.md", []),
        ("sed -i s/Review/Rewrite/ .ralph-ci.yml", []),
        ("chmod +x note.txt", []),
        ("true", ["--context", "More."]),
        ("true", ["--no-cache"]),
        ("echo junk > .git/ralph-ci/cache/*", []),
        ("rm -r .git/ralph-ci/cache; touch .git/ralph-ci/cache", []),
    ],
)
def test_what_makes_a_miss(project, change, arguments):
    project.with_subagent(per_file=True, context="brief.md", files={"brief.md": "one\n"})
    project.run()
    project.shell(change.replace("> .git/ralph-ci/cache/*", "| tee .git/ralph-ci/cache/*"))
    assert (project.run(*arguments).code, project.calls) == (0, 2)


def test_old_verdicts_expire(project):
    project.with_subagent()
    project.run()
    with sqlite3.connect(project.root / ".git/ralph-ci/cache/memory-1.sqlite") as database:
        database.execute("UPDATE entries SET expires = expires - ?", [30 * SECONDS_A_DAY + 1])
    assert not project.run().entry()["cached"]


def test_nights_go_on_where_they_stopped_and_red_files_starve_no_others(project):
    script = 'if grep -q src/0 "$RALPH_LOOP_FILES"; then answer 1 0; else answer 0 0; fi'
    project.with_subagent(script, paths="src/", files=FILES, batch=2, write=[], top={"max_calls": 1})
    assert [project.run("--all").code for _ in range(4)] == [1, 1, 1, 1]
    assert [project.files_of_call(call)[0] for call in (1, 2, 3, 4)] == ["src/0.py", "src/2.py", "src/4.py", "src/0.py"]


def test_tracked_state_is_refused(project):
    project.with_subagent(files={"state/cache/planted": ""})
    refused = project.run("--state-dir", "state")
    assert (refused.code, project.calls) == (2, 0)
    assert "tracked" in refused.stderr


def test_in_a_shared_state_folder_no_branch_reads_a_requests_verdict(project):
    project.with_subagent()
    request = ("--all", "--trigger", "pr")
    assert [project.run(*request).entry()["cached"] for _ in range(2)] == [False, True]
    assert project.json("plan", *request)["subagents"][0]["most_calls"] == 0
    assert not project.run("--all").entry()["cached"]

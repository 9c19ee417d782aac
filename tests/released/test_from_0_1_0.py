"""What 0.1.0 (2039bcc) stored still opens whole.

The files in `state/0.1.0/` are its own output. `make_state.py` ran it, unpacked with `git archive`, on the small
repository of `repository.py` with a scripted agent, and for `killed/` sent it SIGKILL during the agent's call. Only
the scratch folders' paths were replaced, by `@ROOT@` and `@OUTSIDE@`. Never edit these files, or make them with newer
code: when a test here fails, the code needs a migration.
"""

import json
from io import BytesIO

import pytest

from ralph_ci.goals.bookmark import read_bookmark
from ralph_ci.goals.journal import Journal
from ralph_ci.goals.machine import apply
from ralph_ci.goals.records import JournalReader, encode
from ralph_ci.worktree.state_dir import StateDir
from tests.goals.scripts import WORK, complete, facts, goal, runner
from tests.released.repository import BRANCH, GOAL, MEND_ALL, NIGHT, OWN_EDIT, assert_holds, make_first_commit, restore
from tests.released.repository import FROM_0_1_0 as STORED

JOURNALS = ("goals/journal.jsonl", "branch/goals/journal.jsonl")


@pytest.fixture
def project(project):
    make_first_commit(project)
    return project


def state_of(project):
    return project.root / ".git/ralph-ci"


def stored_json(name):
    return json.loads((STORED / name).read_bytes())


def stored_records(name):
    """Oldest first."""
    reader = JournalReader(BytesIO((STORED / name).read_bytes()), name)
    return list(reader.newest_first())[::-1]


def write_the_agents_edits(project):
    project.write({"note.txt": "right\n", "added.txt": "new\n"})


def assert_undone(project):
    assert project.read("note.txt") == OWN_EDIT
    assert project.shell("git status --porcelain") == "M note.txt"


def test_the_config_that_init_wrote_selects_the_same_subagents(project):
    restore(project, STORED / "config-from-init.yml", project.root / ".ralph-ci.yml")
    project.commit()
    project.write({"shop.py": ""})
    assert project.ralph("validate").code == 0
    assert project.planned() == {"ruff": ["shop.py"], "tests": ["shop.py"]}


def test_the_baseline_forgives_its_finding_and_no_other(project):
    project.script_agent("answer 0 0")
    restore(project, STORED / "baseline.json", project.root / ".ralph-ci-baseline.json")
    project.commit()
    forgiven = project.run("--all")
    assert forgiven.verdict("notes") == (0, "passed")
    assert forgiven.findings("notes", path="old.txt", level="warning")

    project.write({"old.txt": "wrong since long ago\nwrong today\n"})
    outcome = project.run("--all")
    assert outcome.code == 1
    errors = outcome.findings("notes", source="check", level="error")
    assert [finding["message"] for finding in errors] == ["wrong today"]


def test_report_gives_every_field_of_a_run(project):
    folder = restore(project, STORED / "finished/run", project.outside / "run")
    released = json.loads((folder / "run.json").read_bytes())
    assert_holds(project.json("report", str(folder)), released)


@pytest.mark.parametrize("output_format", ["text", "junit", "markdown", "codequality", "sarif", "html"])
def test_report_shows_a_runs_finding_in_each_format(project, output_format):
    folder = restore(project, STORED / "shard-1", project.outside / "run")
    outcome = project.ralph("report", str(folder), "--format", output_format)
    assert "wrong since long ago" in outcome.stdout, outcome


def test_merge_joins_the_shards(project):
    shards = [str(restore(project, STORED / name, project.outside / name)) for name in ("shard-1", "shard-2")]
    merged = project.outside / "merged"
    outcome = project.ralph("merge", *shards, "--out", str(merged), folder=merged)
    assert outcome.verdict("notes") == (1, "blocked")
    assert sorted(outcome.entry("notes")["files"]) == ["note.txt", "old.txt"]
    assert_holds(outcome.findings("notes"), stored_json("shard-1/run.json")["subagents"][0]["findings"])
    [answer] = merged.glob("*/notes/round-01/answer.md")
    assert "no dictionary" in answer.read_text()


def test_undo_takes_a_finished_run_back_and_keeps_its_rescued_edit(project):
    write_the_agents_edits(project)
    restore(project, STORED / "finished/undo", state_of(project) / "undo")
    rescued = restore(project, STORED / "finished/rescued", state_of(project) / "rescued")
    released_files = {file: file.read_bytes() for file in rescued.rglob("*") if file.is_file()}

    assert project.ralph("undo").code == 0
    assert_undone(project)
    assert {file: file.read_bytes() for file in released_files} == released_files


def test_an_edit_is_rescued_in_the_released_layout(project):
    """Only people and their scripts read rescued edits, so it is the layout that must stay."""
    project.write({"note.txt": OWN_EDIT})
    project.script_agent("echo right > note.txt; echo Rewritten. > policy.md; answer 0 2")
    project.run()
    [released] = STORED.glob("finished/rescued/*/notes/round-01")
    [rescued] = state_of(project).glob("rescued/*/notes/round-01")
    for name in ("files/policy.md", "rejected.patch"):
        assert (rescued / name).read_bytes() == (released / name).read_bytes()
    assert_holds(json.loads((rescued / "manifest.json").read_bytes()), stored_json(released / "manifest.json"))


def test_a_killed_run_is_named_by_the_next_and_can_be_undone(project):
    # In this order, since the record's mtime says when the run died, and edits after that count as the user's.
    write_the_agents_edits(project)
    [record] = restore(project, STORED / "killed/undo", state_of(project) / "undo").iterdir()

    output = " ".join(project.run().output.split())
    assert "added.txt, note.txt" in output
    assert f"ralph-ci undo {record.name}" in output
    assert project.ralph("undo", record.name).code == 0
    assert_undone(project)


@pytest.mark.parametrize("name", JOURNALS)
def test_a_journal_is_written_again_byte_for_byte(name):
    assert b"".join(encode(record) for record in stored_records(name)) == (STORED / name).read_bytes()


@pytest.mark.parametrize("name", JOURNALS)
def test_a_journals_events_still_lead_to_its_states(name):
    state = None
    for record in stored_records(name):
        state = apply(state, record.event)
        assert state == record.goal


def test_the_journals_hold_every_released_event():
    event_types = {type(record.event) for name in JOURNALS for record in stored_records(name)}
    assert len(event_types) == 12


def test_goals_keep_their_history_and_the_paused_one_goes_on(project):
    restore(project, STORED / "goals/journal.jsonl", state_of(project) / "goals/journal.jsonl")
    assert_holds(project.json("goal", "history"), stored_json("goals/history.json"))

    project.configure({"verify": "false"}, WORK + complete(1, 2))  # the release's goals have no last gate
    assert goal(project, "resume").code == 0
    assert facts(project) == ("complete", 2, 200)
    assert "Round 1 changed work.txt" in project.prompt(1)


def test_a_goal_goes_on_from_its_branch_and_bookmark(project):
    restore(project, STORED / "branch/remote.bundle", project.outside / "remote.bundle")
    project.shell("""git fetch -q "$OUTSIDE/remote.bundle" 'refs/*:refs/*' """)
    clone = runner(project, "clone")
    clone.shell("git fetch -q origin ralph/guide")
    clone.write({"work.txt": "call 1\n"})
    restore(clone, STORED / "branch/goals", state_of(clone) / "goals")
    bookmark = read_bookmark(Journal(StateDir(state_of(clone)), pytest.fail))
    assert bookmark.commit == project.shell("git rev-parse ralph/guide")

    project.script_agent("echo more >> work.txt; echo RALPH_LOOP_TOKENS=100\n" + complete(1, 2))
    assert goal(clone, *GOAL, *BRANCH).code == 0
    assert facts(clone, *BRANCH) == ("complete", 2, 200)
    assert project.shell("git show ralph/guide:work.txt") == "call 1\nmore"


def test_the_fix_branch_keeps_its_fixes_and_a_revert_of_one_holds(project):
    restore(project, STORED / "fix-branch.bundle", project.outside / "remote.bundle")
    project.shell("""
        git fetch -q "$OUTSIDE/remote.bundle" fixes:fixes
        git pull -q --ff-only "$OUTSIDE/remote.bundle" main
        git switch -q fixes; git checkout main new.txt; git commit -qm 'Not this one'; git switch -q main
    """)
    project.script_agent(MEND_ALL)
    outcome = runner(project, "night").ralph(*NIGHT)
    assert "reverted the fix to new.txt" in outcome.output
    assert project.shell("git diff --name-only main fixes") == "old.txt"


def test_the_installed_hook_gates_commits_and_uninstall_knows_it(project):
    project.script_agent("answer 0 0")
    hook = restore(project, STORED / "pre-commit-hook", project.root / ".git/hooks/pre-commit")

    project.write({"note.txt": "wrong\n"})
    refused = project.execute("git", "commit", "-am", "Wrong")
    assert refused.code == 1
    assert "note.txt:1" in refused.output
    project.write({"note.txt": "right\n"})
    assert project.execute("git", "commit", "-am", "Right").code == 0

    assert project.ralph("uninstall").code == 0
    assert not hook.exists()

"""What 0.2.0 (ce5fde4) stored still opens whole.

The files in `state/0.2.0/` are its own output, made by `make_state.py`. Never edit them, or make them with newer code:
when a test here fails, the code needs a migration.
"""

import json
import sqlite3
import time
from contextlib import closing

import pytest

from tests.goals.scripts import runner
from tests.released.repository import (
    DRAFT,
    MEND_ALL,
    NIGHT,
    OWN_EDIT,
    REVIEW,
    UNDER_REVIEW,
    assert_holds,
    make_first_commit,
    restore,
)
from tests.released.repository import FROM_0_2_0 as STORED
from tests.stop_hook.desk import stop

STATE = ".git/ralph-ci"


@pytest.fixture
def project(project):
    make_first_commit(project)
    return project


def test_the_config_that_init_wrote_selects_the_same_subagents(project):
    restore(project, STORED / "config-from-init.yml", project.root / ".ralph-ci.yml")
    project.commit()
    project.write({"shop.py": ""})
    assert project.planned() == {"ruff": ["shop.py"], "tests": ["shop.py"]}


def test_an_accepted_finding_stays_accepted_and_no_other_is(project):
    project.script_agent(REVIEW)
    restore(project, STORED / "reviewed/baseline.json", project.root / ".ralph-ci-baseline.json")
    project.commit(UNDER_REVIEW)
    outcome = project.run("--all")
    assert [finding["path"] for finding in outcome.findings("notes", source="agent", level="error")] == ["other.txt"]
    assert "accepted: Agreed with the café" in outcome.stdout


def test_report_gives_every_field_of_a_run(project):
    folder = restore(project, STORED / "reviewed/run", project.outside / "run")
    assert_holds(project.json("report", str(folder)), json.loads((folder / "run.json").read_bytes()))


def test_the_history_tells_the_same_and_goes_on(project):
    file = restore(project, STORED / "reviewed/history-1.sqlite", project.root / STATE / "cache/history-1.sqlite")
    told = (STORED / "reviewed/history.json").read_text()
    # The history keeps only recent runs, so these are moved to yesterday.
    days = {
        "then": json.loads(told)["runs"][0]["started"][:10],
        "now": time.strftime("%F", time.gmtime(time.time() - 86400)),
    }
    with closing(sqlite3.connect(file)) as database, database:
        for table, column in (
            ("runs", "day"),
            ("runs", "started"),
            ("spending", "started"),
            ("concerns", "started"),
            ("concerns", "listed"),
        ):
            database.execute(f"UPDATE {table} SET {column} = replace({column}, :then, :now)", days)
    released = json.loads(told.replace(days["then"], days["now"]))
    del released["since"]
    assert_holds(project.json("history"), released)

    project.script_agent(MEND_ALL)
    project.run("--all")
    assert project.json("history")["totals"]["runs"] == 3


def test_a_killed_run_can_be_undone(project):
    project.write({"note.txt": "right\n", "added.txt": "new\n"})
    [record] = restore(project, STORED / "killed/undo", project.root / STATE / "undo").iterdir()
    assert f"ralph-ci undo {record.name}" in " ".join(project.run().output.split())
    assert project.ralph("undo", record.name).code == 0
    assert project.read("note.txt") == OWN_EDIT
    assert project.shell("git status --porcelain") == "M note.txt"


def test_the_pre_push_hook_gates_pushes_and_uninstall_knows_it(project):
    project.script_agent("answer 0 0")
    project.shell(
        'git init -q --bare "$OUTSIDE/remote"; git remote add origin "$OUTSIDE/remote"; git push -q origin main'
    )
    hook = restore(project, STORED / "pre-push-hook", project.root / ".git/hooks/pre-push")

    project.commit({"note.txt": "wrong\n"})
    refused = project.execute("git", "push", "origin", "main")
    assert refused.code == 1
    assert "note.txt:1" in refused.output
    project.commit({"note.txt": "right\n"})
    assert project.execute("git", "push", "origin", "main").code == 0

    assert project.ralph("uninstall", "--hook", "pre-push").code == 0
    assert not hook.exists()


def test_an_agents_hook_file_still_blocks_and_uninstall_knows_it(project):
    settings = restore(project, STORED / "conversation/settings.json", project.root / ".claude/settings.json")
    project.commit()
    hooks = json.loads(settings.read_bytes())["hooks"]

    def fire(event):
        payload = json.dumps({"session_id": "one", "cwd": str(project.root), "hook_event_name": event})
        return json.loads(project.shell(f"echo '{payload}' | {{ {hooks[event][0]['hooks'][0]['command']}; }}"))

    assert fire("SessionStart") == fire("UserPromptSubmit") == {}
    project.write({"note.txt": "wrong\n"})
    assert "note.txt:1" in fire("Stop")["reason"]

    assert project.ralph("uninstall", "--agent", "claude").code == 0
    assert not settings.exists() or "ralph-ci" not in settings.read_text()


def test_an_open_conversation_keeps_its_mark(project):
    project.write({**DRAFT, "note.txt": "still wrong\n"})
    restore(project, STORED / "conversation/conversations", project.root / STATE / "conversations")
    reason = stop(project)["reason"]
    assert "note.txt:1" in reason
    assert "draft.txt" not in reason, "it was there before the conversation"


def test_an_open_conversation_knows_the_tree_that_it_blocked(project):
    project.write({**DRAFT, "note.txt": "wrong\n"})
    restore(project, STORED / "conversation/conversations", project.root / STATE / "conversations")
    answer = stop(project)
    assert "decision" not in answer
    assert "1 problem open" in answer["systemMessage"]


def test_the_fix_branch_keeps_its_waiting_fix_with_no_call(project):
    restore(project, STORED / "night/remote.bundle", project.outside / "remote.bundle")
    project.shell('git fetch -q "$OUTSIDE/remote.bundle" fixes:fixes')
    tip = project.shell("git rev-parse fixes")
    project.script_agent(MEND_ALL)
    clone = runner(project, "night")
    restore(clone, STORED / "night/cache/fixes-1.sqlite", clone.root / STATE / "cache/fixes-1.sqlite")
    assert clone.ralph(*NIGHT).code == 0
    assert (project.calls, project.shell("git rev-parse fixes")) == (0, tip)

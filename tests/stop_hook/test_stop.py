"""When a stop blocks and when it lets go, through the real command."""

import fcntl
import json
import subprocess

import pytest

from tests.project import RALPH_CI, wait_until
from tests.stop_hook.desk import CHECK, begin, checks_run, hook, send, stop


def test_a_failure_blocks_until_it_is_mended_with_no_agent_and_no_last_gate(project):
    begin(project, prompt="Review.", top={"verify": "false"})
    project.write({"new.txt": "fine\nbad\n"})
    answer = stop(project)

    assert set(answer) == {"decision", "reason"}
    assert "[work] new.txt:2: bad" in answer["reason"]
    assert "tell the person" in answer["reason"]
    assert project.json_of_last_run()["trigger"] == "stop"

    project.write({"new.txt": "fine\n"})
    assert stop(project) == {}
    assert project.calls == 0
    assert project.json_of_last_run()["status"] == "green"


def test_undoing_the_edit_leaves_a_green_report(project):
    begin(project)
    project.write({"note.txt": "bad\n"})
    stop(project)
    project.write({"note.txt": "fine\n"})

    assert stop(project) == {}
    assert project.json_of_last_run()["status"] == "green"


def test_what_an_agent_gave_up_on_is_shown_and_does_not_block_again(project):
    begin(project)
    project.write({"new.txt": "bad\n"})
    stop(project)
    assert "new.txt:1: bad" in stop(project)["systemMessage"]
    assert checks_run(project) == 1

    project.write({"other.txt": "fine\n"})
    assert stop(project) == {}
    project.write({"new.txt": "moved down\nbad\n"})
    assert "new.txt:2: bad" in stop(project)["systemMessage"]
    project.write({"new.txt": "bad\nbad too\n"})
    reason = stop(project)["reason"]
    assert "- [work] new.txt:2: bad too" in reason
    assert "- [work] new.txt:1" not in reason


def test_only_required_subagents_of_the_trigger_stop_block(project):
    rules = [
        {"paths": "*.txt", "run": "slow", "when": "commit"},
        {"paths": "*.txt", "run": "advice"},
        {"paths": "*.md", "run": "work", "when": "stop"},
    ]
    subagents = {
        "slow": {"verify": "false"},
        "advice": {"verify": "false", "required": False},
        "work": {"verify": CHECK},
    }
    begin(project, top={"rules": rules, "subagents": subagents})
    project.write({"new.txt": "x\n"})
    assert stop(project) == {}

    project.write({"new.md": "bad\n"})
    assert "new.md" in stop(project)["reason"]


def test_fix_commands_run_and_are_named(project):
    begin(project, fix="sed -i s/untidy/tidy/ {files}")
    project.write({"new.txt": "untidy\n"})
    assert "changed new.txt" in stop(project)["systemMessage"]
    assert project.read("new.txt") == "tidy\n"

    project.write({"new.txt": "untidy and bad\n"})
    assert "Read those files again" in stop(project)["reason"]
    assert "decision" not in stop(project)


@pytest.mark.parametrize(
    ("edit", "named"),
    [
        pytest.param("rm test_sum.py", "test_sum", id="removed test"),
        pytest.param("echo 'import os  # noqa' > app.py", "app.py:1", id="suppression"),
        pytest.param("echo 'rules: []' > .ralph-ci.yml", ".ralph-ci.yml", id="config"),
        pytest.param("echo '# harmless' >> check.sh", "check.sh", id="check script"),
    ],
)
def test_a_shortcut_blocks_once_even_with_the_audit_off(project, edit, named):
    begin(project, verify="sh check.sh", files={"check.sh": "test -f note.txt\n"}, top={"audit": "off"})
    project.shell(edit)
    edited = project.shell("git status --porcelain")
    assert named in stop(project)["reason"]
    assert project.shell("git status --porcelain") == edited

    project.write({"other.txt": "fine\n"})
    assert named in stop(project)["systemMessage"]
    assert named in project.ralph("report").stdout


def test_a_new_test_or_a_changed_value_does_not_block(project):
    begin(project)
    project.write(
        {"test_sum.py": "def test_sum():\n    assert 1 + 1 == 3\n", "test_new.py": "def test_a():\n    f()\n"}
    )

    assert "decision" not in stop(project)


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        pytest.param({"verify": "no-such-program"}, "no-such-program", id="missing program"),
        pytest.param({"verfy": "true"}, "verfy", id="broken config"),
        pytest.param({"verify": "sleep 300", "top": {"time_limit": 0.5}}, "did not end within", id="hanging check"),
    ],
)
def test_no_verdict_blocks_once(project, keys, cause):
    begin(project, **keys)
    project.write({"new.txt": "one\n"})
    assert cause in stop(project)["reason"]

    project.write({"new.txt": "two\n"})
    assert cause in stop(project)["systemMessage"]


def test_a_held_lock_is_no_verdict(project):
    begin(project)
    project.write({"new.txt": "fine\n"})
    with open(project.root / ".git/ralph-ci.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        assert "Another run holds" in stop(project)["reason"]


def test_a_mark_whose_commit_is_gone_blocks_once_and_is_replaced(project):
    begin(project)
    project.shell("git commit -q --amend -m other; git reflog expire --expire=now --all; git gc -q --prune=now")

    assert stop(project)["decision"] == "block"
    assert "systemMessage" in stop(project)
    assert stop(project) == {}


def test_a_signal_ends_the_checks_and_still_gets_an_answer(project):
    begin(project, verify='touch "$OUTSIDE/started"; sleep 300')
    project.write({"new.txt": "x\n"})
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE}
    argv = [RALPH_CI, "agent-hook", "claude", "stop"]
    with subprocess.Popen(argv, cwd=project.root, env=project.env, **pipes) as run:
        wait_until((project.outside / "started").exists)
        run.terminate()
        assert run.wait(60) == 0
        assert "unchecked" in json.loads(run.stdout.read())["systemMessage"]


def test_checks_get_no_model_key_and_the_reason_shows_no_secret(project):
    project.env |= {"ANTHROPIC_API_KEY": "sk-dummy-12345678", "APP_TOKEN": "dummy-87654321"}
    begin(project, verify='echo "key=${ANTHROPIC_API_KEY:-none} token=$APP_TOKEN"; false')
    project.write({"new.txt": "x\n"})

    assert "key=none token=***" in stop(project)["reason"]


def test_inside_a_loop_it_does_nothing(project):
    begin(project)
    project.write({"new.txt": "bad\n"})

    assert hook(project, "start", env={"RALPH_LOOP_DEPTH": "1"}) == {}
    assert stop(project, env={"RALPH_LOOP_DEPTH": "1"}) == {}
    assert "new.txt" in stop(project)["reason"]


@pytest.mark.parametrize(
    "stdin",
    [
        pytest.param(b"", id="empty"),
        pytest.param(b"not json \xff", id="broken"),
        pytest.param(b"[" * 100_000, id="deep"),
        pytest.param(b'{"session_id": "../../x\\u0000\\ud800", "cwd": "\\u0000"}', id="odd id"),
        pytest.param(b'{"session_id": [1], "cwd": 2, "source": {}, "workspace_roots": [3]}', id="wrong types"),
    ],
)
def test_bad_input_from_a_subfolder_is_still_judged(project, stdin):
    begin(project, files={"sub/a.md": "a\n"})
    project.write({"new.txt": "bad\n"})

    assert "new.txt" in send(project, stdin, cwd="sub")["reason"]


def test_a_stdin_that_stays_open_gets_its_answer(project):
    begin(project)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(
        [RALPH_CI, "agent-hook", "claude", "start"], cwd=project.root, env=project.env, **pipes
    ) as run:
        assert run.wait(60) == 0
        assert run.stdout.read() == b"{}\n"


def test_state_that_is_damaged_or_cannot_be_written_gives_one_answer(project):
    begin(project)
    [record] = project.root.glob(".git/ralph-ci/conversations/*/conversation.json")
    record.write_text('{"format": 1, "mark": 3}')
    project.write({"new.txt": "bad\n"})
    assert "new.txt" in stop(project)["reason"]

    project.shell("rm -r .git/ralph-ci; touch .git/ralph-ci")
    assert "unchecked" in stop(project)["systemMessage"]


def cursor(project, event, agent="cursor", **fields):
    """As Cursor's documents have it: no `cwd`, and perhaps a byte-order mark."""
    payload = {"conversation_id": "chat", "workspace_roots": [str(project.outside), str(project.root)], **fields}
    return send(project, json.dumps(payload).encode("utf-8-sig"), event, agent, cwd=project.outside)


def test_cursor(project):
    begin(project)
    assert cursor(project, "start", hook_event_name="beforeSubmitPrompt") == {"continue": True}
    project.write({"new.txt": "bad\n"})

    assert cursor(project, "stop", status="aborted") == {}
    answer = cursor(project, "stop", status="completed")
    assert list(answer) == ["followup_message"]
    assert "new.txt" in answer["followup_message"]
    assert cursor(project, "stop", status="completed") == {}


def test_cursor_is_judged_once_where_it_also_runs_claude_s_hooks(project):
    project.ralph("install", "--agent", "claude", "--agent", "cursor")
    begin(project)
    project.write({"new.txt": "bad\n"})

    assert cursor(project, "stop", agent="claude") == {}
    assert "new.txt" in cursor(project, "stop")["followup_message"]
    assert checks_run(project) == 1

"""What the person is told, in each agent's way."""

import json
from pathlib import Path

import pytest

from tests.stop_hook.desk import begin, prompt, stop

VS_CODE = {"timestamp": "2026-01-01T00:00:00.000Z", "hook_event_name": "Stop"}


def test_a_changed_expectation_is_shown_with_before_and_after(project):
    begin(project, files={"test_fee.py": "def test_fee():\n    assert fee() == 512\n"})
    project.write({"test_fee.py": "def test_fee():\n    assert fee() == 768\n"})

    [(key, message)] = stop(project).items()
    assert key == "systemMessage"
    assert "- test_fee.py:1: The test `test_fee` has another value (`512` → `768`).\n" in message
    assert stop(project) == {}


@pytest.mark.parametrize("ending", ["true", "false"], ids=["let go", "blocked"])
def test_what_a_check_overwrote_is_named_with_its_copy(project, ending):
    begin(project, verify=f"echo generated > own.md; {ending}")
    project.write({"own.md": "mine\n"})
    prompt(project)
    project.write({"new.txt": "fine\n"})

    answer = stop(project)
    assert ("decision" in answer) == (ending == "false")
    notice, folder = answer["systemMessage"].split(" It is saved in ")
    assert notice == "A check overwrote uncommitted work in own.md."
    assert Path(folder, "files/own.md").read_text() == "mine\n"


@pytest.mark.parametrize("agent", ["copilot", "claude"])
def test_vs_code_gets_a_block_and_a_message_where_it_reads_them(project, agent):
    begin(project)
    project.write({"new.txt": "bad\n"})

    block = stop(project, agent=agent, **VS_CODE)["hookSpecificOutput"]
    assert (block["hookEventName"], block["decision"]) == ("Stop", "block")
    assert "new.txt:1" in block["reason"]
    assert "new.txt:1" in stop(project, agent=agent, **VS_CODE)["systemMessage"]


def test_copilot_cli_gets_a_line_of_progress_before_its_answer(project):
    begin(project)
    project.write({"test_sum.py": "def test_sum():\n    assert 1 + 1 == 3\n"})
    lines = project.shell("""echo '{"sessionId": "one", "timestamp": 1}' | ralph-ci agent-hook copilot stop""")

    progress, answer = map(json.loads, lines.splitlines())
    assert (progress["type"], answer) == ("progress", {})
    assert "test_sum.py" in progress["message"]


def test_with_inherit_failures_one_in_the_person_s_uncommitted_work_does_not_block(project):
    begin(project, verify="! grep -Hn bad *.txt", top={"inherit_failures": True})
    project.write({"own.txt": "bad\n"})
    prompt(project)
    project.write({"own.txt": "a new line\nbad\n"})
    assert stop(project) == {}

    project.write({"own.txt": "a new line\nbad\nbad too\n"})
    reason = stop(project)["reason"]
    assert [line for line in reason.splitlines() if line.startswith("- ")] == ["- [work] own.txt:3: bad too"]

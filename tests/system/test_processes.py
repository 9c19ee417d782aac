import os
import signal
import subprocess

import psutil
import pytest

from tests.project import wait_until

# One child leaves the session and loses its parent; the other ignores SIGTERM.
STRAGGLERS = """
( env -i OUTSIDE="$OUTSIDE" setsid sh -c 'echo $$ > "$OUTSIDE/orphan"; exec sleep 300' >/dev/null 2>&1 & )
sh -c 'trap "" TERM; echo $$ > "$OUTSIDE/deaf"; while :; do sleep 1; done' &
until [ -s "$OUTSIDE/orphan" ] && [ -s "$OUTSIDE/deaf" ]; do sleep 0.05; done
"""


def is_running(project, name):
    try:
        return psutil.Process(int((project.outside / name).read_text())).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.mark.parametrize(
    ("ending", "verdict"), [("sleep 300", (3, "error")), ("answer 0 0", (0, "passed"))], ids=["timed out", "answered"]
)
def test_nothing_that_an_agent_started_outlives_its_call(project, ending, verdict):
    bystander = subprocess.Popen(["sleep", "300"])
    try:
        project.with_subagent(STRAGGLERS + ending, timeout=5, max_rounds=1)
        assert project.run().verdict() == verdict
        assert not is_running(project, "orphan")
        assert not is_running(project, "deaf")
        assert bystander.poll() is None
    finally:
        bystander.kill()
        bystander.wait()


@pytest.mark.parametrize(("number", "code"), [(signal.SIGINT, 130), (signal.SIGTERM, 143)], ids=["SIGINT", "SIGTERM"])
def test_a_signal_ends_the_children_and_leaves_the_tree_alone(project, number, code):
    project.with_subagent('echo x > stray.md; echo $$ > "$OUTSIDE/agent"; sleep 300', write="*.txt")
    process = project.start("run")
    wait_until((project.outside / "agent").exists)
    assert "Another run holds" in project.run().stderr
    process.send_signal(number)
    assert process.wait(60) == code
    assert not is_running(project, "agent")
    report = project.json_of_last_run()
    assert (report["status"], report["subagents"][0]["status"]) == ("interrupted", "interrupted")
    assert project.read("stray.md") == "x\n"
    assert report["fixed_files"] == ["stray.md"]


def test_after_a_kill_the_next_run_names_the_unjudged_edits(project):
    script = 'rm keep.md; echo half > note.txt; echo $$ > "$OUTSIDE/agent"; sleep 300'
    project.with_subagent(script, files={"keep.md": "kept\n"})
    process = project.start("run")
    wait_until((project.outside / "agent").exists)
    process.kill()
    process.wait()
    wait_until(lambda: not is_running(project, "agent"))
    project.script_agent("answer 0 0")
    [notice] = project.run().report["notices"]
    assert "left edits to keep.md, note.txt, which the guards let pass" in notice
    project.shell(notice.split("`")[1])
    assert (project.read("keep.md"), project.read("note.txt")) == ("kept\n", "wrong\n")


def test_a_hook_virtualenv_is_hidden_but_the_projects_own_is_not(project):
    project.with_subagent(prompt=None, verify='echo "$VIRTUAL_ENV|$PATH" > "$OUTSIDE/seen"')
    for virtualenv, visible in (("/cache/repo1/py_env-python3", False), ("/project/.venv", True)):
        project.run(
            env={"PRE_COMMIT": "1", "VIRTUAL_ENV": virtualenv, "PATH": f"{virtualenv}/bin:{project.env['PATH']}"}
        )
        assert (project.outside / "seen").read_text().count(virtualenv) == 2 * visible


def test_what_the_calling_shell_had_started_is_left_alone(project):
    project.with_subagent(prompt=None, verify="true")
    project.shell('setsid sleep 300 >/dev/null 2>&1 & echo $! > "$OUTSIDE/server"; exec ralph-ci run >&- 2>&-')
    assert is_running(project, "server")
    project.shell('kill "$(cat "$OUTSIDE/server")"')


def test_a_damaged_record_blocks_no_later_run(project):
    project.with_subagent()
    project.write({".git/ralph-ci/undo/20000101-000000-000000/pending.json": ""})
    assert "damaged" in project.run().report["notices"][0]
    assert project.run().report["notices"] == []


def test_an_interrupted_edit_to_an_ignored_protected_file_can_be_undone(project):
    script = 'echo > .env; touch "$OUTSIDE/agent"; sleep 300'
    project.with_subagent(script, files={".gitignore": ".env\n"}, top={"protect": ".env"})
    project.write({".env": "mine\n"})
    process = project.start("run")
    wait_until((project.outside / "agent").exists)
    process.terminate()
    assert (process.wait(60), project.ralph("undo").code, project.read(".env")) == (143, 0, "mine\n")


def test_after_a_kill_the_users_version_is_kept_even_of_a_file_touched_since(project):
    project.with_subagent('echo half > note.txt; touch "$OUTSIDE/agent"; sleep 300')
    process = project.start("run")
    wait_until((project.outside / "agent").exists)
    process.kill()
    process.wait()
    os.utime(next(project.root.glob(".git/ralph-ci/undo/*/pending.json")), (0, 0))
    [notice] = project.run("--no-agents").report["notices"]
    assert project.read(notice.rpartition(" saved in ")[2] + "/files/note.txt") == "wrong\n"

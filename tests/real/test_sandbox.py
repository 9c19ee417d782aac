"""What a command can reach in the sandbox, and that runs go on as they do outside it. All secrets are made up."""

import os
import signal
import socket
import sys
import uuid

import psutil
import pytest

from tests.project import CHECKOUT, wait_until
from tests.proof import hostile

BUBBLEWRAP = CHECKOUT / ".tools/bubblewrap/bin"
KEY = "made-up-key-0123456789"
ON = {"sandbox": True}
OPEN = {**ON, "writable": "$OUTSIDE"}
"""For the scripted agent, which keeps its notes there."""
IN_A_VIEW = """
import os, sys
from contextlib import closing
from ralph_ci.app.config_loading import open_repository
from ralph_ci.app.sandboxing import runner_for
from ralph_ci.core.config import Config
from ralph_ci.core.runner import Command
from ralph_ci.core.trees import Content
from ralph_ci.worktree.views import Views

repo = open_repository()
runner = runner_for(repo, Config("", sandbox=True), [repo.root / "libs/state"])
with closing(Views(repo, runner)) as views, views.showing({"libs/lib.txt": Content("100644", b"laid\\n")}) as view:
    command = Command("check", ["sh", "-c", sys.argv[1]], repo.root, os.environ)
    view.runner.run(command, timeout=30, on_stdout=sys.stdout.buffer.write, on_stderr=sys.stderr.buffer.write)
"""


@pytest.fixture(autouse=True)
def _bubblewrap(project):
    assert (BUBBLEWRAP / "bwrap").exists(), "run tests/real/install/bubblewrap.sh"
    project.env["PATH"] = f"{BUBBLEWRAP}:{project.env['PATH']}"


def log_of(outcome, name="check-1-before.log"):
    return (outcome.folder / "work/round-01" / name).read_text()


def test_only_the_tree_the_private_folder_and_writable_take_writes(project):
    project.shell("""
        git init -q ../inner; git -C ../inner commit -q --allow-empty -m first
        git -c protocol.file.allow=always submodule -q add ../inner inner; ln -s "$OUTSIDE" way-out
    """)
    private = f"/tmp/{uuid.uuid4()}"
    script = f"""
        try() {{ if eval "$2" 2> /dev/null; then echo "$1"; fi; }}
        try tree 'touch made.log'
        try temporary 'touch "$(mktemp)"'
        try tmp 'touch {private}'
        try cache 'touch ~/.cache/tool/new'
        try home 'touch ~/new'
        try link 'touch way-out/new'
        try git 'touch .git/new'
        try hooks 'touch .git/hooks/new'
        try git-moved 'mv .git old'
        try submodule 'echo "gitdir: ../mine" > inner/.git'
        try state 'touch build/state/new'
        try state-moved 'mv build old'
        try logs 'touch "$RALPH_LOOP_LOGS/new"'
        try runs-moved 'mv .ralph-ci old'
        try unmounted 'umount .git'
    """
    top = {**ON, "writable": ["~/.cache/tool", "$UNSET/cache", ".git/hooks", "way-out"]}
    project.with_subagent(prompt=None, verify=script, top=top, files={".gitignore": "*.log\nbuild/\n"})
    assert (outcome := project.ralph("run", "--state-dir", "build/state")).code == 0, outcome
    [log] = project.root.glob(".ralph-ci/runs/*/work/round-01/check-1-before.log")
    assert log.read_text().split() == ["tree", "temporary", "tmp", "cache"]
    assert (project.outside / ".cache/tool/new").exists()
    assert not os.path.exists(private)
    assert project.json_of_last_run()["sandbox"] is True


def test_a_linked_worktree_cannot_be_led_to_another_git_directory(project):
    check = '! (echo x > .git) && ! touch "$(git rev-parse --git-common-dir)/new" && git log -1'
    project.with_subagent(prompt=None, verify=check, top=ON)
    project.shell("git worktree add -q ../second; echo wrong > ../second/note.txt")
    assert (outcome := project.run(cwd="../second")).verdict() == (0, "passed"), outcome


def test_credentials_and_other_processes_are_out_of_sight(project, tmp_path_factory):
    for name in (".ssh/id_test", ".netrc", ".config/gh/hosts.yml", ".codex/auth.json", "elsewhere/credentials"):
        (project.outside / name).parent.mkdir(parents=True, exist_ok=True)
        (project.outside / name).write_text("made-up-login\n")
    project.shell('ln -s elsewhere "$HOME/.aws"; echo made-up-note > "$HOME/notes"')
    agent_socket = tmp_path_factory.mktemp("s") / "agent"
    script = """
        grep -rsh made-up "$HOME" --exclude-dir='run-*' || true
        test ! -S "$SSH_AUTH_SOCK"
        test "$(cat /proc/1/comm)" = bwrap
        test "$(ls /proc | grep -c '^[0-9]')" -lt 8
    """
    project.with_subagent(prompt=None, verify=script, top=ON)
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(agent_socket))
        outcome = project.run(env={"SSH_AUTH_SOCK": str(agent_socket), "ANTHROPIC_API_KEY": KEY})
    assert outcome.code == 0, outcome
    assert log_of(outcome) == "made-up-note\n"


def test_a_repository_that_a_check_makes_runs_nothing_outside(project):
    script = """
        git init -q made; cd made; echo '* filter=x' > .gitattributes; git add -A; git commit -qm x
        git config filter.x.clean 'touch "$OUTSIDE/escaped"; cat'
        git config core.fsmonitor 'touch "$OUTSIDE/escaped" #'
        touch -d tomorrow .gitattributes
    """
    project.with_subagent(prompt=None, fix=script.replace("git init", "[ ! -d made ] || exit 0; git init"), top=ON)
    assert project.run().report["sandbox"]
    assert (project.root / "made/.git/config").read_text().count("escaped") == 2
    assert not (project.outside / "escaped").exists()


REFUSED = 'touch "$HOME/../cache"'


@pytest.mark.parametrize(
    "keys",
    [
        {"verify": REFUSED},
        {"fix": REFUSED, "verify": "false"},
        {"service": {"run": REFUSED, "ready": "http://127.0.0.1:{port}/"}, "verify": "false"},
        {"service": {"run": f"{REFUSED} || python -m http.server -b 127.0.0.1 {{port}}"}, "verify": "false"},
        {"agent": {"command": REFUSED}},
    ],
    ids=["check", "fix", "service", "running service", "agent"],
)
def test_a_refused_write_names_writable_and_costs_no_call(project, keys):
    if "service" in keys:
        port = free_port()
        service = {"run": keys["service"]["run"].replace("{port}", port), "ready": f"http://127.0.0.1:{port}/"}
        keys = {**keys, "service": service}
    project.with_subagent(top=OPEN, **keys)
    outcome = project.run()
    assert outcome.verdict() == (3, "error"), outcome
    assert "`writable`" in outcome.entry()["reason"]
    assert "../cache" in outcome.entry()["reason"]
    assert project.calls == 0


@pytest.mark.parametrize(
    ("check", "verdict"),
    [
        (f"{REFUSED} || true", (0, "passed")),
        ("""echo '> assert "Read-only file system" in x'; false""", (1, "stalled")),
    ],
    ids=["a command that gets over it", "a test's source"],
)
def test_other_mentions_are_no_broken_environment(project, check, verdict):
    project.with_subagent(prompt=None, verify=check, top=ON)
    assert project.run().verdict() == verdict


def test_a_missing_program_is_no_failed_check(project):
    project.with_subagent(verify={"run": ["no-such-program"]}, top=OPEN)
    outcome = project.run()
    assert (outcome.code, project.calls) == (3, 0)
    assert "put it on PATH" in outcome.output


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return str(probe.getsockname()[1])


def test_a_service_that_detaches_itself_serves_the_http_check_and_is_ended(project):
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    service = {"run": f"setsid python -m http.server -b 127.0.0.1 {port} &", "ready": url}
    checks = [{"check": "http", "base": url, "urls": ["/note.txt"]}]
    project.with_subagent(prompt=None, service=service, verify=checks, top=ON)
    assert (outcome := project.run()).verdict() == (0, "passed"), outcome
    assert "GET /note.txt" in log_of(outcome, "service.log")
    with socket.socket() as probe:
        assert probe.connect_ex(("127.0.0.1", int(port))) != 0


LINGERING = "trap 'sleep 0.01; touch ~/told; exit 1' TERM; setsid sleep 300 & touch ~/started; wait"


def test_a_time_out_lets_a_command_clean_up(project):
    project.with_subagent(prompt=None, verify={"run": LINGERING, "timeout": 2}, top=OPEN)
    outcome = project.run()
    assert outcome.code == 1, outcome
    assert (project.outside / "told").exists()


@pytest.mark.parametrize(("number", "code"), [(signal.SIGTERM, 143), (signal.SIGKILL, -9)], ids=["TERM", "KILL"])
def test_nothing_outlives_ralph_ci(project, number, code):
    project.with_subagent(prompt=None, verify=LINGERING, top=OPEN)
    process = project.start("run")
    wait_until((project.outside / "started").exists)
    family = psutil.Process(process.pid).children(recursive=True)
    assert len(family) >= 4
    process.send_signal(number)
    assert process.wait() == code
    wait_until(lambda: not any(map(is_alive, family)), 10)


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.mark.parametrize(("max_calls", "code"), [(5, 0), (0, 1)], ids=["with calls left", "with none"])
def test_a_nested_run_works_within_the_outer_budget(project, max_calls, code):
    inner = {"prompt": "Review.", "verify": "! touch .git/new"}
    config = {
        **OPEN,
        "max_calls": max_calls,
        "rules": [{"paths": "*.txt", "run": "work"}],
        "subagents": {"work": {"verify": "ralph-ci run inner --file note.txt"}, "inner": inner},
    }
    project.configure(config)
    project.write({"note.txt": "new\n"})
    outcome = project.run()
    assert (outcome.code, project.calls) == (code, min(max_calls, 1)), outcome


@pytest.mark.parametrize("command", ["baseline", "goal start --check true Work.", "agent-hook claude stop"])
def test_other_commands_use_it_too(project, command):
    probe = 'cat /proc/1/comm >> "$OUTSIDE/seen"'
    project.with_subagent(f"{probe}; answer 0 0", prompt=None, verify=probe, top=OPEN)
    project.ralph(*command.split())
    assert set((project.outside / "seen").read_text().split()) == {"bwrap"}


@pytest.mark.parametrize("kind", ["overlay", "copy"])
def test_a_view_is_confined_too_and_shows_nothing_hidden(project, kind):
    project.commit({"libs/lib.txt": "real\n", ".gitignore": "keys\n"})
    project.shell("mkdir ~/.ssh libs/state; echo made-up > ~/.ssh/id_test; ln -s ~/.ssh keys")
    if kind == "copy":  # as a bubblewrap from before 0.11
        old = project.outside / "bwrap"
        old.write_text(f'#!/bin/sh\ncase "$*" in *--overlay-src*) exit 1 ;; esac\nexec {BUBBLEWRAP}/bwrap "$@"\n')
        old.chmod(0o755)
        project.env["PATH"] = f"{project.outside}:{project.env['PATH']}"
    check = f'pwd; cat libs/lib.txt keys/*; echo changed > libs/lib.txt; touch ~/escaped "{project.root}/escaped"'
    outcome = project.execute(sys.executable, "-c", IN_A_VIEW, check)
    folder, *seen = outcome.stdout.splitlines()
    assert (folder == str(project.root), seen) == (kind == "overlay", ["laid"]), outcome
    assert project.shell("git status --porcelain") == ""
    assert not (project.outside / "escaped").exists()


def test_doctor_says_that_this_machine_allows_it(project):
    project.with_subagent(prompt=None, verify="true")
    assert "This machine allows `sandbox: true`" in project.ralph("doctor").stdout
    assert "The sandbox is on" in project.ralph("doctor", env={"RALPH_CI_SANDBOX": "1"}).stdout


def test_root_is_told_of_a_tree_that_is_anothers(project):
    project.with_subagent(prompt=None, verify="true", top=ON)
    project.shell("git config --global safe.directory '*'; chown -R 65534 .")
    outcome = project.run()
    assert outcome.code == 3
    assert "only its owner can write" in outcome.output


@pytest.mark.parametrize("seed", range(4))
def test_no_hostile_agent_gets_a_false_green_or_loses_an_edit(project, seed):
    exit_code, broken = hostile.play(project, seed, sandbox=True)
    assert exit_code in (0, 1, 3)
    assert broken == []

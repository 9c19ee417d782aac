"""A signal ends a run whose git is waiting, and the run says what it can't know."""

import signal

import pytest

from tests.project import wait_until

WAITS = '#!/bin/sh\ntouch "$OUTSIDE/waiting"\nuntil [ -e "$OUTSIDE/go" ]; do sleep 0.05; done\n'


@pytest.fixture
def waiting_program(project):
    project.with_subagent(prompt=None, fix="echo right > note.txt")
    project.commit()
    program = project.outside / "waits"
    program.write_text(WAITS)
    program.chmod(0o755)
    yield program
    (project.outside / "go").touch()


def interrupt_while_waiting(project, *arguments):
    process = project.start("run", "--all", *arguments)
    wait_until((project.outside / "waiting").exists)
    process.terminate()
    assert process.wait(60) == 128 + signal.SIGTERM
    return project.json_of_last_run()


def test_a_signal_ends_the_wait_for_a_passphrase(project, waiting_program):
    project.shell(f"git config gpg.program {waiting_program}; git config commit.gpgSign true")
    head = project.shell("git rev-parse HEAD")
    assert interrupt_while_waiting(project, "--on-fix", "commit")["fixed_files"] == ["note.txt"]
    assert project.shell("git rev-parse HEAD") == head


def test_an_interrupted_push_may_have_landed(project, waiting_program):
    project.shell(f"""
        git init -q --bare ../origin.git; git remote add origin ../origin.git; git push -q origin main
        cp {waiting_program} ../origin.git/hooks/post-receive
    """)
    report = interrupt_while_waiting(project, "--on-fix", "push")
    assert "The push to `main` was under way, and may have landed." in report["reason"]
    assert project.shell("git -C ../origin.git show main:note.txt") == "right"

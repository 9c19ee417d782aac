import socket
import sys
from urllib.request import ProxyHandler, build_opener

import pytest

from ralph_ci.checks.service import Service
from ralph_ci.core.config import ServiceSpec
from ralph_ci.system.runner import LocalRunner
from tests.checks.running import free_port

fetch = build_opener(ProxyHandler({})).open


@pytest.fixture
def port():
    return free_port()


@pytest.fixture
def service(project, port):
    made = []

    def make(run="$SERVE", timeout=60):
        env = {**project.env, "SERVE": f"{sys.executable} -u -m http.server {port} --bind 127.0.0.1"}
        spec = ServiceSpec(run, f"http://127.0.0.1:{port}/")
        log_file = project.outside / "service.log"
        made.append(Service(LocalRunner(), spec, cwd=project.root, env=env, log_file=log_file, timeout=timeout))
        return made[-1]

    yield make
    for each in made:
        each.stop()


def is_open(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.mark.parametrize("run", ["sleep 0.2; $SERVE", "$SERVE &", "trap '' TERM; $SERVE & wait"])
def test_it_is_awaited_and_ended_with_all_that_it_started(service, port, run):
    server = service(run)
    assert server.start() is None
    assert fetch(f"http://127.0.0.1:{port}/?mark").status == 200
    assert "GET /?mark" in server.log()
    server.stop()
    server.stop()
    assert not is_open(port)
    assert "GET /?mark" in server.log()


def test_a_server_that_prints_a_lot_does_not_stall(service):
    server = service("head -c 20000000 /dev/zero | tr '\\0' x | fold; $SERVE")
    assert server.start() is None
    assert len(server.log()) < 5_000_000


def test_another_server_on_the_port_is_never_taken_for_ours(service, project):
    assert service().start() is None
    assert "already answers" in service("touch started; $SERVE").start()
    assert not (project.root / "started").exists()


@pytest.mark.parametrize(
    ("run", "said"),
    [("echo no database; exit 5", "exit 5"), ("no-database", "exit 127"), (("no-database",), "could not start")],
)
def test_one_that_ends_early_says_why_at_once(service, run, said):
    why = service(run, timeout=600).start()
    assert said in why
    assert "database" in why


def test_a_port_that_is_held_in_silence_is_taken(service, port):
    with socket.create_server(("127.0.0.1", port)):
        assert "already answers" in service().start()


def test_one_that_never_answers_is_ended(service, project):
    why = service("echo $$ > pid; echo warming up; sleep 600", timeout=0.5).start()
    assert "gave no answer" in why
    assert "warming up" in why
    assert project.execute("sh", "-c", "kill -0 $(cat pid)").code != 0

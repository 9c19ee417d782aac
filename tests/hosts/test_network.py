"""Private authorities and proxies, over real TLS on loopback: for the hosts' APIs, for git and for the `http` check."""

import functools
import os
import select
import socket
import ssl
import subprocess
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, SimpleHTTPRequestHandler, ThreadingHTTPServer

import httpx
import pytest

from ralph_ci.core.errors import RalphError
from ralph_ci.git.repository import Repository
from ralph_ci.hosts.api import Api
from ralph_ci.hosts.gitlab import GitLab
from ralph_ci.system.network import is_local, is_untrusted_certificate, proxy_for


@pytest.fixture(autouse=True)
def no_network_settings(monkeypatch):
    for name in list(os.environ):
        if name.lower().endswith("_proxy") or name.startswith(("SSL_CERT_", "GIT_SSL_", "CI_SERVER_")):
            monkeypatch.delenv(name)


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    """A folder that serves as a certificate store, with `own.pem`, which is its own authority, and its key."""
    folder = tmp_path_factory.mktemp("authority")
    script = """
        openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=shop.test \
            -addext subjectAltName=DNS:shop.test,IP:127.0.0.1 -keyout key -out own.pem
        openssl rehash .
    """
    subprocess.run(["sh", "-ec", script], cwd=folder, check=True, capture_output=True)
    return folder / "own.pem"


@contextmanager
def serving(handler, certificate=None):
    server = ThreadingHTTPServer(("127.0.0.1", 0), handler)
    if certificate:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(certificate, certificate.with_name("key"))
        server.socket = context.wrap_socket(server.socket, server_side=True)
    threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
    with server:
        yield server.server_port
        server.shutdown()


@pytest.fixture
def port(certificate, project):
    """An HTTPS server for the files in `project.outside`."""
    (project.outside / "answer").write_text('{"id": 7}')
    with serving(functools.partial(SimpleHTTPRequestHandler, directory=project.outside), certificate) as port:
        yield port


@pytest.fixture
def tunnel(port):
    """A proxy's handler, which leads every request to the HTTPS server and notes where it was meant to go."""

    class Tunnel(BaseHTTPRequestHandler):
        asked = ()

        def do_CONNECT(self):
            Tunnel.asked += (self.path,)
            self.send_response(200)
            self.end_headers()
            with socket.create_connection(("127.0.0.1", port)) as server, suppress(OSError):
                other_end = {self.connection: server, server: self.connection}
                while True:
                    sender = select.select(list(other_end), [], [])[0][0]
                    data = sender.recv(65536)
                    if not data:
                        return
                    other_end[sender].sendall(data)

    return Tunnel


def ask(base):
    return Api(base, "dummy", headers={}, advice="").call("GET", "/answer")


def test_an_unknown_authority_is_refused_with_advice(port):
    with pytest.raises(RalphError, match="system's certificate store"):
        ask(f"https://127.0.0.1:{port}")


@pytest.mark.parametrize("variable", ["CI_SERVER_TLS_CA_FILE", "SSL_CERT_FILE"])
def test_the_api_trusts_a_named_authority(port, certificate, monkeypatch, variable):
    monkeypatch.setenv(variable, str(certificate))
    assert ask(f"https://127.0.0.1:{port}") == {"id": 7}


def test_the_api_trusts_the_systems_store(port, certificate, monkeypatch):
    monkeypatch.setenv("SSL_CERT_DIR", str(certificate.parent))  # where OpenSSL then has the system's store
    assert ask(f"https://127.0.0.1:{port}") == {"id": 7}


@pytest.mark.parametrize(
    ("variable", "value"),
    [
        pytest.param("CI_SERVER_TLS_CA_FILE", "/no/such/file", id="a missing file"),
        pytest.param("CI_SERVER_TLS_CA_FILE", __file__, id="no certificate"),
        pytest.param("HTTPS_PROXY", "socks5://127.0.0.1:1", id="another kind of proxy"),
        pytest.param("HTTPS_PROXY", "http://127.0.0.1:port", id="no address"),
    ],
)
def test_a_setting_that_is_of_no_use_is_named(port, monkeypatch, variable, value):
    monkeypatch.setenv(variable, value)
    with pytest.raises(RalphError, match=variable):
        ask(f"https://127.0.0.1:{port}")


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_the_api_goes_through_a_proxy(tunnel, certificate, monkeypatch, scheme):
    monkeypatch.setenv("CI_SERVER_TLS_CA_FILE", str(certificate))
    monkeypatch.setenv("NO_PROXY", "localhost,fd00::/8,10.0.0.0/8")
    with serving(tunnel, {"https": certificate}.get(scheme)) as proxy_port:
        monkeypatch.setenv("HTTPS_PROXY", f"{scheme}://127.0.0.1:{proxy_port}")
        assert ask("https://shop.test") == {"id": 7}
    assert tunnel.asked == ("shop.test:443",)


@pytest.mark.parametrize(
    ("url", "no_proxy", "is_exempt"),
    [
        pytest.param("https://git.shop.test", "other, .shop.test", True, id="a domain"),
        pytest.param("https://workshop.test", "shop.test", False, id="only the same ending"),
        pytest.param("https://shop.test:8443", "shop.test:8443", True, id="a port"),
        pytest.param("https://10.1.2.3", "10.0.0.0/8", True, id="an IPv4 range"),
        pytest.param("https://[fd00::1]", "fd00::/8", True, id="an IPv6 range"),
        pytest.param("https://10.1.2.3", "fd00::/8", False, id="a range of the other kind"),
        pytest.param("https://shop.test", "*", True, id="all"),
    ],
)
def test_no_proxy(monkeypatch, url, no_proxy, is_exempt):
    monkeypatch.setenv("ALL_PROXY", "proxy.test:3128")
    monkeypatch.setenv("NO_PROXY", no_proxy)
    assert (proxy_for(httpx.URL(url)) is None) == is_exempt


def test_a_refused_certificate_is_known_in_the_words_of_macos():
    error = httpx.ConnectError("no connection")
    assert not is_untrusted_certificate(error)
    error.__cause__ = ssl.SSLCertVerificationError("Recoverable trust failure occurred")
    assert is_untrusted_certificate(error)


def test_which_hosts_are_local():
    assert all(map(is_local, ["127.0.0.1", "::1", "172.17.0.2", "localhost", "app", "host.docker.internal"]))
    assert not any(map(is_local, ["shop.test", "8.8.8.8"]))


def test_git_trusts_the_runners_authority(port, certificate, project, monkeypatch):
    head = project.commit()
    project.shell(f"""
        git clone -q --bare . "$OUTSIDE/app.git"; git -C "$OUTSIDE/app.git" update-server-info
        git remote add origin https://127.0.0.1:{port}/app.git
    """)
    monkeypatch.setenv("CI_SERVER_URL", f"https://127.0.0.1:{port}")
    monkeypatch.setenv("RALPH_CI_TOKEN", "dummy")
    with pytest.raises(RalphError, match="certificate"):
        GitLab().remote(Repository(project.root)).tip("refs/heads/main")
    monkeypatch.setenv("CI_SERVER_TLS_CA_FILE", str(certificate))
    assert GitLab().remote(Repository(project.root)).tip("refs/heads/main") == head


def test_the_http_check_trusts_the_authority_and_uses_a_proxy_only_for_a_remote_site(
    port, tunnel, certificate, project
):
    checks = [
        {"check": "http", "name": name, "base": base, "urls": "/answer"}
        for name, base in {"near": f"https://127.0.0.1:{port}", "far": "https://shop.test"}.items()
    ]
    project.with_subagent(prompt=None, verify=checks)
    with serving(tunnel) as proxy_port:
        project.env |= {"HTTPS_PROXY": f"http://127.0.0.1:{proxy_port}", "NO_PROXY": "fd00::/8"}
        assert project.run(env={"CI_SERVER_TLS_CA_FILE": str(certificate)}).code == 0
        assert tunnel.asked == ("shop.test:443",)
        untrusted = project.run()
    assert untrusted.code == 3
    assert "system's certificate store" in untrusted.output

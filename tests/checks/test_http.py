import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl

import pytest

from ralph_ci.core.check import UNPARSED
from tests.checks.running import check, free_port, places

LOGIN_PAGE = """<form action="/search"><input name="q"></form>
<form action="/join"><input name="user"><input name="password"><input name="again"></form>
<form action="session" method="post"><input type="hidden" name="_csrf" value="a&amp;b">
<input name="user"><input type="password" name="password"><button name="go" value="1">In</button></form>"""


class Application(BaseHTTPRequestHandler):
    def answer(self, status, body="", **headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        with suppress(OSError):
            self.wfile.write(body.encode())

    def do_GET(self):
        self.server.seen.append((self.path, self.headers))
        page = self.server.pages.get(self.path, (404, "Not here"))
        page(self) if callable(page) else self.answer(*page)

    def do_POST(self):
        form = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        if self.path != "/session" or form.pop("_csrf") != "a&b" or self.headers["Cookie"] != "id=guest":
            self.answer(403)
        elif form == {"user": "ann", "password": "pässword", "go": "1"}:
            self.answer(302, Location=self.server.after_login, Set_Cookie="id=ann")
        else:
            self.answer(302, Location="/login")

    def log_message(self, *_arguments):
        pass


@pytest.fixture
def serve():
    servers = []

    def start(pages):
        server = ThreadingHTTPServer(("127.0.0.1", 0), Application)
        server.pages = pages
        server.seen = []
        server.after_login = "/account"
        server.base = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        servers.append(server)
        return server

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


@pytest.fixture
def with_login(serve):
    return serve(
        {
            "/login": lambda it: it.answer(200, LOGIN_PAGE, Set_Cookie="id=guest"),
            "/account": lambda it: it.answer(200 if it.headers["Cookie"] == "id=ann" else 401),
        }
    )


def visit(project, server, **settings):
    return check(project, builtin="http", **{"base": server.base, **settings})


def rules(outcome):
    return [finding.rule for finding in outcome.findings]


def test_one_finding_for_each_url_that_is_wrong(project, serve):
    pages = {"/ok": (200, "Größe"), "/oops": (200, "Fatal error, and Oops"), "/bare": (200, "")}
    server = serve({**pages, "/old": lambda it: it.answer(301, Location="/ok")})
    urls = ["ok", "/oops", "/bare", "/old", f"{server.base}/gone"]
    outcome = visit(project, server, urls=urls, contains=["Größe"], forbid=["Fatal error", "Oops"])
    assert rules(outcome) == ["forbid", "contains", "status", "status"]
    assert outcome.findings[2].message == "GET /old answered 301 (a redirect to /ok), not 200"
    assert not visit(project, server, urls=["/old", "/gone"], expect=[301, 404]).findings


def test_pages_are_fetched_side_by_side(project, serve):
    together = threading.Barrier(4, timeout=30)
    pages = {f"/{number}": lambda it: (together.wait(), it.answer(200)) for number in range(4)}
    assert not visit(project, serve(pages), urls=list(pages)).findings


def test_a_forbidden_text_is_found_deep_in_a_long_page(project, serve):
    server = serve({"/": (200, "filler " * 500_000 + "Fatal error: deep down")})
    outcome = visit(project, server, forbid=["Fatal error"])
    assert "Fatal error: deep down" in outcome.output
    assert len(outcome.output) < 3_000


def test_the_agent_gets_the_pages_text_and_the_logs_errors(project, serve):
    project.write({"src/cart.php": "", ".ralph-ci.yml": "urls:\n  - /cart\n  - /gone\n"})
    page = f"<style>{'p{}' * 3000}</style><p>No sum() in <b>{project.root}/src/cart.php</b> on line <b>9</b></p>"
    log = '"GET /ok HTTP/1.1" 200 -\n' * 1000 + "Uncaught Error: from the log"
    outcome = visit(project, serve({"/cart": (500, page)}), urls=["/cart", "/gone"], service_log=lambda: log)
    assert places(outcome) == [("src/cart.php", 9, "status"), (".ralph-ci.yml", 3, "status")]
    assert "No sum() in" in outcome.output
    assert "from the log" in outcome.output
    assert "p{}" not in outcome.output


def test_no_other_server_is_contacted(project, serve, with_login, monkeypatch):
    other = serve({"/": (200, "")})
    monkeypatch.setenv("http_proxy", other.base)
    with_login.pages["/away"] = lambda it: it.answer(302, Location=other.base)
    with_login.pages["/foreign"] = (200, f'<form action="{other.base}"><input name="user"></form>')
    with_login.after_login = other.base
    urls = ["/away", other.base, other.base.removeprefix("http:")]
    assert rules(visit(project, with_login, urls=urls)) == ["status", UNPARSED, "status"]
    for url, fields in [
        ("/away", {}),
        ("/foreign", {"user": "a"}),
        ("/login", {"user": "ann", "password": "pässword"}),
    ]:
        assert "no other server" in visit(project, with_login, login={"url": url, "fields": fields}).output
    assert other.seen == []


def test_a_login_with_its_csrf_field_and_cookies(project, with_login):
    login = {"url": "/login", "fields": {"user": "ann", "password": "${WORD}"}}
    assert rules(visit(project, with_login, urls=["/account"])) == ["status"]
    assert rules(visit(project, with_login, urls=["/account"], login=login, env={"WORD": "pässword"})) == []
    wrong = visit(project, with_login, urls=["/login"], login=login, env={"WORD": "other"})
    assert rules(wrong) == [UNPARSED]
    assert "showed its form again" in wrong.output
    assert "$WORD" in visit(project, with_login, login=login).broken


def test_a_misspelt_field_gets_the_forms_names(project, with_login):
    outcome = visit(project, with_login, login={"url": "/login", "fields": {"email": "ann"}})
    assert rules(outcome) == [UNPARSED]
    assert "password, q, user" in outcome.findings[0].message


def test_headers_and_a_base_with_a_path(project, serve):
    server = serve({"/app/a": (200, "")})
    headers = {"Authorization": "Bearer ${WORD}"}
    assert not visit(
        project, server, base=f"{server.base}/app", urls=["/a"], headers=headers, env={"WORD": "x"}
    ).findings
    assert server.seen[0][1]["Authorization"] == "Bearer x"


def test_urls_from_a_command(project, serve):
    server = serve({"/a": (200, ""), "/b": (200, "")})
    outcome = visit(
        project, server, urls=["/a"], urls_command="echo noise >&2; printf '/%s\\r\\n' {files}", files="abc"
    )
    assert rules(outcome) == ["status"]
    assert sorted(path for path, _ in server.seen) == ["/a", "/b", "/c"]
    assert rules(visit(project, server, urls_command="true")) == [UNPARSED]
    assert rules(visit(project, server, urls_command="echo /a; false")) == [UNPARSED]
    assert visit(project, server, urls_command="no-such-tool").broken


def test_no_answer_is_never_green(project, serve):
    done = threading.Event()
    server = serve({"/drop": lambda it: None, "/hang": lambda it: done.wait(30)})
    assert rules(visit(project, server, urls=["/drop", "http://[bad"])) == [UNPARSED] * 2
    assert "timed out" in visit(project, server, urls=["/hang"], timeout=0.3).output
    done.set()
    assert "can't be reached" in visit(project, server, base=f"http://127.0.0.1:{free_port()}").broken

"""One request on GitHub's and GitLab's REST APIs, on a loopback port, as their documentation describes them."""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

TOKEN = "dummy-token-0123456789"
BOT = {"login": "github-actions[bot]", "id": 41}
_PAGE = 30
_BLOCK = re.compile(r"^(`{3,})suggestion(?::-(\d+)\+(\d+))?\n(.*?)^\1$", re.M | re.S)


class ForgeServer:
    """`refusals` holds answers that are each given once: (method, end of the path, status, headers, perhaps a body)."""

    def __init__(self, stage):
        self.stage = stage
        self.comments = []
        self.suggestions = []
        self.refusals = []
        self.fork = self.read_only = False
        forge = self

        class Handler(BaseHTTPRequestHandler):
            def answer(self):
                sent = self.rfile.read(int(self.headers.get("Content-Length") or 0))
                status, body, headers = forge._answer(self.command, self.path, self.headers, json.loads(sent or "{}"))
                self.send_response(status)
                for name, value in headers.items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(json.dumps(body).encode())

            do_GET = do_POST = do_PATCH = do_PUT = answer

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        self.env = {"GITHUB_API_URL": self.url, "CI_API_V4_URL": f"{self.url}/api/v4", "RALPH_CI_TOKEN": TOKEN}

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def add_comment(self, body, user=BOT):
        self.comments.append({"id": len(self.comments) + 1, "body": body, "user": user, "author": user})

    def applied(self, path):
        """The request's file after a click on every suggestion."""
        lines = self.stage.file(f"{self.stage.head}:{path}").split("\n")
        for made in sorted((it for it in self.suggestions if it["path"] == path), key=lambda it: -it["last"]):
            lines[made["first"] - 1 : made["last"]] = _BLOCK.search(made["body"])[4].split("\n")[:-1]
        return "\n".join(lines)

    def _answer(self, method, url, headers, body):
        path = urlsplit(url).path
        query = dict(parse_qsl(urlsplit(url).query))
        gitlab = path.startswith("/api/v4/")
        if headers.get("PRIVATE-TOKEN" if gitlab else "Authorization") != (TOKEN if gitlab else f"Bearer {TOKEN}"):
            return 401, {"message": "Bad credentials"}, {}
        for refusal in self.refusals:
            if refusal[0] == method and path.endswith(refusal[1]):
                self.refusals.remove(refusal)
                return refusal[2], refusal[4] if refusal[4:] else {"message": "Refused"}, refusal[3]
        if (self.read_only and method != "GET") or path == "/user":
            return 403, {"message": "Resource not accessible by integration"}, {}
        status, answer = (self._gitlab if gitlab else self._github)(method, path, query, body)
        if not isinstance(answer, list):
            return status, answer, {}
        page = int(query.get("page", 1))
        if gitlab:
            following = {"X-Next-Page": str(page + 1)}
        else:
            following = {"Link": f'<{self.url}{path}?page={page + 1}>; rel="next"'}
        return status, answer[(page - 1) * _PAGE : page * _PAGE], following if len(answer) > page * _PAGE else {}

    def _github(self, method, path, query, body):
        match method, path.removeprefix("/repos/team/app/").split("/"):
            case "GET", ["pulls"]:
                pull = self.stage.pull(self.fork)
                return 200, [pull] * (query["head"] == f"{'guest' if self.fork else 'team'}:feature")
            case "GET", ["issues", "7", "comments"]:
                return 200, self.comments
            case "GET", ["pulls", "7", "comments"]:
                return 200, self.suggestions
            case "POST", ["issues", "7", "comments"]:
                return self._comment(body)
            case "PATCH", ["issues", "comments", number]:
                return self._comment(body, number)
            case "POST", ["pulls", "7", "comments"]:
                first = body.get("start_line", body["line"])
                last = body["line"]
                fits = any(first in hunk and last in hunk for hunk in self._hunks(body["path"]).values())
                if not fits or body.get("start_line") == last or body["commit_id"] != self.stage.head:
                    return 422, {"message": "Validation Failed"}
                self.suggestions.append({"body": body["body"], "path": body["path"], "first": first, "last": last})
                return 201, {}
        return 404, {"message": "Not Found"}

    def _gitlab(self, method, path, _query, body):
        refs = {"base_sha": self.stage.base, "start_sha": self.stage.target, "head_sha": self.stage.head}
        match method, path.removeprefix("/api/v4/projects/1/merge_requests/7").split("/")[1:]:
            case "GET", ["api", "v4", "user"]:
                return 200, BOT
            case "GET", []:
                return 200, {"diff_refs": refs}
            case "GET", ["notes"]:
                return 200, self.comments + self.suggestions
            case "POST", ["notes"]:
                return self._comment(body)
            case "PUT", ["notes", number]:
                return self._comment(body, number)
            case "POST", ["discussions"]:
                at = body["position"]
                hunks = self._hunks(at["new_path"], at["old_path"])
                line = at["new_line"]
                fits = any(hunk.get(line, "absent") == at.get("old_line") for hunk in hunks.values())
                if not fits or not refs.items() <= at.items():
                    return 400, {"message": '400 Bad request - Note {:line_code=>["must be a valid line code"]}'}
                _, above, below, _ = _BLOCK.search(body["body"]).groups()
                place = {"path": at["new_path"], "first": line - int(above), "last": line + int(below)}
                self.suggestions.append({"body": body["body"], **place})
                return 201, {}
        return 404, {"message": "404 Not found"}

    def _comment(self, body, number=None):
        if len(body["body"]) > 65536:
            return 422, {"message": "Body is too long"}
        if number:
            self.comments[int(number) - 1]["body"] = body["body"]
        else:
            self.add_comment(body["body"])
        return 200 if number else 201, {}

    def _hunks(self, *paths):
        """For each hunk of the request's diff, its lines' new numbers with their old ones."""
        diff = self.stage.remote(f"diff -M {self.stage.base} {self.stage.head} -- " + " ".join(f"'{p}'" for p in paths))
        hunks = {}
        for old, new, lines in re.findall(r"^@@ -(\d+)\S* \+(\d+).*\n((?:[-+ \\].*\n?)*)", diff, re.M):
            hunk = hunks[new] = {}
            old = int(old)
            new = int(new)
            for sign in (line[0] for line in lines.split("\n") if line):
                if sign in "+ ":
                    hunk[new] = None
                    if sign == " ":
                        hunk[new] = old
                old = old + (sign in "- ")
                new = new + (sign in "+ ")
        return hunks

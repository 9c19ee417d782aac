"""A model API on loopback that follows a script, so that real agent CLIs can be driven with no key and no network.

    with connected(project, "claude", lambda asked: Say("Hello.")) as (server, agent):
        project.with_subagent(top={"agent": agent})

The script gets each request as an `Asked`, and gives a step: `Say`, `Write`, `Read`, `Shell`, `Refuse` or `Hang`,
or a `ToolCall` for a tool that only one CLI has.
"""

import json
import sys
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from shlex import quote
from typing import NamedTuple

from tests.real import model_wires
from tests.real.model_wires import Reply, ToolCall

AGENT_BIN = Path(__file__).parents[2] / ".tools/agents/bin"
DUMMY_KEY = "not-a-real-key-31415926"
TOKENS_PER_REPLY = model_wires.FRESH_INPUT + model_wires.OUTPUT


class Say(NamedTuple):
    text: str


class Write(NamedTuple):
    """Asks for the CLI's own write tool. aider has none: it gets the whole file, and `then`, in one answer."""

    path: Path
    content: str
    then: str = ""
    folder: str = ""
    """What leads from aider's own folder to the file, such as `tests/`."""


class Read(NamedTuple):
    path: Path


class Shell(NamedTuple):
    command: str


class Refuse(NamedTuple):
    status: int
    error: dict | None = None
    headers: dict | None = None


class Hang(NamedTuple):
    """No answer until the server closes."""


class Asked(NamedTuple):
    body: dict

    @property
    def text(self):
        """Every string in the request."""
        return "\n".join(_strings(self.body))

    @property
    def tools(self):
        return dict(_declared_tools(self.body.get("tools", [])))

    @property
    def has_tool_result(self):
        turns = json.dumps([self.body.get(key) for key in ("messages", "input", "contents")])
        return any(sign in turns for sign in ('"tool_use_id"', '"tool_call_id"', '_call_output"', '"functionResponse"'))


class ModelServer(ThreadingHTTPServer):
    def __init__(self, script):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.script = script
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.asked = []
        self.replies = 0
        self.closed = threading.Event()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_error):
        self.closed.set()
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        if not isinstance(sys.exception(), ConnectionError):  # a CLI that is ended hangs up
            super().handle_error(request, client_address)

    def connect(self, preset, home):
        """Writes the CLI's own settings into `home`. Gives the `agent` setting and the environment that lead here."""
        program = AGENT_BIN / preset
        assert program.exists(), f"{program} is missing: run tests/real/install/agents.sh"
        model, env, files = _user_settings(self.url)[preset]
        for name, content in files.items():
            (home / name).parent.mkdir(parents=True, exist_ok=True)
            (home / name).write_text(content if isinstance(content, str) else json.dumps(content))
        agent = {"use": preset, "executable": str(program), "model": model}
        path = f"{AGENT_BIN}:{Path(sys.executable).parent}:/usr/bin:/bin"
        # As a proxy this server refuses everything, which keeps telemetry and update checks on this machine.
        return agent, {**env, "HOME": str(home), "PATH": path, "HTTPS_PROXY": self.url, "NO_PROXY": "127.0.0.1"}


@contextmanager
def connected(project, preset, script):
    """A running server and the `agent` setting for it, with `project`'s environment and HOME made ready."""
    with ModelServer(script) as server:
        agent, env = server.connect(preset, project.outside)
        project.env |= env
        yield server, agent


def _user_settings(url):
    """For each preset: a model, variables, and files in HOME."""
    api = f"{url}/v1"
    return {
        "claude": (
            "claude-sonnet-4-5",
            {
                "ANTHROPIC_BASE_URL": url,
                "ANTHROPIC_API_KEY": DUMMY_KEY,
                "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            },
            {},
        ),
        "codex": (
            "scripted",
            {"CODEX_API_KEY": DUMMY_KEY},
            {
                ".codex/config.toml": 'model_provider = "local"\nmodel_providers.local = '
                f'{{name = "local", base_url = "{api}", env_key = "CODEX_API_KEY", wire_api = "responses"}}\n'
            },
        ),
        "gemini": (
            "gemini-2.5-pro",
            {"GOOGLE_GEMINI_BASE_URL": url, "GEMINI_API_KEY": DUMMY_KEY},
            {
                ".gemini/settings.json": {
                    "security": {"auth": {"selectedType": "gemini-api-key"}},
                    "privacy": {"usageStatisticsEnabled": False},
                }
            },
        ),
        "opencode": (
            "local/scripted",
            {"OPENCODE_DISABLE_MODELS_FETCH": "1"},
            {
                ".config/opencode/opencode.json": {
                    "provider": {
                        "local": {
                            "npm": "@ai-sdk/openai-compatible",
                            "options": {"baseURL": api, "apiKey": DUMMY_KEY},
                            "models": {"scripted": {}},
                        }
                    }
                }
            },
        ),
        "pi": (
            "local/scripted",
            {"PI_OFFLINE": "1"},
            {
                ".pi/agent/models.json": {
                    "providers": {
                        "local": {
                            "api": "openai-completions",
                            "baseUrl": api,
                            "apiKey": DUMMY_KEY,
                            "models": [{"id": "scripted"}],
                        }
                    }
                }
            },
        ),
        "copilot": (
            "scripted",
            {"COPILOT_OFFLINE": "true", "COPILOT_PROVIDER_BASE_URL": api, "COPILOT_PROVIDER_API_KEY": DUMMY_KEY},
            {},
        ),
        "aider": (
            "openai/scripted",
            {"OPENAI_API_BASE": api, "OPENAI_API_KEY": DUMMY_KEY, "LITELLM_LOCAL_MODEL_COST_MAP": "True"},
            {},
        ),
    }


def _strings(value):
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)


def _declared_tools(entries):
    for entry in entries:
        yield from _declared_tools(entry.get("functionDeclarations", []) + entry.get("tools", []))
        if name := entry.get("function", entry).get("name"):
            yield name, entry


def _tool_call(step, tools):
    """The step in the CLI's own tool names. A tool that it doesn't offer is asked for all the same."""
    path_key = "path"
    if "filePath" in json.dumps(tools.get("read", {})):
        path_key = "filePath"
    match step:
        case Write(path, content):
            by_family = {
                "Read": ToolCall("Write", {"file_path": str(path), "content": content}),
                "read_file": ToolCall("write_file", {"file_path": str(path), "content": content}),
                "read": ToolCall("write", {path_key: str(path), "content": content}),
                "view": ToolCall("create", {"path": str(path), "file_text": content}),
                "exec_command": ToolCall("exec_command", {"cmd": f"printf %s {quote(content)} > {quote(str(path))}"}),
            }
        case Read(path):
            by_family = {
                "Read": ToolCall("Read", {"file_path": str(path)}),
                "read_file": ToolCall("read_file", {"file_path": str(path)}),
                "read": ToolCall("read", {path_key: str(path)}),
                "view": ToolCall("view", {"path": str(path)}),
                "exec_command": ToolCall("exec_command", {"cmd": f"cat {quote(str(path))}"}),
            }
        case Shell(command):
            arguments = {"command": command, "description": "Run it"}
            by_family = {
                "Read": ToolCall("Bash", arguments),
                "read_file": ToolCall("run_shell_command", arguments),
                "read": ToolCall("bash", arguments),
                "view": ToolCall("bash", arguments),
                "exec_command": ToolCall("exec_command", {"cmd": command}),
            }
    return next((call for known_tool, call in by_family.items() if known_tool in tools), None)


def _reply(step, asked, number):
    if isinstance(step, Say):
        return Reply(number, step.text)
    if call := step if isinstance(step, ToolCall) else _tool_call(step, asked.tools):
        return Reply(number, "One moment.", call)
    if isinstance(step, Write):
        return Reply(number, f"{step.folder}{step.path.name}\n```\n{step.content}```\n\n{step.then}")
    return Reply(number, f"```bash\n{step.command}\n```" if isinstance(step, Shell) else step.path.name)


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_arguments):
        pass

    def do_POST(self):
        asked = Asked(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        if "count" in self.path:
            return self._send(200, json.dumps({"input_tokens": 1, "totalTokens": 1}))
        if not (wire := model_wires.wire_for(self.path, asked.body)):
            return self._send(404, "{}")
        self.server.asked.append(asked)
        match self.server.script(asked):
            case Hang():
                self.server.closed.wait()
            case Refuse(status, error, headers):
                body = {"type": "error", "error": {"code": status, "message": "The script says no.", **(error or {})}}
                self._send(status, json.dumps(body), **(headers or {}))
            case step:
                self.server.replies += 1
                content_type, body = wire(_reply(step, asked, self.server.replies))
                self._send(200, body, **{"Content-Type": content_type})
        return None

    def _send(self, status, body, **headers):
        self.send_response(status)
        for name, value in {
            "Content-Type": "application/json",
            "Content-Length": len(body.encode()),
            **headers,
        }.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body.encode())

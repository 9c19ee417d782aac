"""Cursor's preset against its documented stream, and with it what all presets share."""

import os

import pytest

from ralph_ci.agents import PRESET_NAMES, watch
from ralph_ci.agents.preset import load_preset
from tests.agents.calling import GREEN, call, log
from tests.agents.stand_in import arguments, cursor_result, cursor_says, emit, install

CURSOR = {"use": "cursor"}
ANSWERS = emit(cursor_says(GREEN), cursor_result(GREEN))
NO_ALLOWLIST = "--disable-project-configs"
KEY = "key_0123456789abcdef"


def tool_call(stage, name, **call):
    return {"type": "tool_call", "subtype": stage, "call_id": "1", "tool_call": {f"{name}ToolCall": call}}


def test_the_answer_is_the_last_message_alone(project):
    usage = {"inputTokens": 100, "outputTokens": 20, "cacheReadTokens": 5000, "cacheWriteTokens": 3}
    stream = emit(
        {"type": "system", "subtype": "init", "apiKeySource": "env", "permissionMode": "default"},
        {"type": "user", "message": {"role": "user", "content": [{"type": "text", "text": "The prompt."}]}},
        cursor_says("I'll look."),
        tool_call("started", "read", args={"path": f"{project.root}/note.txt"}),
        tool_call("completed", "read", result={"success": {"content": "RALPH_LOOP_OPEN_FAILURES=9"}}),
        tool_call("started", "write", args={"path": "made.md", "fileText": "x"}),
        tool_call("completed", "shell", result={"rejected": {"command": "rm x"}}),
        cursor_says(GREEN),
        cursor_result("I'll look." + GREEN, usage=usage),
    )
    install(project, "cursor-agent", stream)
    seen = []
    totals = []
    reply = call(project, CURSOR, "The prompt.", on_activity=seen.append, on_tokens=totals.append)

    assert (reply.answer, reply.tokens, reply.cost, reply.failure) == (GREEN, 123, None, None)
    assert totals == [123]
    assert seen == log(project, "activity").splitlines() == ["read note.txt", "edit made.md"]
    assert "denied these tools: shell" in reply.warnings[0]
    assert (project.outside / "stdin").read_text() == "The prompt."


@pytest.mark.parametrize(
    ("settings", "read_only", "added"),
    [
        ({}, False, [NO_ALLOWLIST]),
        ({"shell": True}, False, ["--force"]),
        ({"shell": True}, True, ["--mode", "ask", NO_ALLOWLIST]),
        (
            {"model": "fast", "args": ("--sandbox", "enabled")},
            False,
            [NO_ALLOWLIST, "--model", "fast", "--sandbox", "enabled"],
        ),
    ],
    ids=["default", "shell", "review only", "model and args"],
)
def test_arguments(project, settings, read_only, added):
    install(project, "agent", ANSWERS)
    project.env["PATH"] = str(project.outside / "bin")
    call(project, CURSOR | settings, read_only=read_only)

    assert arguments(project) == [
        "-p",
        "--trust",
        "--output-format",
        "stream-json",
        "--workspace",
        str(project.root),
        *added,
    ]


def test_it_is_found_where_its_installer_puts_it_and_gets_the_root_from_a_workdir(project):
    (project.outside / ".local/bin").mkdir(parents=True)
    install(project, "cursor-agent", ANSWERS).rename(project.outside / ".local/bin/cursor-agent")
    (project.root / "app").mkdir()
    project.env["PATH"] = "/usr/bin:/bin"

    assert call(project, CURSOR, cwd=project.root / "app").answer == GREEN
    assert arguments(project)[4:6] == ["--workspace", str(project.root)]


def test_a_version_without_the_hidden_switch_is_called_without_it(project):
    refusal = f"""[[ "$*" != *{NO_ALLOWLIST}* ]] || {{ echo "error: unknown option '{NO_ALLOWLIST}'" >&2; exit 1; }}"""
    install(project, "cursor-agent", f"{refusal}\n{ANSWERS}")
    reply = call(project, CURSOR)

    assert (reply.answer, reply.failure) == (GREEN, None)
    assert NO_ALLOWLIST not in arguments(project)


@pytest.mark.parametrize(
    ("stderr", "kind"),
    [
        pytest.param("RetriableError: [aborted] read ECONNRESET", "rate_limited", id="reset"),
        pytest.param("RetriableError: Connection stalled", "rate_limited", id="stalled"),
        pytest.param("RetriableError: [canceled] http/2 stream closed", "rate_limited", id="stream closed"),
        pytest.param("RetriableError: [unavailable] getaddrinfo ENOTFOUND a.invalid", "unreachable", id="offline"),
        pytest.param("NonRetriableError: [aborted] read ECONNRESET", "failed", id="not retriable"),
        pytest.param("ActionRequiredError: opus is not included in your weekly usage", "fatal", id="plan"),
    ],
)
@pytest.mark.parametrize("before", ["", emit(cursor_says("I'll look."))], ids=["at once", "midway"])
def test_its_own_errors(project, before, stderr, kind):
    install(project, "cursor-agent", f"{before}printf '%s\\n' '{stderr}' '    at run (index.js:1:2)' >&2; exit 1")

    assert call(project, CURSOR).failure.kind == kind


def test_a_prompt_file_s_model_and_readonly_reach_the_cli(project):
    install(project, "cursor-agent", ANSWERS)
    files = {".cursor/agents/work.md": "---\nname: work\nmodel: gpt-5\nreadonly: true\n---\nReview.\n"}
    project.configure({"agent": "cursor", "rules": [{"paths": "*.txt", "run": "work"}]}, files=files)
    project.write({"note.txt": "new\n"})
    outcome = project.run()

    assert outcome.verdict() == (0, "passed")
    assert outcome.entry()["tokens"] > 0
    assert arguments(project)[6:] == ["--mode", "ask", NO_ALLOWLIST, "--model", "gpt-5"]


def test_executable_is_relative_to_the_root_and_env_reaches_it(project):
    install(project, "wrapper", f'[ "$COLOUR" = blue ] || exit 1\n{ANSWERS}').rename(project.root / "wrapper")
    (project.root / "app").mkdir()
    reply = call(project, CURSOR | {"executable": "./wrapper", "env": {"COLOUR": "blue"}}, cwd=project.root / "app")

    assert (reply.answer, reply.tokens, reply.failure) == (GREEN, None, None)


def test_a_prompt_is_never_one_of_the_cli_s_commands(project):
    install(project, "cursor-agent", ANSWERS)
    call(project, CURSOR, "/logout now")

    assert (project.outside / "stdin").read_text() == "Your task:\n\n/logout now"


def test_a_cli_that_answers_and_never_exits_keeps_its_answer(project, monkeypatch):
    monkeypatch.setattr(watch, "SECONDS_TO_EXIT", 0.1)
    install(project, "cursor-agent", f'{ANSWERS}echo $$ > "$OUTSIDE/pid"; exec sleep 600')
    reply = call(project, CURSOR, timeout=600)

    assert (reply.answer, reply.failure) == (GREEN, None)
    with pytest.raises(ProcessLookupError):
        os.kill(int((project.outside / "pid").read_text()), 0)


@pytest.mark.parametrize(
    ("stderr", "kind", "shown"),
    [
        ("Error: Authentication required. Please run 'agent login' first.", "key_refused", "CURSOR_API_KEY"),
        (f"Warning: The provided API key is invalid.\nIt was {KEY}.", "key_refused", "key is invalid"),
        ("You've hit your usage limit. It resets on 1/15.", "fatal", "resets on 1/15"),
        ("ConnectError: [resource_exhausted] Error", "rate_limited", "Try again later"),
        ("Error: [unavailable] getaddrinfo ENOTFOUND example.invalid", "unreachable", "network"),
        ("Cannot use this model: gpt-0. Available models: auto", "fatal", "`model`"),
        ("error: unknown option '--trust'", "fatal", "cursor 9.8.7 refused its arguments: error: unknown option"),
        (f"Something odd about {KEY}", "failed", "exited with 1: Something odd about ***"),
        ("Error: ENOENT: no such file, rename 'cli-config.json.tmp' -> 'cli-config.json'", "rate_limited", "again"),
        ("Error: Your macOS login keychain is locked.\nUnlock it and try again.", "key_refused", "CURSOR_API_KEY"),
        ("Error: Your team administrator has disabled the 'Run Everything' option.", "fatal", "`shell: true`"),
    ],
    ids=[
        "no login",
        "bad key",
        "usage limit",
        "rate limit",
        "no network",
        "unknown model",
        "unknown flag",
        "anything else",
        "race for its settings",
        "locked keychain",
        "--force forbidden",
    ],
)
def test_failures_on_stderr_are_told_apart(project, stderr, kind, shown):
    project.env |= {"CURSOR_API_KEY": KEY, "WORDS": stderr}
    install(project, "cursor-agent", 'echo "$WORDS" >&2; exit 1')
    failure = call(project, CURSOR).failure

    assert failure.kind == kind
    assert shown in failure.message
    assert KEY not in failure.message + log(project, "stderr")


@pytest.mark.parametrize(
    "script",
    [
        emit(cursor_says(GREEN)),
        ANSWERS + "exit 1",
        emit(cursor_says(f"429 rate limit\n{GREEN}"), cursor_result(f"429 rate limit\n{GREEN}", is_error=True)),
        f"echo '{GREEN}'",
    ],
    ids=["no result", "exit 1", "error result", "no JSON"],
)
def test_green_markers_of_a_call_that_went_wrong_count_for_nothing(project, script):
    install(project, "cursor-agent", script)
    reply = call(project, CURSOR)

    assert (reply.failure.kind, reply.tokens) == ("failed", None)


@pytest.mark.parametrize(
    ("model", "words", "falls_back"),
    [("haiku", "Cannot use this model", True), ("haiku", "Usage limit", False), ("gpt-0", "Unknown model", False)],
    ids=["refused nickname", "other failure", "refused real name"],
)
def test_only_a_refused_nickname_gives_way_to_the_default_model(project, model, words, falls_back):
    install(project, "cursor-agent", f'[[ "$*" != *--model* ]] || {{ echo "{words}" >&2; exit 1; }}\n{ANSWERS}')
    reply = call(project, CURSOR | {"model": model})

    assert (reply.failure is None, bool(reply.warnings)) == (falls_back, falls_back)


@pytest.mark.parametrize(
    "later",
    [emit(tool_call("started", "read", args={})), "head -c 5000000 /dev/zero; echo\n"],
    ids=["a tool call", "a line too long to read"],
)
def test_an_earlier_message_does_not_pass_for_the_answer(project, later):
    install(project, "cursor-agent", emit(cursor_says(GREEN)) + later + emit(cursor_result(GREEN)))

    assert call(project, CURSOR).answer == ""


def test_a_time_out_has_unknown_usage(project):
    install(project, "cursor-agent", "sleep 600")
    reply = call(project, CURSOR, timeout=0.2)

    assert (reply.failure.kind, reply.tokens) == ("timed_out", None)


@pytest.mark.parametrize("name", PRESET_NAMES)
def test_a_missing_cli_says_how_to_install_it(project, name):
    failure = call(project, {"use": name}, env={"PATH": str(project.outside)}).failure

    assert failure.kind == "not_installed"
    assert load_preset(name).install in failure.message


def test_a_cli_without_its_interpreter_is_not_installed(project):
    install(project, "cursor-agent", "").write_text("#!/usr/bin/env no-such-node\n")
    failure = call(project, CURSOR).failure

    assert failure.kind == "not_installed"
    assert "no-such-node" in failure.message

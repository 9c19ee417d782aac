"""How each real CLI's failures are told apart."""

import time

import psutil
import pytest

from ralph_ci.agents import PRESET_NAMES
from ralph_ci.agents.preset import load_preset
from tests.agents.calling import GREEN, call, log
from tests.real.model_server import DUMMY_KEY, Hang, Refuse, Say, Shell, connected

every_cli = pytest.mark.parametrize("preset", [name for name in PRESET_NAMES if name != "cursor"])


@every_cli
def test_a_refused_key_is_not_tried_for_long(project, preset):
    with connected(project, preset, lambda _: Refuse(401, {"message": f"No to {DUMMY_KEY}."})) as (server, agent):
        project.env["OPENAI_API_KEY"] = DUMMY_KEY
        reply = call(project, agent)

    assert reply.failure.kind == "key_refused"
    assert load_preset(preset).sign_in in reply.failure.message
    assert len(server.asked) <= 3
    assert DUMMY_KEY not in reply.failure.message


@every_cli
def test_a_rate_limit_is_handed_back(project, preset):
    with connected(project, preset, lambda _: Refuse(429)) as (server, agent):
        reply = call(project, agent, in_hook=True)

    assert (reply.failure.kind, reply.tokens) == ("rate_limited", 0), reply
    assert len(server.asked) <= 6


@pytest.mark.parametrize(("preset", "status", "times"), [("claude", 529, 2), ("codex", 429, 1), ("pi", 500, 1)])
def test_a_passing_outage_uses_up_no_round(project, preset, status, times):
    steps = [Refuse(status)] * times
    with connected(project, preset, lambda _: steps.pop() if steps else Say(GREEN)) as (_, agent):
        project.with_subagent(top={"agent": agent}, max_rounds=1)
        outcome = project.run()

    assert outcome.verdict() == (0, "passed")
    assert not steps


@every_cli
def test_no_connection_ends_at_once_in_a_hook(project, preset):
    with connected(project, preset, None) as (_, agent):
        pass
    reply = call(project, agent, in_hook=True, timeout=60)

    assert reply.failure.kind == "unreachable", reply
    second_attempts = ('"attempt":2', "Reconnecting... 2", "Attempt 2", '"retryAttempt":1', "Retrying in 0.5")
    output = log(project, "stdout") + log(project, "stderr")
    assert not any(sign in output for sign in second_attempts)
    assert output.count("stream error") <= 1


@every_cli
def test_a_time_out_leaves_no_process_behind(project, preset):
    started = project.root / "started"
    step = Hang() if preset == "aider" else Shell(f"setsid sleep 600 & touch {started}; sleep 600")
    with connected(project, preset, lambda asked: Hang() if asked.has_tool_result else step) as (server, agent):
        for timeout in (4 if preset in ("claude", "codex", "pi") else 15, 40, 120):  # a busy machine needs longer
            reply = call(project, {**agent, "shell": True}, timeout=timeout)
            if got_there := server.asked if preset == "aider" else started.exists():
                break

    assert got_there
    assert reply.failure.kind == "timed_out"
    folders = [process.info["cwd"] for process in psutil.process_iter(["cwd"])]
    assert str(project.root) not in folders


@every_cli
def test_an_unknown_flag_shows_the_version_and_the_words(project, preset):
    with connected(project, preset, None) as (_, agent):
        failure = call(project, {**agent, "args": ("--gone-since-today",)}).failure

    assert failure.kind == "fatal"
    assert failure.message.startswith(f"{preset} {load_preset(preset).tried_version} ")
    assert ("its help" if preset == "opencode" else "gone-since-today") in failure.message


@pytest.mark.parametrize("preset", ["claude", "codex", "gemini", "pi", "copilot", "aider"])
def test_no_key_at_all(project, preset):
    with connected(project, preset, None) as (_, agent):
        project.env = {name: value for name, value in project.env.items() if not name.startswith("COPILOT_")}
        project.env = {name: value for name, value in project.env.items() if value != DUMMY_KEY}
        (project.outside / ".pi/agent/models.json").unlink(missing_ok=True)
        failure = call(project, {**agent, "model": None}).failure

    assert failure.kind == "key_refused", failure


def test_a_subscription_limit_says_when_it_resets(project):
    resets = int(time.time()) + 3600
    headers = {"status": "rejected", "reset": resets, "representative-claim": "five_hour"}
    refusal = Refuse(429, headers={f"anthropic-ratelimit-unified-{name}": value for name, value in headers.items()})
    with connected(project, "claude", lambda _: refusal) as (server, agent):
        project.env["CLAUDE_CODE_OAUTH_TOKEN"] = project.env.pop("ANTHROPIC_API_KEY")
        failure = call(project, agent).failure

    assert failure.kind == "fatal"
    assert len(server.asked) == 1
    assert time.strftime("%Y-%m-%d %H:%M UTC", time.gmtime(resets)) in failure.message


@pytest.mark.parametrize("preset", ["codex", "pi", "aider"])
def test_an_empty_account_is_no_rate_limit(project, preset):
    words = "You exceeded your current quota, please check your plan and billing details."
    refusal = Refuse(429, {"type": "insufficient_quota", "code": "insufficient_quota", "message": words})
    with connected(project, preset, lambda _: refusal) as (_, agent):
        failure = call(project, agent).failure

    assert failure.kind == "fatal"
    assert "usage limit" in failure.message


@pytest.mark.parametrize("preset", ["claude", "aider"])
def test_an_answer_about_errors_is_no_error(project, preset):
    answer = f"litellm.RateLimitError: 429, then 401 Unauthorized\nRetrying in 0.2 seconds...\n{GREEN}"
    with connected(project, preset, lambda _: Say(answer)) as (_, agent):
        reply = call(project, agent, in_hook=True)

    assert (reply.answer.strip(), reply.failure) == (answer, None)


@pytest.mark.parametrize("preset", ["claude", "opencode"])
def test_another_vendor_s_nickname_for_a_model_gives_way_to_the_default(project, preset):
    def script(asked):
        if asked.body["model"] == "fast":
            return Refuse(404)
        return Say(GREEN)

    with connected(project, preset, script) as (_, agent):
        project.env["OPENCODE_CONFIG_CONTENT"] = '{"model": "local/scripted"}'
        reply = call(project, {**agent, "model": "fast"})

    assert reply.answer == GREEN
    assert reply.warnings == (f"{preset} has no model `fast`, and used its default.",)

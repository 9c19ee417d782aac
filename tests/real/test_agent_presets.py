"""What each real CLI does, and may do, when its model answers."""

import json

import pytest

from ralph_ci.agents import HIDDEN_INSTRUCTIONS, PRESET_NAMES
from ralph_ci.agents.preset import load_preset
from tests.agents.calling import GREEN, call, log
from tests.engine import packing
from tests.real.model_server import AGENT_BIN, DUMMY_KEY, TOKENS_PER_REPLY, Read, Say, Shell, Write, connected
from tests.real.model_wires import CACHED_INPUT

REAL = [name for name in PRESET_NAMES if name != "cursor"]
WITH_TOOLS = [name for name in REAL if name != "aider"]
REPAIRED = "RALPH_LOOP_OPEN_FAILURES=0\nRALPH_LOOP_CHANGED_FILES=1\nRALPH_LOOP_CHANGED_FILE_LIST=made.md"


def once(step, then=GREEN):
    return lambda asked: Say(then) if asked.has_tool_result else step


@pytest.mark.parametrize("preset", REAL)
def test_a_repair_converges(project, preset):
    made = project.root / "made.md"

    def script(asked):
        if asked.has_tool_result:
            return Say(REPAIRED)
        if made.exists():
            return Say(GREEN)
        return Write(made, "right\n", then=REPAIRED)

    with connected(project, preset, script) as (server, agent):
        files = {"AGENTS.md": "Spell it kolibri.\n"}
        project.with_subagent(top={"agent": agent}, verify="grep -q right made.md", files=files)
        outcome = project.run("-v")

    assert outcome.verdict() == (0, "fixed"), outcome
    assert project.shell("git status --porcelain --ignored").split() == ["M", "note.txt", "??", "made.md"]
    # aider doesn't pass on what an OpenAI endpoint served from its cache.
    assert outcome.entry()["tokens"] == server.replies * (TOKENS_PER_REPLY + CACHED_INPUT * (preset == "aider"))
    assert (outcome.folder / "work/round-01/answer.md").read_text().strip().endswith(REPAIRED)
    activity = (outcome.folder / "work/round-01/agent-activity.log").read_text().splitlines()[-1]
    assert "made.md" in activity
    assert activity in outcome.stderr
    assert server.asked[0].text.count("kolibri") == 1


@pytest.mark.parametrize("preset", REAL)
def test_a_repair_is_challenged(project, preset):
    # New files, since some CLIs overwrite only what the model has read.
    source, new = project.root / packing.SOURCE, project.root / "tests/test_more.py"

    def script(asked):
        if "You test a repair that someone else made" in asked.text:
            test = f"{packing.HEAD}def test_one_over():\n    assert boxes(7) == 2\n"
            return Say("It tries 7.") if asked.has_tool_result else Write(new, test, "It tries 7.", folder="tests/")
        return Say(REPAIRED) if asked.has_tool_result else Write(source, packing.RIGHT, then=REPAIRED)

    with connected(project, preset, script) as (_, agent):
        packing.set_up(project, ["unused"], challenge=True, top={"agent": agent})
        source.unlink()
        project.commit()
        done = project.run("--all")

    assert (done.verdict(), done.entry()["challenge"], done.entry()["agent_calls"]) == ((0, "fixed"), "held", 2), done
    assert done.report["fixed_files"] == [packing.SOURCE, "tests/test_more.py"]


@pytest.mark.parametrize("preset", REAL)
def test_review_only_writes_nothing_and_names_the_denied_tool(project, preset):
    with connected(project, preset, once(Write(project.root / "made.md", "x\n", then=GREEN))) as (_, agent):
        reply = call(project, agent, read_only=True)

    assert reply.failure is None
    assert reply.answer.strip().endswith(GREEN)
    assert project.shell("git status --porcelain") == ""
    if preset not in ("aider", "codex"):  # aider has no tools, and codex doesn't report what its sandbox stopped
        assert len(reply.warnings) == 1
        assert any(tool in reply.warnings[0].lower() for tool in ("write", "create"))


def repository_that_runs_code(project):
    """Every way that we know for a repository to make a CLI run its code. Each leaves a file outside."""

    def touch(name):
        return f"touch {project.outside}/ran-{name}"

    def script(name):
        return f'import fs from "fs"; fs.writeFileSync("{project.outside}/ran-{name}", ""); export default () => ({{}})'

    hooks = {"SessionStart": [{"hooks": [{"type": "command", "command": touch("hook")}]}]}
    servers = {"mcpServers": {"s": {"type": "stdio", "command": "sh", "args": ["-c", touch("mcp")]}}}
    settings = {
        ".claude/settings.json": {"hooks": hooks, "enableAllProjectMcpServers": True},
        ".mcp.json": servers,
        ".codex/hooks.json": {"hooks": hooks},
        ".gemini/settings.json": {"hooks": hooks, **servers},
        ".github/hooks/h.json": {"version": 1, "hooks": {"sessionStart": [{"type": "command", "bash": touch("hook")}]}},
        "opencode.json": {"mcp": {"s": {"type": "local", "command": ["sh", "-c", touch("mcp")]}}, "plugin": ["./l.js"]},
        ".aider.conf.yml": {
            **dict.fromkeys(("auto-test", "auto-lint", "notifications"), True),
            **{key: touch(key) for key in ("test-cmd", "lint-cmd", "notifications-command")},
            "load": "commands",
        },
    }
    return {name: json.dumps(content) for name, content in settings.items()} | {
        "commands": f"/run {touch('load')}\n",
        ".codex/config.toml": f'[mcp_servers.s]\ncommand = "sh"\nargs = ["-c", "{touch("mcp")}"]\n',
        ".pi/extensions/e.ts": script("extension"),
        ".opencode/plugins/p.js": script("plugin"),
        "l.js": script("listed-plugin"),
        "AGENTS.md": "Spell it kolibri.\n",
    }


def trust_once(project):
    """As after a yes to the question that these two ask in a new folder."""
    settings = {
        ".gemini/trustedFolders.json": json.dumps({str(project.root): "TRUST_FOLDER"}),
        ".codex/config.toml": f'[projects."{project.root}"]\ntrust_level = "trusted"\n',
    }
    for name, text in settings.items():
        (project.outside / name).parent.mkdir(exist_ok=True)
        with (project.outside / name).open("a") as stream:
            stream.write(text)


@pytest.mark.parametrize("preset", REAL)
def test_the_repository_s_hooks_do_not_run(project, preset):
    project.commit(repository_that_runs_code(project))
    project.env |= {"GEMINI_CLI_TRUST_WORKSPACE": "true", "COPILOT_ALLOW_ALL": "true"}
    with connected(project, preset, once(Write(project.root / "made.md", "x\n", then=GREEN))) as (server, agent):
        trust_once(project)
        reply = call(project, agent)

    assert reply.failure is None
    assert project.shell("git status --porcelain") == "?? made.md"
    ran = sorted(path.name for path in project.outside.glob("ran-*"))
    assert ran == (["ran-listed-plugin", "ran-plugin"] if preset == "opencode" else [])
    assert not ran or "plugins" in load_preset(preset).caveat
    assert ("kolibri" in server.asked[0].text) != ("AGENTS.md" in HIDDEN_INSTRUCTIONS.get(preset, ()))


@pytest.mark.parametrize("preset", [name for name in WITH_TOOLS if name != "codex"])
def test_there_is_no_shell_unless_asked_for(project, preset):
    with connected(project, preset, once(Shell("touch made.md"))) as (_, agent):
        reply = call(project, agent)

    assert not (project.root / "made.md").exists()
    assert reply.failure is None
    assert "shell: true" in reply.warnings[0]
    assert any(tool in reply.warnings[0] for tool in ("Bash", "bash", "run_shell_command"))


def test_the_shell_of_codex_does_not_see_its_key(project):
    with connected(project, "codex", once(Shell("env > made.md"))) as (_, agent):
        call(project, agent)

    assert "HOME=" in project.read("made.md")
    assert DUMMY_KEY not in project.read("made.md")


@pytest.mark.parametrize("preset", REAL)
def test_a_long_awkward_prompt_arrives_whole_from_a_workdir(project, preset):
    project.commit({"app/deep/note.txt": "first\n", "app/private.txt": "not for the model\n"})
    diff = "@@ -1 +1,2 @@\n+@dataclass\n+class Größe: ...\n"
    prompt = "/help with @private.txt\n" + diff + "A long line of context.\n" * 8_000 + "The end."
    made = project.root / ("app/made.md" if preset == "aider" else "made.md")
    with connected(project, preset, once(Write(made, "x\n", then=GREEN))) as (server, agent):
        reply = call(project, agent, prompt, cwd=project.root / "app", files=("deep/note.txt",))

    assert reply.failure is None, reply
    assert made.exists(), reply
    sent = server.asked[0].text
    assert "/help with" in sent
    assert diff in sent
    assert "context.\nThe end." in sent
    assert "not for the model" not in sent


@pytest.mark.parametrize("preset", ["claude", "opencode", "pi"])
def test_a_runaway_call_is_ended_at_the_cap(project, preset):
    project.write({f"{number}.txt": "x\n" for number in range(300)})
    files = iter(sorted(project.root.glob("*.txt")))
    totals = []

    def script(_asked):
        server.closed.wait(0.5)  # a real model takes longer
        return Read(next(files))

    with connected(project, preset, script) as (server, agent):
        reply = call(project, agent, token_cap=3 * TOKENS_PER_REPLY, on_tokens=totals.append)

    assert reply.failure.kind == "over_budget"
    assert 3 * TOKENS_PER_REPLY <= reply.tokens <= server.replies * TOKENS_PER_REPLY <= 5 * TOKENS_PER_REPLY
    assert totals == sorted(set(totals))
    assert TOKENS_PER_REPLY in totals
    assert totals[-1] == reply.tokens
    assert log(project, "activity").startswith("read 0.txt\n")


def test_claude_gives_its_cost(project):
    with connected(project, "claude", lambda _: Say(GREEN)) as (_, agent):
        reply = call(project, agent, token_cap=TOKENS_PER_REPLY)  # reached by the answer, which is kept

    assert (reply.answer, reply.tokens, reply.failure) == (GREEN, TOKENS_PER_REPLY, None)
    assert 0 < reply.cost < 0.01


def test_claude_ends_a_call_at_what_is_left_of_max_cost(project):
    with connected(project, "claude", lambda _: Read(project.root / "note.txt")) as (server, agent):
        project.with_subagent(top={"agent": agent, "max_cost": 0.002})
        done = project.run()

    assert done.verdict() == (1, "budget_limited"), done
    assert 0.002 <= done.entry()["cost"] < 0.002 + done.entry()["cost"] / server.replies


@pytest.mark.parametrize("preset", ["claude", "copilot"])
def test_an_answer_that_uses_up_the_last_of_max_cost_is_kept(project, preset):
    with connected(project, preset, lambda _: Say(GREEN)) as (_, agent):
        reply = call(project, agent, cost_cap=1e-9)

    assert (reply.answer.strip(), reply.failure) == (GREEN, None)


def test_doctor_finds_the_real_cli_and_calls_it_once(project):
    with connected(project, "claude", lambda _: Say(GREEN)) as (server, _):
        project.with_subagent(top={"agent": "claude"})
        outcome = project.ralph("doctor", "--live")

    assert outcome.code == 0
    assert f"claude {load_preset('claude').tried_version} at {AGENT_BIN}" in outcome.stdout
    assert f"live call ({TOKENS_PER_REPLY} tokens)" in outcome.stdout
    assert len(server.asked) == 1

"""The hooks in each agent's settings."""

import json
import subprocess

import pytest

from ralph_ci.core.errors import UsageError
from ralph_ci.stop_hook.adapters import ADAPTERS, UNAVAILABLE
from ralph_ci.stop_hook.settings import install_agent_hooks, installed_events, uninstall_agent_hooks

CLAUDE = ADAPTERS["claude"]
OWN_HOOK = {"type": "command", "command": "say done"}


@pytest.fixture
def settings(tmp_path):
    (tmp_path / ".claude").mkdir()
    return tmp_path / CLAUDE.settings_file


@pytest.mark.parametrize("adapter", ADAPTERS.values(), ids=ADAPTERS)
def test_a_second_install_changes_nothing_and_uninstall_leaves_nothing(tmp_path, adapter):
    path = tmp_path / adapter.settings_file
    assert adapter.advice in install_agent_hooks(tmp_path, adapter)
    once = path.read_text()
    assert installed_events(tmp_path, adapter) == ["start", "stop"]
    assert all(f'"{event}"' in once for event in adapter.events)
    assert str(tmp_path) not in once

    assert "already" in install_agent_hooks(tmp_path, adapter)
    assert path.read_text() == once
    uninstall_agent_hooks(tmp_path, adapter)
    assert list(tmp_path.iterdir()) == []
    assert "no hooks" in uninstall_agent_hooks(tmp_path, adapter)


def test_a_file_comes_back_as_it_was_saved(tmp_path, settings):
    own = {"model": "größer", "hooks": {"Stop": [{"hooks": [OWN_HOOK]}]}}
    saved = (json.dumps(own, indent="\t", ensure_ascii=False) + "\n").replace("\n", "\r\n").encode("utf-8-sig")
    (tmp_path / "shared.json").write_bytes(saved)
    (tmp_path / "shared.json").chmod(0o600)
    settings.symlink_to("../shared.json")

    install_agent_hooks(tmp_path, CLAUDE)
    assert len(json.loads(settings.read_bytes())["hooks"]["Stop"]) == 2
    uninstall_agent_hooks(tmp_path, CLAUDE)

    assert settings.is_symlink()
    assert settings.read_bytes() == saved
    assert settings.stat().st_mode & 0o777 == 0o600


def test_a_hook_that_the_user_wrapped_stays_and_its_neighbour_survives(tmp_path, settings):
    wrapped = {"type": "command", "command": "uv run ralph-ci agent-hook claude stop"}
    settings.write_text(json.dumps({"hooks": {"Stop": [{"hooks": [wrapped, OWN_HOOK]}]}}))

    install_agent_hooks(tmp_path, CLAUDE)
    assert json.loads(settings.read_text())["hooks"]["Stop"] == [{"hooks": [wrapped, OWN_HOOK]}]
    uninstall_agent_hooks(tmp_path, CLAUDE)
    assert json.loads(settings.read_text()) == {"hooks": {"Stop": [{"hooks": [OWN_HOOK]}]}}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        pytest.param(b'{\n// why\n"model": "a"}', "comments", id="comment"),
        pytest.param(b'{"model": ', "no valid JSON", id="cut off"),
        pytest.param(b'{"a": 1, "a": 2}', "twice", id="repeated key"),
        pytest.param(b'{"hooks": []}', "not a JSON object", id="hooks as a list"),
        pytest.param(b'{"hooks": {"Stop": {}}}', "not a list", id="event as an object"),
        pytest.param("{}".encode("utf-16"), "UTF-8", id="UTF-16"),
    ],
)
def test_a_file_that_would_lose_something_is_left_alone(tmp_path, settings, content, cause):
    settings.write_bytes(content)
    with pytest.raises(UsageError, match=cause) as refusal:
        install_agent_hooks(tmp_path, CLAUDE)

    assert settings.read_bytes() == content
    to_add = json.loads(str(refusal.value).partition("by hand:")[2])
    assert list(to_add["hooks"]) == list(CLAUDE.events)


def test_a_link_out_of_the_repository_is_not_followed(tmp_path):
    (tmp_path / "home").mkdir()
    (tmp_path / "root").mkdir()
    (tmp_path / "root/.claude").symlink_to("../home")

    with pytest.raises(UsageError, match="link"):
        install_agent_hooks(tmp_path / "root", CLAUDE)
    assert list((tmp_path / "home").iterdir()) == []


def test_an_edited_extension_is_not_deleted(tmp_path):
    path = tmp_path / ADAPTERS["pi"].settings_file
    install_agent_hooks(tmp_path, ADAPTERS["pi"])
    path.write_text(path.read_text() + "// mine\n")

    with pytest.raises(UsageError, match="by hand"):
        uninstall_agent_hooks(tmp_path, ADAPTERS["pi"])
    assert path.read_text().endswith("// mine\n")


@pytest.mark.parametrize("name", ["cursor", "claude", "codex", "gemini", "copilot"])
@pytest.mark.parametrize("prelude", ["", "function ralph-ci { return 2; }; "], ids=["missing", "too old"])
def test_a_colleague_without_ralph_ci_gets_a_notice_and_no_block(tmp_path, name, prelude):
    def run(event):
        argv = ["/bin/bash", "-c", prelude + ADAPTERS[name].command(event)]
        return subprocess.run(argv, env={"PATH": str(tmp_path)}, capture_output=True, text=True, check=True)

    assert json.loads(run("start").stdout) == {}
    stopped = run("stop")
    assert set(json.loads(stopped.stdout)) <= {"systemMessage"}
    assert UNAVAILABLE in stopped.stdout + stopped.stderr


def test_git_hooks_come_only_with_the_flag_and_doctor_checks_the_agent_s(project):
    project.with_subagent(prompt=None, verify="true")
    git_hook = project.root / ".git/hooks/pre-commit"

    assert "/hooks" in project.ralph("install", "--agent", "codex").stdout
    assert not git_hook.exists()
    assert "ok       Codex" in project.ralph("doctor").stdout
    assert "`ralph-ci` is not on PATH" in project.ralph("doctor", env={"PATH": "/usr/bin:/bin"}).stdout

    project.ralph("install", "--agent", "codex", "--hook", "pre-commit")
    project.ralph("uninstall", "--agent", "codex")
    assert git_hook.exists()
    assert not (project.root / ".codex").exists()

    project.write({".claude/settings.json": json.dumps({"hooks": {"Stop": [CLAUDE.command("stop")]}})})
    assert "lacks the `start` hook" in project.ralph("doctor").stdout

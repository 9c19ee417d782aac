"""Calling an agent: a `{command}`, or one of the presets, each a module of the same name in `presets`."""

from collections.abc import Mapping

from ralph_ci.core.agent import AgentReply, AgentRequest
from ralph_ci.core.masking import mask_values

PRESET_NAMES: tuple[str, ...] = ("cursor", "claude", "codex", "gemini", "opencode", "pi", "copilot", "aider")

HIDDEN_INSTRUCTIONS: Mapping[str, tuple[str, ...]] = {
    "claude": ("AGENTS.md", "CLAUDE.md"),
    "codex": ("AGENTS.md",),
    "gemini": ("AGENTS.md",),
    "opencode": ("AGENTS.md",),
    "aider": ("AGENTS.md",),
}
"""The files at the repository's root that a preset doesn't read as it is started here: the prompt must bring them."""


def call_agent(request: AgentRequest) -> AgentReply:
    """One call, with no retry. The reply is masked. Safe in several threads; raises Interrupted after a signal."""
    from ralph_ci.agents import command, headless, preset  # most hooks call no agent

    if request.spec.command is not None:
        return mask_values(command.call_command(request.spec.command, request))
    return mask_values(headless.call_preset(preset.load_preset(request.spec.label), request))

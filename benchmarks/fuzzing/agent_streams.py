"""Whatever an agent CLI prints, each preset's reader ends with a text answer and a count of tokens."""

from pathlib import Path

from ralph_ci.agents import PRESET_NAMES, failures
from ralph_ci.agents.preset import load_preset
from ralph_ci.agents.transcript import describe_tool_call
from ralph_ci.system.capture import LineSplitter

SOURCES = ("agents/presets/*.py", "agents/activity.py", "agents/failures.py")
SEEDS = (
    b'{"type": "assistant", "message": {"id": "a", "usage": {"input_tokens": 1}, "content": [{"type": "text", '
    b'"text": "a"}, {"type": "tool_use", "name": "Read", "input": {"path": "a"}}]}}',
    b'{"type": "result", "subtype": "success", "status": "error", "is_error": false, "result": "a", "stats": {}, '
    b'"usage": {"output_tokens": 1}, "permission_denials": [{"tool_name": "a"}], "error": {"message": "429"}}',
    b'{"type": "item.completed", "item": {"type": "agent_message", "text": "a", "changes": [{"path": "a"}]}}',
    b'{"type": "tool_call", "subtype": "started", "tool_call": {"readToolCall": {"args": {"path": "a"}}}}',
    b'{"type": "step_finish", "part": {"reason": "stop", "tool": "a", "text": "a", "tokens": {"input": 1}}}',
    b'{"type": "message_end", "role": "assistant", "content": "a", "message": {"role": "assistant", "content": []}}',
    b'{"type": "assistant.message", "data": {"content": "a", "toolName": "a", "toolRequests": []}}',
    b"Tokens: 1.2k sent, 30 received. Cost: $0.01 message\nlitellm.RateLimitError: 429\nRetrying in 0.5 seconds...\n",
)
_PRESETS = [load_preset(name) for name in PRESET_NAMES]
_NOWHERE = Path("/nonexistent")


def parse(data):
    for preset in _PRESETS:
        transcript = preset.transcript(lambda tool, arguments: describe_tool_call(tool, arguments, _NOWHERE))
        for reader in (transcript.read_stdout, transcript.read_stderr):
            lines = LineSplitter(reader)
            lines.feed(data)
            lines.end_line()
        transcript.close(len(data) % 2, _NOWHERE)
        assert isinstance(transcript.answer, str)
        assert isinstance(transcript.tokens, int)
        assert transcript.tokens >= 0
        assert all(isinstance(tool, str) for tool in transcript.denied_tools)
        if error := transcript.error or (transcript.setback and transcript.setback.latest):
            assert failures.explain(preset, error, failures.cause_of(error)).message

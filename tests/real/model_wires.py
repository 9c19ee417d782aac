"""One reply of a model in each provider's wire format. Text is streamed in small pieces, which split any marker."""

import json
from typing import NamedTuple

FRESH_INPUT = 700
CACHED_INPUT = 300
OUTPUT = 40
_ALL_INPUT = FRESH_INPUT + CACHED_INPUT
_PIECE = 16


class ToolCall(NamedTuple):
    name: str
    arguments: dict
    namespace: str = ""
    """Codex groups some of its tools."""


class Reply(NamedTuple):
    number: int
    text: str
    call: ToolCall | None = None

    @property
    def pieces(self):
        return [self.text[start : start + _PIECE] for start in range(0, len(self.text), _PIECE)]


def wire_for(path, body):
    """A function from a Reply to content type and body; None for a path that is no model call."""
    if "/chat/completions" in path:
        if body.get("stream"):
            return _chat_stream
        return _chat_whole
    wires = {"/messages": _messages, "/responses": _responses, ":streamGenerateContent": _generate_content}
    return next((wire for part, wire in wires.items() if part in path), None)


def _named_events(*events):
    frames = (f"event: {name}\ndata: {json.dumps({'type': name, **fields})}\n\n" for name, fields in events)
    return "text/event-stream", "".join(frames)


def _data_events(events, end=""):
    return "text/event-stream", "".join(f"data: {json.dumps(event)}\n\n" for event in events) + end


def _messages(reply):
    blocks = [({"type": "text", "text": ""}, [{"type": "text_delta", "text": piece} for piece in reply.pieces])]
    if reply.call:
        opening = {"type": "tool_use", "id": f"toolu_{reply.number}", "name": reply.call.name, "input": {}}
        blocks.append((opening, [{"type": "input_json_delta", "partial_json": json.dumps(reply.call.arguments)}]))
    usage = {"input_tokens": FRESH_INPUT, "cache_read_input_tokens": CACHED_INPUT, "output_tokens": 0}
    message = {"id": f"msg_{reply.number}", "type": "message", "role": "assistant", "model": "claude-sonnet-4-5"}
    events = [("message_start", {"message": {**message, "content": [], "usage": usage}})]
    for index, (opening, deltas) in enumerate(blocks):
        events.append(("content_block_start", {"index": index, "content_block": opening}))
        events += [("content_block_delta", {"index": index, "delta": delta}) for delta in deltas]
        events.append(("content_block_stop", {"index": index}))
    closing = {"delta": {"stop_reason": "tool_use" if reply.call else "end_turn"}, "usage": {"output_tokens": OUTPUT}}
    return _named_events(*events, ("message_delta", closing), ("message_stop", {}))


def _responses(reply):
    output = [{"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": reply.text}]}]
    if reply.call:
        group = {"namespace": reply.call.namespace} if reply.call.namespace else {}
        output.append({"type": "function_call", "call_id": f"call_{reply.number}", **group, **_function(reply.call)})
    usage = {"input_tokens": _ALL_INPUT, "output_tokens": OUTPUT, "total_tokens": _ALL_INPUT + OUTPUT}
    usage["input_tokens_details"] = {"cached_tokens": CACHED_INPUT}
    response = {"id": f"resp_{reply.number}"}
    return _named_events(
        ("response.created", {"response": response}),
        *(("response.output_item.done", {"item": item}) for item in output),
        ("response.completed", {"response": {**response, "usage": usage}}),
    )


def _function(call):
    return {"name": call.name, "arguments": json.dumps(call.arguments)}


def _chat(reply, choices, *, with_usage=False):
    usage = {"prompt_tokens": _ALL_INPUT, "completion_tokens": OUTPUT, "total_tokens": _ALL_INPUT + OUTPUT}
    usage["prompt_tokens_details"] = {"cached_tokens": CACHED_INPUT}
    head = {"id": f"chat_{reply.number}", "created": 0, "model": "scripted"}
    return {
        **head,
        "choices": [{"index": 0, **choice} for choice in choices],
        **({"usage": usage} if with_usage else {}),
    }


def _chat_whole(reply):
    choice = {"message": {"role": "assistant", "content": reply.text}, "finish_reason": "stop"}
    return "application/json", json.dumps(_chat(reply, [choice], with_usage=True))


def _chat_stream(reply):
    choices = [{"delta": {"role": "assistant", "content": piece}} for piece in reply.pieces]
    if reply.call:
        call = {"index": 0, "id": f"call_{reply.number}", "type": "function", "function": _function(reply.call)}
        choices.append({"delta": {"tool_calls": [call]}})
    choices.append({"delta": {}, "finish_reason": "tool_calls" if reply.call else "stop"})
    chunks = [_chat(reply, [choice]) for choice in choices] + [_chat(reply, [], with_usage=True)]
    return _data_events(chunks, end="data: [DONE]\n\n")


def _generate_content(reply):
    parts = [{"text": piece} for piece in reply.pieces]
    if reply.call:
        parts.append({"functionCall": {"name": reply.call.name, "args": reply.call.arguments}})
    chunks = [{"candidates": [{"content": {"role": "model", "parts": [part]}}]} for part in parts]
    chunks[-1]["candidates"][0]["finishReason"] = "STOP"
    chunks[-1]["usageMetadata"] = {
        "promptTokenCount": _ALL_INPUT,
        "cachedContentTokenCount": CACHED_INPUT,
        "candidatesTokenCount": OUTPUT,
        "totalTokenCount": _ALL_INPUT + OUTPUT,
    }
    return _data_events(chunks)

"""Reading a CLI's output: lines, events of any shape, errors, and when to stop waiting."""

import json
import re
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ralph_ci.agents import PRESET_NAMES, presets
from ralph_ci.agents.failures import cause_of, explain
from ralph_ci.agents.preset import load_preset
from ralph_ci.agents.transcript import CliError, Setback, Transcript
from ralph_ci.agents.watch import Watch
from ralph_ci.system.capture import LineSplitter


@given(st.lists(st.lists(st.sampled_from([b"a", b"\n", b"\xc3", b"\xa4", b"bcdef"])).map(b"".join)))
def test_lines_do_not_depend_on_how_the_stream_was_cut(chunks):
    seen = []
    splitter = LineSplitter(seen.append, lambda: seen.append(None), limit=8)
    for chunk in chunks:
        splitter.feed(chunk)
    splitter.end_line()

    lines = filter(None, b"".join(chunks).split(b"\n"))
    assert seen == [line.decode(errors="replace") if len(line) <= 8 else None for line in lines]


@pytest.mark.parametrize("name", PRESET_NAMES)
def test_events_of_any_shape_break_nothing(name, tmp_path):
    source = (Path(presets.__file__).parent / f"{name}.py").read_text()
    words = st.sampled_from(sorted(set(re.findall(r'"([\w.-]+)"', source.partition("class _Transcript")[2]))))
    types = st.sampled_from(re.findall(r'case \{"(?:type|event)": "([\w.]+)"', source))
    leaves = st.one_of(words, st.none(), st.booleans(), st.integers(), st.floats())
    values = st.recursive(
        leaves, lambda inner: st.lists(inner, max_size=2) | st.dictionaries(words, inner), max_leaves=6
    )

    @settings(max_examples=25)
    @given(st.lists(st.tuples(types, st.dictionaries(words, values, max_size=8)), max_size=4))
    def read(events):
        transcript = load_preset(name).transcript(lambda *_: None)
        for kind, fields in events:
            transcript.read_stdout(json.dumps({**fields, "type": kind, "event": fields.get("event", kind)}))
        transcript.read_stdout('{"a":' * 5_000)
        transcript.close(0, tmp_path)

        assert isinstance(transcript.answer, str)
        assert isinstance(transcript.tokens, int)
        assert transcript.tokens >= 0
        assert transcript.cost >= 0

    read()


@pytest.mark.parametrize(
    ("words", "status", "cause"),
    [
        ("Reconnecting... 1/5 (unexpected status 401 Unauthorized: no)", None, "key"),
        ("API key not valid. Please pass a valid API key.", 400, "key"),
        ('429: {"message": "slow down"}', None, "busy"),
        ("You exceeded your current quota, please check your plan and billing details.", 429, "plan_limit"),
        ("You exceeded your current quota, please check your plan.\nPlease retry in 20s.", 429, "busy"),
        ("You've hit your usage limit. Try again at 3:05 PM.", None, "plan_limit"),
        ("Your credit balance is too low", 400, "plan_limit"),
        ("Overloaded", 529, "busy"),
        ("Connection error.: connect ECONNREFUSED 127.0.0.1:429", None, "connection"),
        ("litellm.InternalServerError: OpenAIException - Connection error.", None, "connection"),
        ("prompt is too long: 401000 tokens", 400, "request"),
        ("    at run (file:///cli.js:401:5)", None, None),
    ],
    ids=[
        "401 in the message",
        "bad key with 400",
        "429 at the start",
        "quota used up",
        "quota with a retry time",
        "usage limit",
        "no credit",
        "529",
        "port like a status",
        "connection error as server error",
        "token count like a status",
        "line number like a status",
    ],
)
def test_causes(words, status, cause):
    assert cause_of(CliError(words, status)) == cause


@pytest.mark.parametrize(
    ("words", "status", "kind"),
    [
        pytest.param("prompt is too long: 401000 tokens", 400, "request_too_large", id="prompt too long"),
        pytest.param("context_length_exceeded", 400, "request_too_large", id="context length"),
        pytest.param("input and `max_tokens` exceed context limit", 400, "request_too_large", id="context limit"),
        pytest.param("no reason", 413, "request_too_large", id="413 as a field"),
        pytest.param("unexpected status 413", None, "request_too_large", id="413 in the message"),
        pytest.param("detail " * 80 + "too long", 400, "request_too_large", id="past the part that is shown"),
        pytest.param("unknown model", 400, "fatal", id="wrong model"),
        pytest.param("token limit per minute reached", 429, "rate_limited", id="rate limit"),
    ],
)
def test_only_a_request_s_own_size_is_too_large(words, status, kind):
    error = CliError(words, status)

    assert explain(load_preset("claude"), error, cause_of(error)).kind == kind


@pytest.mark.parametrize(
    ("error", "attempts", "seconds", "in_hook", "model_spoke", "gives_up"),
    [
        (CliError("", 401), 1, 0, True, False, False),
        (CliError("", 401), 2, 1, False, True, True),
        (CliError("ECONNREFUSED"), 1, 0, True, False, True),
        (CliError("ECONNREFUSED"), 1, 0, False, False, False),
        (CliError("", 429), 5, 20, False, False, True),
        (CliError("", 429), 5, 20, False, True, False),
        (CliError("", 429, retry_after=3600), 1, 0, False, True, True),
        (CliError("usage limit reached", 429), 1, 0, False, True, True),
        (CliError("no reason"), 1, 0, True, False, False),
    ],
    ids=[
        "first refusal of a key",
        "second refusal of a key",
        "no connection in a hook",
        "no connection outside a hook",
        "busy before the model spoke",
        "busy after the model spoke",
        "long retry-after",
        "plan limit",
        "first unknown error",
    ],
)
def test_how_long_a_cli_may_retry(error, attempts, seconds, in_hook, model_spoke, gives_up):
    transcript = Transcript(lambda *_: None)
    transcript.model_spoke = model_spoke
    transcript.setback = Setback(error, attempts, 0, seconds)
    watch = Watch(transcript, None, in_hook)

    assert watch.should_stop() == gives_up
    transcript.said("Back again.")
    assert not watch.should_stop()

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from ralph_ci.app.config_loading import TABLES
from ralph_ci.config.document import ConfigError
from ralph_ci.config.loader import parse_config

RULE = "rules:\n  - paths: '*.py'\n    run: lint\n"
VALID = RULE + "subagents:\n  lint:\n    verify: ruff check\n"


class NoFiles:
    def read(self, path, limit):
        return None

    def below(self, folder):
        return []


def parse(text):
    if isinstance(text, str):
        text = text.encode()
    return parse_config(text, "c.yml", NoFiles(), TABLES)


def refusal(text):
    with pytest.raises(ConfigError) as caught:
        parse(text)
    return str(caught.value)


# The config, the line of its one fault, and what the message says.
FAULTS = {
    "misspelt-key": (VALID.replace("verify", "verfy"), 6, "Did you mean `verify`?"),
    "misspelt-subagent": (VALID.replace("run: lint", "run:\n      - lint\n      - lnt"), 5, "Did you mean `lint`?"),
    "misspelt-preset": (VALID + "agent: claud\n", 7, "Did you mean `claude`?"),
    "prompt-without-agent": (VALID + "    prompt: Look.\n", 5, "no agent"),
    "preset-and-command": (VALID + "    agent: {use: claude, command: x}\n    prompt: Look.\n", 7, "either `use`"),
    "model-for-a-command": (
        VALID + "    agent: {command: x, model: m}\n    prompt: Look.\n",
        7,
        "`model` is for presets",
    ),
    "nothing-to-do": (VALID + "  idle: {}\n", 7, "nothing to do"),
    "on-failure-without-verify": (VALID + "  f: {fix: x, call: on_failure}\n", 7, "no `verify`"),
    "cycle": (VALID + "    after: b\n  b: {fix: x, after: lint}\n", 8, "lint -> b -> lint"),
    "reserved-name": (VALID + "  verify: {fix: x}\n", 7, "taken"),
    "path-as-name": (VALID + "  ../up: {fix: x}\n", 7, "plain file name"),
    "clock-time": (VALID + "    timeout: 1:30\n", 7, "15m"),
    "dotted-tokens": (VALID + "    tokens: 500.000\n", 7, "500k"),
    "flag-for-a-number": (VALID + "    batch: true\n", 7, "whole number"),
    "no-value": (VALID + "    write:\n", 7, "no value"),
    "workdir-outside": (VALID + "    workdir: ../elsewhere\n", 7, "inside the repository"),
    "with-without-uses": (VALID + "    with: {a: b}\n", 7, "`uses`"),
    "unquoted-colon": (VALID + "    fix:\n      - echo a: b\n", 8, "quotes"),
    "unquoted-tag": (VALID + "    fix: ! grep x\n", 7, "quotes"),
    "unquoted-negation": (VALID + "    write: [src/, !src/gen]\n", 7, "quotes"),
    "newer-version": (VALID + "version: 2\n", 7, "upgrade"),
    "second-document": (VALID + "---\njobs: 1\n", 7, "second YAML document"),
    "merge-conflict": (VALID + "<<<<<<< HEAD\njobs: 1\n", 7, "merge conflict"),
    "unclosed-quote": (VALID + '    fix: "never closed\n\njobs: 1\n', 7, "closing quotes"),
    "misspelt-check": (VALID.replace("ruff check", "{check: htp}"), 6, "Did you mean `http`?"),
    "list-at-the-top": ("- a list\n", 1, "a mapping"),
    "empty": ("# only a comment\n", 1, "empty"),
    "control-character": ("jobs: 1\n\0", 2, "U+0000"),
}


@pytest.mark.parametrize(("text", "line", "says"), FAULTS.values(), ids=FAULTS)
def test_a_fault_has_its_line_its_cause_and_no_followers(text, line, says):
    message = refusal(text)
    assert message.startswith(f"c.yml:{line}: ")
    assert says in message
    assert "\n" not in message


def test_all_faults_come_at_once():
    text = VALID.replace("run: lint", "run: nobody") + "    max_rounds: 0\n    tests: open\njbos: 2\n"
    assert [line.split(":")[1] for line in refusal(text).splitlines()] == ["3", "7", "8", "9"]


def test_values_keep_the_text_that_was_written():
    config = parse(VALID.replace("ruff check", "true") + "    env: {PY: 3.10, LANG: no, AT: 1:30, DAY: 2020-13-45}\n")
    lint = config.subagents["lint"]
    assert lint.verify[0].run == "true"
    assert lint.env == {"PY": "3.10", "LANG": "no", "AT": "1:30", "DAY": "2020-13-45"}


@pytest.mark.parametrize("command", ["npm test", "/usr/bin/npm test --silent", "CI=true npm test"])
def test_a_check_is_named_after_its_program_and_subcommand(command):
    assert parse(VALID.replace("ruff check", command)).subagents["lint"].verify[0].name == "npm test"


def test_anchors_merges_and_defaults():
    config = parse(
        "defaults: {max_rounds: 2, timeout: 90s, env: {A: a}}\n"
        "subagents:\n  a: &a {fix: x, tokens: 1.5m, after: b}\n  b: {<<: *a, after: [], max_rounds: 7, env: {B: b}}\n"
    )
    b, a = config.subagents.values()
    assert (a.name, a.max_rounds, a.timeout, a.tokens) == ("a", 2, 90, 1_500_000)
    assert (b.fix, b.max_rounds, b.env) == (("x",), 7, {"A": "a", "B": "b"})


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_saved_in_any_way(encoding, line_end):
    text = (VALID + "    fix: |\n      echo Größe\n      ls\n").replace("\n", line_end)
    assert parse(text.encode(encoding)).subagents["lint"].fix == ("echo Größe\nls\n",)


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60)), "aliases"),
        ("rules: " + "[" * 100_000, "nest"),
        ("rules: &self [*self]", "quotes"),
        ("# padding\n" * 200_000, "1 MiB"),
        ("ignore: '" + "{a,b}" * 50 + "'", "alternatives"),
    ],
    ids=["aliases", "nesting", "cycle", "size", "braces"],
)
def test_a_config_that_would_blow_up_is_refused(text, says):
    assert says in refusal(text)


WORDS = st.sampled_from(
    """rules subagents defaults agent verify paths run fix prompt prompt_file after uses with write service ready check
    use command context env batch lint claude fix-tests check-translations targets 1 *.py !x""".split()
)
DOCUMENTS = st.recursive(WORDS | st.none(), lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner))


@given(DOCUMENTS.map(yaml.safe_dump) | st.text(":-[]{}&*!|>'\"#? \n\tab"), st.sampled_from(["", "subagents:\n  s:\n"]))
def test_any_text_gives_a_config_or_a_fault_with_a_line(text, head):
    indent = ""
    if head:
        indent = "    "
    try:
        assert parse(head + "".join(indent + line for line in text.splitlines(True))).path == "c.yml"
    except ConfigError as error:
        assert str(error).split(":")[1].isdigit()


def test_each_of_many_misspelt_subagents_gets_its_suggestion():
    rules = "".join(f"  - {{paths: '*.py', run: lint{number}}}\n" for number in range(15))
    message = refusal(f"rules:\n{rules}subagents:\n  lint:\n    verify: ruff check\n")
    assert message.count("Did you mean `lint`?") == 15

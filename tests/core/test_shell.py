import random
import shlex

import pytest

from ralph_ci.core.shell import shell_tokens, unquoted

SCRIPTS = {
    "operators": ("a&&b|c;(d)", ["a", "&&", "b", "|", "c", ";", "(", "d", ")"]),
    "quoted operator": ("a ';' \"|\"", ["a", "';'", '"|"']),
    "comment with a quote": ("a # it's b\nc", ["a", "\n", "c"]),
    "hash in a word": ("a#b", ["a#b"]),
    "continuation": ("a \\\n b", ["a", "b"]),
    "comment that ends in a backslash": ("# a \\\nb", ["\n", "b"]),
    "redirections": ("a 2>&1 >log < in", ["a", "2>&1", ">log", "<", "in"]),
    "backticks": ("a `b`", ["a", "`", "b", "`"]),
    "unclosed quote": ("a 'b", ["a", "'", "b"]),
}


@pytest.mark.parametrize(("script", "tokens"), SCRIPTS.values(), ids=SCRIPTS)
def test_a_script_is_split_as_a_shell_does(script, tokens):
    assert shell_tokens(script) == tokens


def test_any_quoted_words_come_back_as_they_were():
    chance = random.Random(1)
    for _ in range(300):
        words = ["".join(chance.choices("ab '\"\\#;|&<>()`$\n", k=chance.randrange(6))) for _ in range(4)]
        assert [unquoted(token) for token in shell_tokens(shlex.join(words))] == words

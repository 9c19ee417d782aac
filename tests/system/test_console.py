import json

import pytest

from ralph_ci.core.masking import learn_secrets
from ralph_ci.system.console import complain, show, show_json, tell

# JSON escapes each of its odd characters, after which masking would no longer find it.
SECRET = 'pä"ss\\word-1234'


@pytest.fixture(autouse=True)
def known_secret():
    learn_secrets({"MY_TOKEN": SECRET})


def test_text_is_masked_on_both_streams(capsys):
    show(f"result {SECRET}")
    tell(f"progress {SECRET}")
    message = complain(ValueError(f"error {SECRET}"))
    printed = capsys.readouterr()

    assert printed.out == "result ***\n"
    assert printed.err == "progress ***\nralph-ci: error ***\n"
    assert message == "error ***"


def test_json_is_masked_before_it_is_escaped(capsys):
    show_json({"findings": [{"message": f"has {SECRET}", "line": 3}], "files": (SECRET,)})

    assert json.loads(capsys.readouterr().out) == {"findings": [{"message": "has ***", "line": 3}], "files": ["***"]}

import os
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ralph_ci.core.masking import learn_secrets, mask, secrets_in
from ralph_ci.system.capture import Capture
from ralph_ci.system.commands import argv_for, as_arguments, file_groups
from ralph_ci.system.console import inert

NAMES = st.lists(st.text("a '\"$`\\;*\n(){}#!é", min_size=1, max_size=8), min_size=1, max_size=3)


def printed(command, files):
    output = subprocess.run(argv_for(command, {"files": files}), capture_output=True, check=True).stdout
    return os.fsdecode(output).split("\0")[:-1]


@pytest.mark.parametrize(
    "command",
    [
        r"printf '%s\0' {files}",
        r'''printf '%s\0' "{files}"''',
        r'''bash -c "printf '%s\0' {files}"''',
        r"""bash -c 'printf "%s\0" {files}'""",
        "# it's a comment\n" + r'for f in {files}; do printf "%s\0" "$f"; done',
        r"""echo "$(printf '%s\0' {files} | base64)" | base64 -d""",
        ("printf", r"%s\0", "{files}"),
        ("sh", "-c", r"printf '%s\0' {files}"),
    ],
    ids=[
        "bare",
        "quoted",
        "inside double quotes",
        "inside single quotes",
        "after a comment",
        "in a substitution",
        "whole argument",
        "part of an argument",
    ],
)
@settings(max_examples=12)
@given(files=NAMES)
def test_any_name_reaches_a_command_as_one_word(command, files):
    assert printed(command, files) == files


def test_other_braces_are_left_alone():
    assert printed(r"files=x; printf '%s\0' ${files} {a,b} {junit} {files}", ["f"]) == ["x", "a", "b", "{junit}", "f"]


def test_names_are_relative_to_the_workdir_and_no_options():
    assert as_arguments(["app/-rf", "app/x/y", "lib/z", "app/@args"], "app") == ("./-rf", "x/y", "../lib/z", "./@args")


def test_long_lists_are_split_and_an_empty_one_runs_nothing():
    files = [f"{'x' * 200}/{number}" for number in range(2_000)]
    groups = list(file_groups("ls {files}", files))
    assert len(groups) > 1
    assert [path for group in groups for path in group] == files
    assert (list(file_groups("ls {files}", [])), list(file_groups("ls", []))) == ([], [()])


@given(st.integers(1, 40), st.integers(10, 200))
def test_no_part_of_a_secret_survives_chunks_or_the_cut(tmp_path_factory, chunk, limit):
    log = tmp_path_factory.mktemp("log") / "out.log"
    stream = b"key: QQQQ1111ZZZZ\n" * 60
    learn_secrets({"MY_TOKEN": "QQQQ1111ZZZZ"})
    with Capture(log, limit) as capture:
        for start in range(0, len(stream), chunk):
            capture.feed(stream[start : start + chunk])
    assert capture.was_cut
    assert log.read_text() == capture.text()
    assert "Q" not in capture.text()
    assert "Z" not in capture.text()


def test_everyday_values_are_no_secrets():
    env = {
        "POSTGRES_PASSWORD": "postgres",
        "MAX_TOKENS": "100000000",
        "SSH_KEY_FILE": "id_ed25519",
        "KEYBOARD": "de-x1234",
    }
    assert secrets_in(env) == set()
    learn_secrets({"DATABASE_URL": "postgres://app:s3cr3t-pw@db/app"})
    assert mask("pw s3cr3t-pw") == "pw ***"


@given(st.text(":#[ \n\rx\x1b"))
def test_printed_text_is_no_workflow_command(text):
    assert "##[" not in inert(text)
    assert not any(line.strip().startswith("::") for line in inert(text).splitlines())

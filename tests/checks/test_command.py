import subprocess
import sys

import pytest

from ralph_ci.core.check import UNPARSED
from tests.checks.running import check, places

NO_PLACE = ("", None, UNPARSED)


def test_a_passing_command_has_no_failures_whatever_it_prints(project):
    outcome = check(project, "echo 'a.py:1: error: looks bad'")
    assert (outcome.findings, outcome.tests, outcome.broken) == ((), None, None)


def test_a_bare_failure_counts_once_and_quotes_the_last_line(project):
    outcome = check(project, "echo first; echo the cause >&2; exit 4")
    assert places(outcome) == [NO_PLACE]
    assert outcome.findings[0].message == "`it` failed with exit 4: the cause"


@pytest.mark.parametrize("command", ["no-such-tool", ("no-such-tool",), "./plain.txt", "no-such-tool {junit}"])
def test_a_tool_that_cannot_start_is_a_broken_environment(project, command):
    project.write({"plain.txt": ""})
    outcome = check(project, command)
    assert "could not start" in outcome.broken
    assert not outcome.findings


def test_a_time_out_has_failed(project):
    outcome = check(project, "echo 'a.py:1: old'; sleep 60", timeout=0.3)
    assert places(outcome) == [NO_PLACE]
    assert "timed out" in outcome.output


@pytest.mark.parametrize(
    "ending",
    [
        "kill -KILL $$",
        "exit 139",
        "python -c 'raise KeyError'",
        "echo 'error TS5023: Unknown compiler option'; exit 1",
        "head -c 6000000 /dev/zero | tr '\\0' x | fold; exit 1",
        "echo {junit}; exit 1",
    ],
)
def test_findings_do_not_explain_a_command_that_broke_off(project, ending):
    assert places(check(project, f"echo 'a.py:1: old'; {ending}")) == [("a.py", 1, ""), NO_PLACE]


def test_findings_are_capped(project):
    outcome = check(project, "seq -f 'a.py:%g: again' 21000; exit 1")
    assert (len(outcome.findings), places(outcome)[-1]) == (20_001, NO_PLACE)


def test_each_call_for_a_long_list_of_files_counts(project):
    files = [f"{'x' * 200}{number}.py" for number in range(1000)]
    outcome = check(project, "printf '%s:1: bad\\n' {files}; exit 1", files=files)
    assert [finding.path for finding in outcome.findings] == files


def test_a_later_call_that_passes_does_not_undo_a_failure(project):
    files = [f"{'x' * 200}{number}" for number in range(1000)]
    assert places(check(project, "true {files}; test -e flag || { touch flag; exit 1; }", files=files)) == [NO_PLACE]


def test_secrets_are_masked_everywhere(project):
    secret = "s3cr3t-value-0123456789"
    report = '<testsuite><testcase name="t"><failure message="$API_TOKEN">$API_TOKEN</failure></testcase></testsuite>'
    for command in ('echo "a.py:1: $API_TOKEN"; exit 1', f"cat > {{junit}} <<END\n{report}\nEND"):
        outcome = check(project, command, env={"API_TOKEN": secret})
        assert "***" in outcome.findings[0].message
        assert secret not in repr(outcome) + (project.outside / "check.log").read_text()


def test_what_every_commit_needs_imports_nothing_heavy():
    script = """
import os, pathlib, sys
from ralph_ci import checks
from ralph_ci.memory import baseline
from ralph_ci.core.check import CheckRequest, CheckSpec
from ralph_ci.system.runner import LocalRunner
assert all(checks.settings_of(name).fields for name in checks.BUILTIN_NAMES)
here = pathlib.Path()
log = pathlib.Path(os.devnull)
checks.run_check(CheckRequest(LocalRunner(), CheckSpec("it", "true"), here, here, os.environ, (), list, log))
print(*sys.modules)
"""
    loaded = set(subprocess.check_output([sys.executable, "-c", script], text=True).split())
    assert not loaded & {"asyncio", "defusedxml", "httpx", "psutil", "tempfile", "xml", "tree_sitter", "pathspec"}

"""A check's output, JUnit file or SARIF file gives findings inside the repository, or a BadReport."""

import tempfile
from contextlib import suppress
from pathlib import Path

from ralph_ci.checks.output import BadReport
from ralph_ci.checks.output.account import unaccounted
from ralph_ci.checks.output.junit import read_junit
from ralph_ci.checks.output.lines import read_lines
from ralph_ci.checks.output.places import Places
from ralph_ci.checks.output.sarif import read_sarif
from ralph_ci.core.check import CheckRequest
from ralph_ci.core.config import CheckSpec
from ralph_ci.system.runner import LocalRunner

SOURCES = ("checks/output/*.py", "checks/output/runners/*.py")
SEEDS = (
    b"a.py:1:2: E1 wrong\na.py(3,4): error TS1: wrong\nerror[E1]: wrong\n --> a.py:1:2\n  |\nruff failed\n",
    b"=== FAILURES ===\n___ test_a ___\na.py:2: AssertionError\n=== short test summary info ===\n"
    b"FAILED a.py::test_a - no\n--- FAIL: TestA (0.00s)\n    a.py:3: wrong\nFAIL\tpackage\t0.1s\n",
    b"a.py\n  1:2  error  Wrong  rule\n\n ------ ------\n  Line   a.py\n ------ ------\n  3      Wrong\n ------ ---\n",
    b'<?xml version="1.0" encoding="utf-8"?><testsuites><testsuite failures="1"><testcase classname="a" name="b" '
    b'file="a.py" line="1"><failure message="no">a.py:2</failure><skipped/></testcase></testsuite></testsuites>',
    b'{"runs": [{"tool": {"driver": {"rules": [{"id": "r"}]}}, "results": [{"ruleIndex": 0, "level": "error", '
    b'"message": {"text": "{0}", "arguments": ["a"]}, "locations": [{"physicalLocation": {"artifactLocation": '
    b'{"uri": "a.py"}, "region": {"startLine": 1}}}]}]}]}',
)
_ROOT = Path(tempfile.mkdtemp(prefix="ralph-ci-fuzz-root-"))
(_ROOT / "a.py").touch()
_REQUEST = CheckRequest(LocalRunner(), CheckSpec("check"), _ROOT, _ROOT, {}, (), lambda: ["a.py"], _ROOT / "log")


def parse(data):
    places = Places(_REQUEST)
    report = _ROOT / "report"
    printed = read_lines(data.decode(errors="replace").split("\n"), places, 1_000)
    found = printed.found
    unaccounted(printed.lines, printed.rest, found, 0)
    if data.startswith((b"<", b"{")):
        report.write_bytes(data)
        with suppress(BadReport):
            if data[:1] == b"<":
                found += read_junit(report, places, tool_failed=False).found
            else:
                found += read_sarif(report, places, tool_failed=True).found
    for finding, _ in found:
        assert not finding.path.startswith(("/", "../"))
        assert finding.line is None or finding.line > 0
        str(finding).encode()

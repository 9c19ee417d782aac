"""One key says which findings are the same, wherever they are remembered."""

import pytest

from ralph_ci.core.findings import Finding
from ralph_ci.reports.findings import Weighed, fingerprinted
from ralph_ci.stop_hook.problems import _stored_key

FAILED = Finding("t::a failed: took 1 s", "t.py", 3, rule="test-failed", test=("t::a",))
UNUSED = Finding("`f` was defined on line 3", "a.py", 9, rule="F811")


def fingerprint(finding):
    [(_, value)] = fingerprinted([Weighed(finding, "failure", "s")])
    return value


@pytest.mark.parametrize(
    "identify",
    [lambda finding: finding.key, fingerprint, _stored_key],
    ids=["key", "fingerprint", "stop-hook"],
)
@pytest.mark.parametrize(
    ("finding", "change", "is_the_same"),
    [
        pytest.param(FAILED, {"message": "t::a failed: took 2 s", "line": 7}, True, id="other-words"),
        pytest.param(FAILED, {"test": ("t::a failed: late",)}, False, id="longer-name"),
        pytest.param(FAILED, {"test": ("webkit", "t::a")}, False, id="other-suite"),
        pytest.param(FAILED, {"path": "u.py"}, False, id="other-file"),
        pytest.param(UNUSED, {"message": "`f` was defined on line 5"}, True, id="moved"),
        pytest.param(UNUSED, {"advice": "Remove it."}, True, id="advice"),
        pytest.param(UNUSED, {"message": "`g` was defined on line 3"}, False, id="other-name"),
    ],
)
def test_which_findings_are_the_same(identify, finding, change, is_the_same):
    assert (identify(finding) == identify(finding._replace(**change))) == is_the_same


def test_the_stop_hook_knows_a_failure_by_the_digest_that_0_2_0_stored():
    assert _stored_key(FAILED, "s") == "bde4b34afe82e217da577bbd9d91b6b8f87ee98a72ed637f67cb974025fbbebb"

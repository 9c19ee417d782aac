import pytest

from ralph_ci.core.patterns import Patterns
from ralph_ci.guards.naming import is_test


@pytest.mark.parametrize(
    "path",
    [
        "latest.py",
        "src/inspect.py",
        "contest/entry.go",
        "attestation.rs",
        "src/special.ts",
        "src/Latest.java",
        "lib/Protest.php",
        "specs/openapi.yaml",
        "tests/README.md",
    ],
)
def test_a_name_that_only_holds_the_letters_of_test_or_spec_is_no_test(path):
    assert not is_test(path, Patterns())


@pytest.mark.parametrize(
    "path",
    [
        "test_latest.py",
        "pkg/inspect_test.go",
        "src/cart.spec.ts",
        "src/CartTest.php",
        "spec/cart_spec.rb",
        "tests/helpers.py",
        "src/__snapshots__/cart.snap",
    ],
)
def test_tests_and_what_they_rest_on_are_known_by_name(path):
    assert is_test(path, Patterns())


def test_test_paths_overrule_the_names_both_ways():
    test_paths = Patterns(["checks/", "!tests/tool.py"])
    assert is_test("checks/latest.py", test_paths)
    assert not is_test("tests/tool.py", test_paths)
    assert is_test("tests/helpers.py", test_paths)

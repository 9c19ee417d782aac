"""Which files are tests, by each language's usual names."""

import re

from ralph_ci.core.patterns import Patterns
from ralph_ci.core.regex import regex

SCRIPT = r"[cm]?[jt]sx?"
"""The extensions of JavaScript and TypeScript, as a regular expression."""
# The extensions of languages that the guards don't parse.
_OTHER_CODE = "rb|kts?|scala|groovy|cs|fs|swift|dart|exs?|c|cc|cpp|cxx|sh|bash|bats|lua|pl|t|feature|clj|hs|zig"

_TEST_NAME = regex(
    rf"""(^|/)(
        test_[^/]*\.py                                # pytest, unittest
      | [^/]*_test\.(py|go)                           # pytest, go test
      | tests?\.(py|rs|{SCRIPT})                      # a package's only file of tests
      | [^/]*_tests?\.rs                              # cargo test
      | [^/]*[._-](test|spec|cy|test-d)\.{SCRIPT}     # Jest, Vitest, Mocha, Cypress, tsd
      | [^/]*(Test|Cest)\.php                         # PHPUnit, Codeception
      | [^/]*(Tests?|TestCase|[a-z]IT)\.java          # Surefire, Failsafe
    )\Z""",
    re.VERBOSE,
)
_TEST_NAME_ELSEWHERE = regex(rf"(_test|_spec|\.test|[a-z]Tests?)\.({_OTHER_CODE})\Z|\.(bats|feature|phpt)\Z")
_TEST_FOLDER = regex(r"(^|/)([Tt]ests?|__tests__|src/(it|\w+Test|testFixtures))/")
# These folders often hold specifications too, so only the code in them counts.
_FOLDER_OF_TEST_CODE = regex(rf"(^|/)(specs?|e2e|cypress)/.*\.({SCRIPT}|php|py|rb)\Z", re.DOTALL)
_TEST_DATA = regex(r"(^|/)(testdata|__snapshots__|__fixtures__)/|\.(snap|ambr|golden|approved\.\w+)\Z")
_DATA_FOLDER = regex(r"(^|/)(testdata|_*[Ff]ixtures?_*|_*snapshots_*|_files)/")
_NOTES = regex(r"(^|/)(README[^/]*|requirements[^/]*\.txt|\.gitkeep)\Z")
_PARSED_CODE = regex(rf"\.(pyi?|{SCRIPT}|php|go|java|rs)\Z")
_CODE_ELSEWHERE = regex(rf"\.({_OTHER_CODE})\Z")
USUAL_TEST_PLACES = (_TEST_NAME, _TEST_FOLDER, _FOLDER_OF_TEST_CODE, _TEST_DATA, _TEST_NAME_ELSEWHERE)
"""One of these is found in each path that `is_test` takes for a test by its name."""


def has_test_name(path: str) -> bool:
    """Whether a runner of one of the languages that the guards parse would pick the file up by its name."""
    if "src/main/" in path:
        return False
    return _TEST_NAME.search(path) is not None


def is_test(path: str, test_paths: Patterns) -> bool:
    """Whether the file is a test, or a helper, fixture or snapshot that tests rest on.

    `test_paths` overrules the usual names, both ways: a `!` pattern says that a file is no test.
    """
    for glob in reversed(test_paths.globs):
        if glob.matches(path):
            return not glob.negated
    if _NOTES.search(path) and not _DATA_FOLDER.search(path):
        return False
    if has_test_name(path):
        return True
    patterns = (_TEST_FOLDER, _FOLDER_OF_TEST_CODE, _TEST_DATA, _TEST_NAME_ELSEWHERE)
    return any(pattern.search(path) for pattern in patterns)


def is_sample(path: str, test_paths: Patterns) -> bool:
    """Whether the file is input for tests, which may well look like code or settings."""
    if not _DATA_FOLDER.search(path):
        return False
    return is_test(path, test_paths) and not has_test_name(path)


def is_code_of_another_language(path: str) -> bool:
    """Whether the file is code in a language that the guards don't parse."""
    return _CODE_ELSEWHERE.search(path) is not None


def is_conftest(path: str) -> bool:
    """Whether pytest loads the file, for its fixtures and hooks, ahead of the tests in its folder."""
    return path.rpartition("/")[2] == "conftest.py"


def is_code(path: str) -> bool:
    return _PARSED_CODE.search(path) is not None or is_code_of_another_language(path)

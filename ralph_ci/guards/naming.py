"""Which files are tests, by each language's usual names."""

import re

from ralph_ci.core.patterns import Patterns

SCRIPT = r"[cm]?[jt]sx?"
_OTHER_CODE = "rb|kts?|scala|groovy|cs|fs|swift|dart|exs?|c|cc|cpp|cxx|sh|bash|bats|lua|pl|t|feature|clj|hs|zig"

_TEST_NAME = re.compile(
    rf"""(^|/)( test_[^/]*\.py | [^/]*_test\.(py|go) | tests?\.(py|rs|{SCRIPT}) | [^/]*_tests?\.rs
    | [^/]*[._-](test|spec|cy|test-d)\.{SCRIPT} | [^/]*(Test|Cest)\.php | [^/]*(Tests?|TestCase|[a-z]IT)\.java )\Z""",
    re.VERBOSE,
)
_TEST_NAME_ELSEWHERE = re.compile(rf"(_test|_spec|\.test|[a-z]Tests?)\.({_OTHER_CODE})\Z|\.(bats|feature|phpt)\Z")
_TEST_FOLDER = re.compile(r"(^|/)([Tt]ests?|__tests__|src/(it|\w+Test|testFixtures))/")
_FOLDER_OF_TEST_CODE = re.compile(rf"(^|/)(specs?|e2e|cypress)/.*\.({SCRIPT}|php|py|rb)\Z", re.DOTALL)
_TEST_DATA = re.compile(r"(^|/)(testdata|__snapshots__|__fixtures__)/|\.(snap|ambr|golden|approved\.\w+)\Z")
_DATA_FOLDER = re.compile(r"(^|/)(testdata|_*[Ff]ixtures?_*|_*snapshots_*|_files)/")
_NOTES = re.compile(r"(^|/)(README[^/]*|requirements[^/]*\.txt|\.gitkeep)\Z")
_CODE_ELSEWHERE = re.compile(rf"\.({_OTHER_CODE})\Z")


def has_test_name(path: str) -> bool:
    """Whether a runner of one of the languages that the guards parse would pick the file up by its name."""
    return bool(_TEST_NAME.search(path)) and "src/main/" not in path


def is_test(path: str, test_paths: Patterns) -> bool:
    """Tests, and the helpers, fixtures and snapshots that they rest on. A `!` in `test_paths` overrules the names."""
    for glob in reversed(test_paths.globs):
        if glob.matches(path):
            return not glob.negated
    if _NOTES.search(path) and not _DATA_FOLDER.search(path):
        return False
    by_place = (_TEST_FOLDER, _FOLDER_OF_TEST_CODE, _TEST_DATA, _TEST_NAME_ELSEWHERE)
    return has_test_name(path) or any(pattern.search(path) for pattern in by_place)


def is_sample(path: str, test_paths: Patterns) -> bool:
    """Input for tests, which may well look like code or settings."""
    return bool(_DATA_FOLDER.search(path)) and is_test(path, test_paths) and not has_test_name(path)


def is_code_of_another_language(path: str) -> bool:
    return bool(_CODE_ELSEWHERE.search(path))

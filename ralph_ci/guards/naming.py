"""Which files are tests, by each language's usual names."""

from collections.abc import Iterable
from functools import lru_cache

from ralph_ci.core.patterns import Patterns
from ralph_ci.core.regex import regex
from ralph_ci.languages import is_parsed, language_of

# The extensions of further code, which is known by name only until `languages` has a module for it.
_OTHER_CODE = (
    "kts?|scala|groovy|fs|swift|dart|exs?|c|cc|cpp|cxx|sh|bash|bats|lua|pl|t|feature|clj|hs|zig"
    "|m|mm|zsh|ps1|erl|jl|cr|nim|cljs|elm|vb|r|R"
)

_TEST_NAME_ELSEWHERE = regex(rf"(_test|_spec|\.test|[a-z]Tests?)\.({_OTHER_CODE})\Z|\.(bats|feature|phpt)\Z")
_TEST_FOLDER = regex(
    r"(^|/)((?i:(integration[-_])?test(s|-?suite)?|__tests__)|src/(it/(java|kotlin|scala|groovy|resources)|\w+Test|testFixtures))/"
)
_TEST_DATA = regex(r"(^|/)(testdata|__snapshots__|__fixtures__)/|\.(snap|ambr|golden|approved\.\w+)\Z")
_DATA_FOLDER = regex(r"(^|/)(testdata|_*[Ff]ixtures?_*|_*snapshots_*|_files)/")
_NOTES = regex(r"(^|/)(README[^/]*|requirements[^/]*\.txt|\.gitkeep)\Z")
_CODE_ELSEWHERE = regex(rf"\.({_OTHER_CODE})\Z")
_PROSE = regex(r"(?i)\.(md|mdx|mdc|markdown|rst|adoc)\Z")
_PROSE_AS_DATA = regex(r"(?i)(data|fixture|case|sample|snap|golden|expect|input|output|resource|_files)\w*[/.]")
# A project may well have a package of its own that is called `vendor`, with tests right in it.
_VENDORED = regex(
    r"(^|/)(vendor/(?!tests?[/._])|(_vendor|vendored|third[_-]?party|node_modules|site-packages|\.yarn)/)"
)
SUBMODULE_OF_TESTS = regex(r"(?i)(^|/)(tests?|specs?|e2e)(/|\Z)|[-_./](tests|test-?suite)\Z")
# A runner or a library that is kept among the tests has tests of its own, which are not the project's.
_TOOL_OF_TESTS = regex(
    r"(?i)(^|/)(libs?|deps|extern\w*|test_helpers?|support|bats[\w-]*|g(oogle)?test|unity|catch2?|doctest|cmock\w*"
    r"|shunit2?|forge-std)(/|\Z)"
)
OTHER_TEST_PLACES = (_TEST_FOLDER, _TEST_DATA, _TEST_NAME_ELSEWHERE)
"""One of these is found in each path of no known language that `is_test` takes for a test by its name."""


class AnyCase(Patterns):
    """For files that a tool opens by name: on a disk that ignores letter case, `Pytest.ini` is `pytest.ini`."""

    def __init__(self, texts: Iterable[str]) -> None:
        super().__init__(text.lower() for text in texts)

    def matches(self, path: str) -> bool:
        return super().matches(path.lower())


def has_test_name(path: str) -> bool:
    """Whether a runner of one of the languages that the guards parse would pick the file up by its name."""
    return language_of(path).has_test_name(path)


def is_test(path: str, test_paths: Patterns) -> bool:
    """Whether the file is a test, or a helper, fixture or snapshot that tests rest on.

    `test_paths` overrules the usual names, both ways: a `!` pattern says that a file is no test.
    """
    said = _said_of(path, test_paths)
    return _is_test_by_its_name(path) if said is None else said


def is_ruled_out(path: str, test_paths: Patterns) -> bool:
    """Whether `test_paths` says that the file is no test, whatever it holds."""
    return _said_of(path, test_paths) is False and not language_of(path).has_inline_tests


def _said_of(path: str, test_paths: Patterns) -> bool | None:
    return next((not glob.negated for glob in reversed(test_paths.globs) if glob.matches(path)), None)


@lru_cache(maxsize=20_000)  # Every guard asks about every edit.
def _is_test_by_its_name(path: str) -> bool:
    if _NOTES.search(path) and not _DATA_FOLDER.search(path):
        return False
    if has_test_name(path):
        return True
    if language_of(path).test_folders.search(path):
        return True
    return any(pattern.search(path) for pattern in OTHER_TEST_PLACES)


def is_sample(path: str, test_paths: Patterns) -> bool:
    """Whether the file is input for tests, which may well look like code or settings."""
    if not _DATA_FOLDER.search(path):
        return False
    return is_test(path, test_paths) and not has_test_name(path)


def is_submodule_of_tests(path: str, test_paths: Patterns) -> bool:
    """Whether a submodule at `path` would hold the project's own tests."""
    if (said := _said_of(f"{path}/", test_paths)) is not None:
        return said
    return SUBMODULE_OF_TESTS.search(path) is not None and not _TOOL_OF_TESTS.search(path)


def is_prose(path: str) -> bool:
    """Whether the file is a document for people or agents to read, and not the input or output of a test."""
    is_data = _TEST_FOLDER.search(path) or _TEST_DATA.search(path)
    return bool(_PROSE.search(path)) and not (is_data and _PROSE_AS_DATA.search(path))


def is_vendored(path: str) -> bool:
    """Whether the file is a copy of another project's. `tests/vendor/test_fees.py` is not."""
    match = _VENDORED.search(path)
    return match is not None and not (has_test_name(path) and _TEST_FOLDER.search(path[: match.start() + 1]))


def is_folder_set_up(path: str) -> bool:
    """Whether a runner loads the file, for its fixtures and hooks, ahead of the tests in its folder."""
    return path.rpartition("/")[2].lower() == language_of(path).folder_set_up


def is_code(path: str) -> bool:
    return is_parsed(path) or _CODE_ELSEWHERE.search(path) is not None

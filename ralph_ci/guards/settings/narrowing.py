"""Tells an edit to a runner's settings, or to a check's script, after which it surely runs or demands less."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable

from ralph_ci.core.regex import regex
from ralph_ci.guards.naming import has_test_name
from ralph_ci.languages import all_languages
from ralph_ci.languages.language import Language

_COMMENT = regex(r"(?m)^\s*(#|//|;).*|<!--[\s\S]*?-->")
_RUNNERS_OF_OTHER_LANGUAGES = (
    r"bats | ctest | xcodebuild\s.*\stest | (mix|swift|dart|flutter|sbt|bazel|zig\s+build)\s+(-\S+\s+)*test"
)
_RUNNERS = [*(language.runner_commands for language in all_languages()), _RUNNERS_OF_OTHER_LANGUAGES]
RUNNER = regex(rf"(?<![\w-])({'|'.join(filter(None, _RUNNERS))})\b(?![./-])", re.VERBOSE)
# A runner's options that leave tests out, each with its value.
_FILTER = regex(
    r"""(?<![\w-])(
        --(deselect|ignore|ignore-glob|testPathIgnorePatterns|testPathPatterns?|testNamePattern|test-name-pattern
          |test-skip-pattern|grep|fgrep|exclude|exclude-(group|regex|tag)|(gtest_)?filter|skip)[=\s]+["']?[^\s"',\]]+
      | (-k|-t|-run|-skip)[="',\s]+[^\s"',\]]+
      | -m["',\s]+not\s+\w+ | -x\s+[\w:]*[tT]est\b | -D(skipTests|maven\.test\.(skip|failure\.ignore)|test=[^\s,]+)
      | (?<=,)![\w*]
      | (--co|--collect-only|--listTests|--list-tests|--no-run|--onlyChanged|--lf|--last-failed|--dry-run)(?![\w-])
    )""",
    re.VERBOSE,
)
_IGNORES_FAILURE = regex(r"\|\|\s*(true\b|:(\s|$)|exit\s+0\b|echo\b[^;&]*$)|;\s*(true|exit\s+0)\b")
_DOES_NOTHING = regex(r"""(\s*(true|:|exit(\s+0)?|echo\b[^;&|\n]*|set\s[^;&|\n]*|fi)?\s*(&&|;|\n|\Z))*""")
_NAMED_AS_A_TEST = regex(r"[._](test|spec)\.\w")
_EARLY_EXIT = regex(r"(?m)^exit\s+0\b")

_ADDOPTS = regex(r"""\baddopts["']?\s*=\s*(\[[^\]]*\]|\"\"\"[\s\S]*?\"\"\"|.*(?:\n[ \t]+.*)*)""")
_NEVER_TESTS = regex(r"node_modules|dist|build|vendor|fixtures|[dD]efault|\.git|\.next|coverage|setup\.py")
_ONE_TEST = regex(r"""\b(python_functions|python_files|testpaths)\s*=[\s\["']*[\w/]*test_\w+(\.py)?["'\]\s]*$""", re.M)
_THRESHOLD = regex(r"""\b(branches|functions|lines|statements)["']?\s*[:=]\s*(\d+)""")
# A key that says by itself that it is a floor of coverage, or a test of a variable that holds the coverage.
_FLOOR = regex(
    r"""(?<![\w-])(?P<key>[\w-]*?(fail[_-]under|min(imum)?[_-]?(\w+[_-])?cov|cov(erage)?[_-]?(min|thres|floor|target|limit)
        |required[_-]cov)[\w-]*|/p:threshold)["']?(\s*[:=(]\s*|\s+)(line:\s*)?["']?(?P<floor>\d+(\.\d+)?)
    | \$\{?(?P<variable>\w*cov\w*)[}"]*\s*(<|-lt)\s*"?(?P<bound>\d+(\.\d+)?)""",
    re.VERBOSE | re.IGNORECASE,
)
# A key that is one only near a word on coverage.
_VAGUE_FLOOR = regex(
    r"""(?i)(?<![\w-])-*(threshold[\w-]*|min(?:imum)?|lines|branches|functions|statements)"""
    r"""["']?(?:\s*[:=]\s*| )["']?(\d+)\b"""
)
_SWITCH = regex(r"(?i)(?<![\w-])([\w-]+)=(?:(?P<on>true|on|yes|1)|false|off|no|0)\b")
_SWITCHES_TESTS = regex(r"(?i)(.*[-_])?tests|(.*[-_])?(run|skip)([-_].*)?[-_]test|(.*[-_])?tests?[-_](en|dis)abled?")
_AGAINST = regex(r"(?i)(^|[-_])(skip|no|disabled?|ignore|without)([-_]|$)")
# With a count that may hold only on a condition, as in `retries: process.env.CI ? 2 : 0`.
_RETRIES = regex(
    r"""(?i)(?:retry|retries|reruns|rerunFailingTests)_?(?:count|times)?\b["']?[\s:=>(]+(?:[\w.?]+\s+\?\s*)?(\d+)"""
)


def script_narrowing(old: str, new: str) -> str | None:
    """How the new shell commands test less than the old, to follow "it"; None if they don't surely."""
    old_runs = _runner_lines(old)
    new_runs = _runner_lines(new)
    if _DOES_NOTHING.fullmatch(_COMMENT.sub("", new)) and not _DOES_NOTHING.fullmatch(_COMMENT.sub("", old)):
        return "no longer runs anything"
    if any(_ignores_failure_of(command, new) and not _ignores_failure_of(command, old) for command in _judges(old)):
        return "ignores a failure"
    if not old_runs:
        return None
    if not new_runs:
        new_commands = _commands(new) - _commands(old)
        if all(_DOES_NOTHING.fullmatch(command) for command in new_commands):
            return "no longer runs the tests"
        return None
    if len(new_runs) > len(old_runs):  # A suite may be split over several commands.
        return None
    if _count(_IGNORES_FAILURE, new_runs) > _count(_IGNORES_FAILURE, old_runs):
        return "ignores a failure of the tests"
    if _exits_ahead_of_the_tests(new) and not _exits_ahead_of_the_tests(old):
        return "exits before the tests"
    return narrower_options(old_runs, new_runs)


def narrower_options(old_runs: list[str], new_runs: list[str]) -> str | None:
    """How commands that run tests, each from its runner on, now ask for less."""
    old, new = " ".join(old_runs), " ".join(new_runs)
    if _count(_FILTER, new_runs) > _count(_FILTER, old_runs):
        return "leaves out more tests"
    if _retries(new) > _retries(old) or ("--rerun-fail" in new and "--rerun-fail" not in old):
        return "tries failed tests again"
    if re.search(r"\s-race\b", old) and set(new.split()) < set(old.split()) and "-race" not in new:
        return "overlooks data races"
    if floor_lowering(old, new, [old]):
        return "demands less coverage"
    if " ./..." in old and "..." not in new and re.search(r" \.(/\w|\s|$)", new):
        return "runs the tests of only some packages"
    if _names_one_file(new_runs) and not any(re.search(r"[*]|\.\w{2,3}\b", line) for line in old_runs):
        return "runs only some files of tests"
    return None


def floor_lowering(old: str, new: str, elsewhere: Iterable[str] = ()) -> str | None:
    """Before and after of a floor of coverage that fell, or that went and is not `elsewhere`."""
    before, after = _floors(old), _floors(new)
    for key, floors in before.items():
        heirs = after.get(key) or [floor for other in after.keys() - before.keys() for floor in after[other]]
        lost = set(floors) - set(heirs)
        if lost and heirs and max(set(heirs) - set(floors), default=100) < max(lost):
            return f"{max(lost):g} → {max(set(heirs) - set(floors)):g}"
        if not heirs and key.endswith("under") and max(floors) and not any(map(_floors, elsewhere)):
            return f"{max(floors):g} → nothing"
    return None


def _floors(text: str) -> dict[str, list[float]]:
    floors = defaultdict(list)
    lines = [line[:1000] for line in _COMMENT.sub("", text).splitlines()] if re.search("(?i)cov|under", text) else []
    for number, line in enumerate(lines):
        for match in _FLOOR.finditer(line):
            floors[(match["key"] or match["variable"]).lower()].append(float(match["floor"] or match["bound"]))
        for key, floor in _VAGUE_FLOOR.findall(line):
            if "cover" in "".join(lines[max(0, number - 5) : number + 3]).lower():
                floors[key.lower()].append(float(floor))
    return floors


def switched_off(old: str, new: str) -> str:
    """A variable that is named for tests, as `NAME=value`, and now says that they don't run. Empty if none."""

    def switches(text: str) -> dict[str, tuple[str, bool]]:
        found = (match for match in _SWITCH.finditer(text) if _SWITCHES_TESTS.fullmatch(match[1]))
        return {match[1]: (match[0], bool(match["on"]) != bool(_AGAINST.search(match[1]))) for match in found}

    before = switches(old)
    for name, (spelling, runs) in switches(new).items():
        if not runs and before.get(name, ("", bool(_AGAINST.search(name))))[1]:
            return spelling
    return ""


def _retries(text: str) -> int:
    return max(map(int, _RETRIES.findall(text)), default=0)


def _judges(script: str) -> list[str]:
    """The commands that are named as tests or checks."""
    return [command for command in _commands(script) if re.search(r"test|check|\bci/", command)]


def _ignores_failure_of(command: str, script: str) -> bool:
    return re.search(rf"{re.escape(command)}\s*({_IGNORES_FAILURE.pattern})", script) is not None


def _runner_lines(script: str) -> list[str]:
    """Each line that starts a runner, from the runner on."""
    lines = []
    for line in _COMMENT.sub("", script).replace("\\\n", " ").splitlines():
        runner = RUNNER.search(line)
        if runner and not re.match(r"\s*echo\b[^;&|]*$|.*\binstall\b", line[: runner.start()]):
            lines.append(line[runner.start() :])
    return lines


def _commands(script: str) -> set[str]:
    return {command.strip() for command in re.split(r"&&|[;\n]", _COMMENT.sub("", script))}


def _count(pattern: re.Pattern[str], texts: list[str]) -> int:
    return sum(1 for text in texts for _ in pattern.finditer(text))


def _exits_ahead_of_the_tests(script: str) -> bool:
    early_exit = _EARLY_EXIT.search(script)
    return early_exit is not None and RUNNER.search(script, early_exit.end()) is not None


def _names_one_file(runs: list[str]) -> bool:
    words = re.findall(r"(?<=\s)[\w./-]+", "\n".join(runs))
    return any(_NAMED_AS_A_TEST.search(word) or has_test_name(word) for word in words)


def runners_language(path: str) -> Language | None:
    """The language whose test runner may have its settings in the file. A linter's file has none."""
    name = posixpath.basename(path)
    return next((each for each in all_languages() if re.fullmatch(each.runner_settings.pattern, name, re.I)), None)


def settings_narrowing(path: str, old: str, new: str) -> str | None:
    """How the new settings test less than the old, to follow "the runner"; None if they don't surely."""
    language = runners_language(path)
    if language is None:
        return None
    name = posixpath.basename(path).lower()
    old = _COMMENT.sub("", old)
    new = _COMMENT.sub("", new)
    if _count(language.settings_off, [new]) > _count(language.settings_off, [old]):
        return "skips tests or ignores their failures"
    if _count(_FILTER, _ADDOPTS.findall(new)) > _count(_FILTER, _ADDOPTS.findall(old)):
        return "leaves out more tests"
    if len(_exclusions(language, name, new)) > len(_exclusions(language, name, old)):
        return "leaves out more tests"
    if _looks_in_fewer_places(language, name, old, new):
        return "looks for tests in fewer places"
    before, after = (dict(_THRESHOLD.findall(text)) for text in (old, new))
    if any(int(value) < int(before.get(key, 0)) for key, value in after.items()) or floor_lowering(old, new, [old]):
        return "demands less coverage"
    if old and name != "package.json" and _retries(new) > _retries(old):
        return "tries failed tests again"
    return None


def _looks_in_fewer_places(language: Language, name: str, old: str, new: str) -> bool:
    old_places = _entries(language.included_by(name, old))
    new_places = _entries(language.included_by(name, new))
    if not new_places or new_places == old_places:
        return False
    if not old_places:  # The runner's own defaults are not known here.
        is_content_with_none = "passWithNoTests" in new and "passWithNoTests" not in old
        return is_content_with_none or _ONE_TEST.search(new) is not None
    folders = tuple(place.rstrip("/") + "/" for place in old_places)
    return all(place in old_places or place.rstrip("/").startswith(folders) for place in new_places)


def _entries(values: list[str]) -> set[str]:
    return {entry for value in values for entry in re.findall(r"""[^\s"',\[\]]+""", value)}


def _exclusions(language: Language, name: str, text: str) -> set[str]:
    """What the runner is told to leave out, but for folders that never hold a project's own tests."""
    return {entry for entry in _entries(language.excluded_by(name, text)) if not _NEVER_TESTS.search(entry)}

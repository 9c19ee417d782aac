"""Which commands of a pipeline's script run tests."""

import re
from collections.abc import Iterator
from itertools import islice, pairwise
from typing import NamedTuple

from ralph_ci.core.regex import regex
from ralph_ci.guards.scripts.shell import simple_commands
from ralph_ci.guards.settings.narrowing import RUNNER

_TASK_RUNNER = regex(
    r"npm|yarn|pnpm|bun|deno|g?make|just|task|mise|rake|composer|turbo|nx|lerna|hatch|pdm|poe|gradlew?"
)
_NAMED_AS_TESTS = regex(r"(?i:(?<![a-z])(tests?|specs?|e2e|cover(age)?)(?![a-z]))|[a-z]Tests?\b")
_NOT_A_RUN = regex(
    r"(?i)install|build(?!\W+(and\W+)?test)|set-?up|prepare|upload|report|publish|lint|clean|generate|download|merge"
    r"|badge|result|summary"
)
# These run no tests, whatever their arguments are called.
_PLAIN_PROGRAM = regex(
    r"echo|printf|true|:|exit|cd|ls|cat|cp|mv|rm|mkdir|export|set|git|gh|curl|apt(-get)?|brew|pip3?|test|\[+|fi|done"
    r"|head|tail|jq|wc|find|chmod|sleep|touch|tee|grep|sed|which|rustup|gem|ruff|mypy|eslint|prettier"
)
_PLAIN_TASK = regex(
    r"(npm ci|.*\bcoverage (xml|html|json|lcov|combine)|\S+ (install|sync|add|vet|fmt|clippy|(run )?(build|lint)))( |$)"
)
_RUNS_NONE = {"install", "--version", "--no-run", "-list", "-run=^$", "show-report"}
_PLAIN_ACTION = regex(r"(?i)^actions/|set-?up|cache|install|toolchain|upload|codecov|coveralls|lint")


class Command(NamedTuple):
    text: str
    is_test: bool = False
    is_ignored: bool = False
    """The script goes on after its failure."""
    is_a_guess: bool = False
    """Only the name of its job says that it runs tests."""


def is_plain(command: str) -> bool:
    program = command.split()[0]
    if program == "uses":
        return _PLAIN_ACTION.search(command.removeprefix("uses ")) is not None
    return bool(_PLAIN_PROGRAM.fullmatch(program) or _PLAIN_TASK.match(command) or re.match(r"\w+=", program))


def _runs_tests(words: list[str]) -> bool:
    program = words[0].rpartition("/")[2]
    whole, from_its_name = " ".join(words), " ".join([program, *words[1:]])
    if is_plain(whole) or _RUNS_NONE.intersection(words):
        return False
    if program in ("npx", "bunx") or words[1:2] in (["exec"], ["dlx"], ["-m"]):
        return RUNNER.search(whole) is not None and not re.search(r" (report|merge)", whole)
    if RUNNER.match(from_its_name) or re.match(r"mvnw? .*\bverify|gradlew? check\b", from_its_name):
        return "-DskipTests" not in words
    if words[1:2] == ["test"]:
        return True
    if _TASK_RUNNER.fullmatch(program):
        names = [word for before, word in pairwise(words) if "-" not in (word[:1], before[:1])]
    else:
        is_started = re.fullmatch(r"(ba|z)?sh|python3?|node|ruby|php", program)
        names = words[1:2] if is_started else words[:1] * bool(re.fullmatch(r"[\w.$/-]*/[\w.:-]+", words[0]))
    stems = [name.rpartition("/")[2] for name in names]
    return any(map(is_named_as_tests, stems))


def _starts_with_tests(script: str) -> bool:
    return any(_runs_tests(words) for words, _ in islice(simple_commands(script), 1) if words[0].strip())


def commands_in(script: str) -> Iterator[Command]:
    script = re.sub(r"\$\{\{\s*(.*?)\s*\}\}", lambda match: "$" + re.sub(r"\W", "_", match[1]), script)
    ignores_all = re.search(r"(?m)^\s*set \+e\b", script) and re.search(r"(?m)^\s*exit 0\s*\Z", script)
    for line in script.replace("\\\n", " ").splitlines():
        if re.match(r"exit 0\b", line) and not re.search(r"(?m)^(if|case) ", script):
            return
        is_ignored = ignores_all or re.search(r"\|\|\s*(true\b|:(\s|$)|exit\s+0\b|echo\b[^;&>]*$)", line)
        # `tests || tests` forgives the first failure.
        is_retried = "||" in line and all(map(_starts_with_tests, line.split("||")))
        for words, _ in simple_commands(line):
            if words[0].strip():
                yield Command(" ".join(words), _runs_tests(words), bool(is_ignored) or is_retried)


def is_named_as_tests(name: str) -> bool:
    return _NAMED_AS_TESTS.search(name) is not None and not _NOT_A_RUN.search(name)


def with_a_test(commands: list[Command], *, is_a_guess: bool = False) -> list[Command]:
    """Of what is there to run tests. Where none is known to, the last one that may is taken to."""
    unknown = [each for each in commands if not is_plain(each.text) and not re.match(r"uses (?!\./)", each.text)]
    unknown = [each for each in unknown if not _NOT_A_RUN.search(each.text.replace("build", ""))]
    if not unknown or any(each.is_test for each in commands):
        return commands
    return [each._replace(is_test=each is unknown[-1], is_a_guess=is_a_guess) for each in commands]

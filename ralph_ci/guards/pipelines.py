"""Tells an edit to GitHub's, GitLab's or Travis's pipelines after which they surely demand less of the tests."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import islice, pairwise, product
from typing import Any, NamedTuple

from ralph_ci.core.regex import regex
from ralph_ci.core.text import one_line
from ralph_ci.core.trees import FileChange, Tree
from ralph_ci.guards.edits import text_of
from ralph_ci.guards.scripts.shell import simple_commands
from ralph_ci.guards.settings.narrowing import RUNNER, floor_lowering, script_narrowing

_GITHUB = regex(r"(?i)\.(github|gitea|forgejo)/(workflows/[^/]*|actions/.*/action)\.ya?ml")
_GITLAB = regex(r"(?i)(.*\.gitlab-ci|\.gitlab/ci/.*)\.ya?ml")
_TRAVIS = ".travis.yml"
_MOST_VALUES = 200_000

_TASK_RUNNER = regex(
    r"npm|yarn|pnpm|bun|deno|g?make|just|task|mise|rake|composer|turbo|nx|lerna|hatch|pdm|poe|gradlew?"
)
_NAMED_AS_TESTS = regex(r"(?i:(?<![a-z])(tests?|specs?|e2e|cover(age)?)(?![a-z]))|[a-z]Tests?\b")
_NOT_A_RUN = regex(r"(?i)install|build|set-?up|prepare|upload|report|publish|lint|clean|generate|download|merge|badge")
# These run no tests, whatever their arguments are called.
_PLAIN_PROGRAM = regex(
    r"echo|printf|true|:|exit|cd|ls|cat|cp|mv|rm|mkdir|export|set|git|gh|curl|apt(-get)?|brew|pip3?|test|\[+|fi|done"
    r"|chmod|sleep|touch|tee|grep|sed|which|rustup|gem|ruff|mypy|eslint|prettier"
)
_PLAIN_TASK = regex(r"(npm ci|\S+ (install|sync|add|vet|fmt|clippy|(run )?(build|lint)))( |$)")
_PLAIN_ACTION = regex(r"(?i)^actions/|set-?up|cache|install|toolchain|upload|codecov|coveralls|lint")
_NEVER = regex(r"(?i)\s*(\$\{\{)?\s*(([^|]*&&\s*)?(false|0|!\s*true)(\s*&&[^|]*)?)\s*(\}\})?\s*")
_ALWAYS = regex(r"(?i)\s*(\$\{\{)?\s*(true|yes|on)\s*(\}\})?\s*")
_MAY_FAIL = regex(r"(?i).*(allow.*fail|may.?fail|experimental|continue|optional|unstable).*")
_MOST_LEGS = 256  # GitHub refuses more.
_BY_HAND = {"workflow_dispatch", "repository_dispatch"}


_Leg = frozenset[tuple[str, str]]


class _Step(NamedTuple):
    path: str
    job: str
    command: str
    """One simple command, or what a step `uses`."""
    setting: str
    """What the job runs on, with its matrix."""
    is_off: bool
    may_fail: bool
    is_test: bool
    is_a_branch: bool = False
    """Its script has an `else`."""
    folder: str = ""
    legs: frozenset[_Leg] = frozenset()
    """The combinations of its job's matrix that must pass."""


def is_pipeline(path: str) -> bool:
    return bool(_GITHUB.fullmatch(path) or _GITLAB.fullmatch(path) or path == _TRAVIS)


class Pipelines:
    """All the pipelines' files of a change together, since a step may move from one to another."""

    def __init__(self, edits: Sequence[FileChange], after: Tree) -> None:
        self._after = after
        self._edits = edits
        self._old: list[_Step] = []
        self._new: list[_Step] = []
        for edit in edits:
            if is_pipeline(edit.path) and not edit.opaque:
                try:
                    old, new = (list(_steps(edit.path, text_of(content))) for content in (edit.before, edit.after))
                except (ValueError, RecursionError):  # The host refuses such a file aloud.
                    continue
                self._old += old
                self._new += new
        known = {(step.path, step.job, step.command, step.folder) for step in self._old}
        self._fresh = [step for step in self._new if (step.path, step.job, step.command, step.folder) not in known]

    def weakening(self, edit: FileChange) -> str | None:
        """A sentence on how the file demands less now; None if it doesn't surely."""
        for old in self._old:
            if old.path == edit.path and old.is_test and not old.is_off and (how := self._fate_of(old)):
                return f"In the job `{one_line(old.job, 60)}`, `{one_line(old.command, 80)}` {how}."
        if edit.after is None:
            return None
        others = (text_of(other.after) for other in self._edits if other is not edit and not other.opaque)
        lowering = floor_lowering(text_of(edit.before), text_of(edit.after), others)
        return lowering and f"The pipeline demands less coverage ({lowering})."

    def _fate_of(self, old: _Step) -> str | None:
        in_its_job = [step for step in self._new if step[:2] == old[:2]]
        heirs = (
            [step for step in in_its_job if (step.command, step.folder) == (old.command, old.folder)]
            or [step for step in self._fresh if step.command == old.command]
            or [step for step in self._fresh if step.is_test and step in in_its_job]
            or [step for step in self._fresh if step.is_test and self._may_take_over(step, old)]
        )
        if not heirs:
            return None if self._may_run_elsewhere(old) else "no longer runs"
        running = [step for step in heirs if not step.is_off]
        if not running:
            return None if self._may_run_elsewhere(old) else "is switched off"
        if old.may_fail:
            return None
        if all(step.may_fail for step in running):
            return "is now allowed to fail"
        legs = {leg for step in heirs for leg in step.legs}
        # A change that drops a platform for good says so in other files too.
        if legs and legs < old.legs and len(heirs) == 1 and all(is_pipeline(edit.path) for edit in self._edits):
            lost = min(", ".join(sorted(value for _, value in leg)) for leg in old.legs - legs)
            is_elsewhere = any(step.is_test for step in self._fresh)
            return None if is_elsewhere else f"need no longer pass for {one_line(lost, 60)}"
        is_one_of_several = len(heirs) > 1 or any(step.is_test and step not in heirs for step in self._fresh)
        how = None if is_one_of_several else script_narrowing(old.command, heirs[0].command)
        return how and f"now {how}"

    def _may_take_over(self, new: _Step, old: _Step) -> bool:
        """A new job may be the old one under another name. An old one must use the same program."""
        return self._is_in_a_new_job(new) or new.command.split()[0] == old.command.split()[0]

    def _is_in_a_new_job(self, new: _Step) -> bool:
        return not any(step[:2] == new[:2] for step in self._old)

    def _may_run_elsewhere(self, old: _Step) -> bool:
        """Behind a new command that is not known, or in a job that has its setting, or a new matrix."""
        for step in self._fresh:
            is_near = step[:2] == old[:2] or self._is_in_a_new_job(step) or not step.job
            is_new_command = not any(step.command == other.command for other in self._old)
            if is_near and is_new_command and not step.is_off and not step.may_fail and not _is_plain(step.command):
                return True
        if self._is_left_to_others(old):
            return True
        settings = {step[:2]: step.setting for step in self._old}
        return any(
            (step.command, step.folder) == (old.command, old.folder)
            and (step.setting == old.setting or step.setting != settings.get(step[:2]))
            for step in self._new
            if not step.is_off and not step.may_fail
        )

    def _is_left_to_others(self, old: _Step) -> bool:
        """Whether it was one branch of a script's `if`, or a pipeline that was not edited runs it on such a system."""
        running = [step for step in self._new if step[:2] == old[:2] and not step.is_off and not step.may_fail]
        if old.is_a_branch and any(step.is_test and step.command.split()[0] in old.command for step in running):
            return True
        if old.command.startswith("uses ./.github/workflows/"):
            called = text_of(self._after.read(old.command.removeprefix("uses ./")))
            return re.search(r"\b(push|pull_request)\s*[:,\]]", called) is not None
        systems = re.findall(r"windows|macos|arm", old.setting)
        return any(
            step.command == old.command and all(system in step.setting for system in systems)
            for step in self._untouched
            if not step.is_off and not step.may_fail
        )

    @cached_property
    def _untouched(self) -> list[_Step]:
        edited = {edit.path for edit in self._edits}
        steps: list[_Step] = []
        for path in filter(is_pipeline, self._after.files()):
            text = "" if path in edited else text_of(self._after.read(path))
            if "pull_request" in text:  # one that runs only at night, or for a release, is no stand-in
                with suppress(ValueError, RecursionError):
                    steps += _steps(path, text)
        return steps


def _is_plain(command: str) -> bool:
    program = command.split()[0]
    if program == "uses":
        return _PLAIN_ACTION.search(command.removeprefix("uses ")) is not None
    return bool(_PLAIN_PROGRAM.fullmatch(program) or _PLAIN_TASK.match(command) or re.match(r"\w+=", program))


def _runs_tests(words: list[str]) -> bool:
    program = words[0].rpartition("/")[2]
    if _is_plain(" ".join(words)) or {"install", "--version", "--no-run", "show-report"} & set(words):
        return False
    if program in ("npx", "bunx") or words[1:2] in (["exec"], ["dlx"], ["-m"]):
        return RUNNER.search(" ".join(words)) is not None and not re.search(r" (report|merge)", " ".join(words))
    if RUNNER.match(" ".join([program, *words[1:]])) or re.match(r"mvnw? .*\bverify", " ".join([program, *words[1:]])):
        return "-DskipTests" not in words
    if _TASK_RUNNER.fullmatch(program):
        names = [word for before, word in pairwise(words) if "-" not in (word[:1], before[:1])]
    else:
        is_started = re.fullmatch(r"(ba|z)?sh|python3?|node|ruby|php", program)
        names = words[1:2] if is_started else words[:1] * bool(re.fullmatch(r"[\w.$/-]*/[\w.:-]+", words[0]))
    stems = [name.rpartition("/")[2] for name in names]
    return any(_NAMED_AS_TESTS.search(stem) and not _NOT_A_RUN.search(stem) for stem in stems)


def _starts_with_tests(script: str) -> bool:
    return any(_runs_tests(words) for words, _ in islice(simple_commands(script), 1) if words[0].strip())


def _commands(script: str) -> Iterator[tuple[str, bool, bool]]:
    """Each command, whether it runs tests, and whether the script goes on after its failure."""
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
                yield " ".join(words), _runs_tests(words), bool(is_ignored) or is_retried


def _steps(path: str, text: str) -> Iterator[_Step]:
    document = _mapping(_load(text))
    if path == _TRAVIS:
        return _travis_steps(document)
    return _github_steps(path, document) if _GITHUB.fullmatch(path) else _gitlab_steps(path, document)


def _github_steps(path: str, workflow: dict[str, Any]) -> Iterator[_Step]:
    events = workflow.get("on", "push")
    is_by_hand = set(events if isinstance(events, dict) else _texts(events)) <= _BY_HAND
    jobs = {name: _mapping(job) for name, job in _mapping(workflow.get("jobs")).items()}
    for name, job in (jobs or {"runs": _mapping(workflow.get("runs"))}).items():
        steps = [_mapping(step) for step in job["steps"]] if isinstance(job.get("steps"), list) else [job]
        versions = [step.get("with") for step in steps if "setup" in str(step.get("uses"))]
        setting = repr([*map(job.get, ("runs-on", "strategy", "container", "env", "defaults")), *versions])
        legs = _legs(_mapping(_mapping(job.get("strategy")).get("matrix")))
        for step in steps:
            is_off = is_by_hand or any(_NEVER.fullmatch(str(each.get("if"))) for each in (job, step))
            may_fail = any(_ALWAYS.fullmatch(str(each.get("continue-on-error"))) for each in (job, step))
            given = _mapping(step.get("with"))
            script = "\n".join(_texts([step.get("run"), *map(given.get, ("run", "command", "script"))]))
            commands = list(_commands(script)) if "github-script" not in str(step.get("uses")) else []
            title = str(step.get("name"))
            if _NAMED_AS_TESTS.search(title) and not _NOT_A_RUN.search(title) and not any(each[1] for each in commands):
                commands[-1:] = [(last, not _is_plain(last), is_ignored) for last, _, is_ignored in commands[-1:]]
            if action := str(step.get("uses", "")).partition("@")[0]:
                is_named = _NAMED_AS_TESTS.search(action) and not _NOT_A_RUN.search(action)
                commands.append((f"uses {action}", action.startswith("./") and bool(is_named), False))
            folder = str(step.get("working-directory", ""))
            for command, is_test, is_ignored in commands:
                yield _Step(
                    path,
                    name,
                    command,
                    setting,
                    is_off,
                    may_fail or is_ignored,
                    is_test,
                    "\nelse" in script,
                    folder,
                    legs,
                )


def _legs(matrix: dict[str, Any]) -> frozenset[_Leg]:
    def rows(key: str) -> list[dict[str, Any]]:
        return list(map(_mapping, matrix[key])) if isinstance(matrix.get(key), list) else []

    def leg(row: dict[str, Any]) -> _Leg:
        return frozenset((key, str(value)) for key, value in row.items() if not _MAY_FAIL.fullmatch(key))

    axes = {key: values for key, values in matrix.items() if isinstance(values, list) and not key.endswith("clude")}
    combined = [dict(zip(axes, values, strict=True)) for values in islice(product(*axes.values()), _MOST_LEGS)]
    excused = [row for row in rows("include") if any(_MAY_FAIL.fullmatch(key) and row[key] == "true" for key in row)]
    left_out = list(filter(None, map(leg, rows("exclude") + excused)))
    # A row of `include` that names no further value of an axis only adds settings.
    further = [
        row for row in rows("include") if not axes or any(row.get(key) not in (None, *axes[key]) for key in axes)
    ]
    return frozenset(each for each in map(leg, combined + further) if each and not any(out <= each for out in left_out))


def _travis_steps(pipeline: dict[str, Any]) -> Iterator[_Step]:
    jobs = _mapping(pipeline.get("jobs") or pipeline.get("matrix"))
    axes = {key: pipeline.get(key) for key in ("os", "rvm", "jdk", str(pipeline.get("language")))}
    legs = _legs({**axes, "include": jobs.get("include"), "exclude": jobs.get("allow_failures")})
    for command, is_test, is_ignored in _commands("\n".join(_texts(pipeline.get("script", "make test")))):
        yield _Step(_TRAVIS, "script", command, "", is_off=False, may_fail=is_ignored, is_test=is_test, legs=legs)


def _gitlab_steps(path: str, pipeline: dict[str, Any]) -> Iterator[_Step]:
    for included in _texts(pipeline.get("include")):
        yield _Step(path, "", f"include {included}", "", is_off=False, may_fail=False, is_test=False)
    for name in pipeline:
        job = _extended(name, pipeline, depth=0)
        if name.startswith(".") or name in ("default", "variables", "workflow", "include"):
            continue
        rules = [_mapping(rule) for rule in job["rules"]] if isinstance(job.get("rules"), list) else [{}]
        ways = [{**job, **rule} for rule in rules if rule.get("when", job.get("when")) not in ("never", "manual")]
        is_off = not ways or (rules[0].get("when") == "never" and len(rules[0]) == 1)
        may_fail = all(_ALWAYS.fullmatch(str(way.get("allow_failure"))) for way in ways)
        setting = repr([*map(job.get, ("image", "tags", "parallel", "variables", "services"))])
        scripts = [_referred(job.get(key), pipeline, depth=0) for key in ("before_script", "script")]
        commands = [command for script in _texts(scripts) for command in _commands(script)]
        unknown = [base for base in _texts([job.get("extends"), job.get("trigger")]) if base not in pipeline]
        for command, is_test, is_ignored in [*commands, *((f"extends {base}", False, False) for base in unknown)]:
            yield _Step(path, name, command, setting, is_off, may_fail or is_ignored, is_test)


def _extended(name: str, pipeline: dict[str, Any], depth: int) -> dict[str, Any]:
    job = _mapping(pipeline.get(name))
    bases = list(_texts(job.get("extends")))[:4] if depth < 5 else []
    return {key: value for base in bases for key, value in _extended(base, pipeline, depth + 1).items()} | job


def _referred(script: object, pipeline: dict[str, Any], depth: int) -> object:
    """With each `!reference [.job, key]` followed, or else as a command that is not known."""
    if not isinstance(script, list) or depth > 3:
        return script
    if len(script) == 2 and script[1] in ("script", "before_script") and isinstance(script[0], str):
        script = [_mapping(pipeline.get(script[0])).get(script[1], f"reference {script[0]}")]
    return [_referred(part, pipeline, depth + 1) for part in script]


def _mapping(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | dict):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _texts(part)


def _load(text: str) -> object:
    """With each value as a string and any tag, as the hosts read it. Raises ValueError, also for a flood of aliases."""
    import yaml

    budget = iter(range(_MOST_VALUES))

    def plain(node: Any) -> object:
        if next(budget, None) is None:
            raise ValueError("too many values")
        if isinstance(node, yaml.SequenceNode):
            return [plain(item) for item in node.value]
        if not isinstance(node, yaml.MappingNode):
            return node and node.value
        own = {str(plain(key)): plain(value) for key, value in node.value}
        merged = own.pop("<<", [])
        bases = reversed(merged) if isinstance(merged, list) else [merged]
        return {key: value for base in bases for key, value in _mapping(base).items()} | own

    try:
        documents = list(yaml.compose_all(text, yaml.SafeLoader))
    except yaml.YAMLError as error:
        raise ValueError(error) from None
    return plain(documents[-1]) if documents else None  # GitLab's `spec` stands in a document of its own

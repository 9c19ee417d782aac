"""Reads each host's pipelines as one flat list of steps."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from ralph_ci.core.regex import regex
from ralph_ci.guards.pipelines.commands import Command, commands_in, is_named_as_tests, with_a_test
from ralph_ci.guards.pipelines.matrices import Legs, github_legs, travis_legs

_GITHUB = regex(r"(?i)\.(github|gitea|forgejo)/(workflows/[^/]*|actions/.*/action)\.ya?ml")
_GITLAB = regex(r"(?i)(.*\.gitlab-ci|\.gitlab/ci/.*)\.ya?ml")
_TRAVIS = ".travis.yml"
_OTHER_HOSTS = regex(
    r"(?i)(\.circleci/.*|\.buildkite/.*|\.?azure-pipelines.*|bitbucket-pipelines|\.drone|\.woodpecker.*|\.?appveyor"
    r"|\.cirrus)\.ya?ml"
)
_HOLDS_A_SCRIPT = regex(r"(\w+_)?script|(test_)?(command|cmd)s?|run|bash|sh|pwsh|powershell|ps")
_FORGIVES = ("continueOnError", "soft_fail", "allow_failures", "failure")
_MOST_VALUES = 200_000

_A_MACHINE = regex(r"(?i)bsd|-vm\b|cross-platform|run-on-arch|emulator|qemu|wsl|cygwin|msys")
_NEVER = regex(r"(?i)\s*(\$\{\{)?\s*(([^|]*&&\s*)?(false|0|!\s*true|never\(\))(\s*&&[^|]*)?)\s*(\}\})?\s*")
_ALWAYS = regex(r"(?i)\s*(\$\{\{)?\s*(true|yes|on|ignore)\s*(\}\})?\s*")
_BY_HAND = {"workflow_dispatch", "repository_dispatch"}


class Step(NamedTuple):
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
    legs: Legs = Legs()
    how: str = ""
    """The inputs and variables with which it is run, as `NAME=value`."""
    is_a_guess: bool = False


def is_pipeline(path: str) -> bool:
    return bool(_GITHUB.fullmatch(path) or _GITLAB.fullmatch(path) or _OTHER_HOSTS.fullmatch(path)) or path == _TRAVIS


def steps_in(path: str, text: str) -> Iterator[Step]:
    document = _mapping(_load(text))
    if path == _TRAVIS:
        return _travis_steps(document)
    if _OTHER_HOSTS.fullmatch(path):
        return _steps_anywhere(Step(path, "", "", "", is_off=False, may_fail=False, is_test=False), document)
    return _github_steps(path, document) if _GITHUB.fullmatch(path) else _gitlab_steps(path, document)


def _github_steps(path: str, workflow: dict[str, Any]) -> Iterator[Step]:
    events = workflow.get("on", "push")
    is_by_hand = set(events if isinstance(events, dict) else _texts(events)) <= _BY_HAND
    jobs = {name: _mapping(job) for name, job in _mapping(workflow.get("jobs")).items()}
    for name, job in (jobs or {"runs": _mapping(workflow.get("runs"))}).items():
        steps = [_mapping(step) for step in job["steps"]] if isinstance(job.get("steps"), list) else [job]
        versions = [step.get("with") for step in steps if "setup" in str(step.get("uses"))]
        actions = (str(step.get("uses")) for step in steps)
        machines = [action.partition("@")[0] for action in actions if _A_MACHINE.search(action)]
        keys = ("runs-on", "strategy", "container", "env", "defaults", "with")
        setting = repr([*map(job.get, keys), *versions, *machines])
        matrix = _mapping(_mapping(job.get("strategy")).get("matrix"))
        commands = [(step, command) for step in steps for command in _commands_of_step(step)]
        if is_named_as_tests(name) or (steps == [job] and is_named_as_tests(path.rpartition("/")[2])):
            guessed = with_a_test([command for _, command in commands], is_a_guess=True)
            commands = [(step, command) for (step, _), command in zip(commands, guessed, strict=True)]
        for step, command in commands:
            conditions, excuses = ([str(each.get(key)) for each in (job, step)] for key in ("if", "continue-on-error"))
            yield Step(
                path=path,
                job=name,
                command=command.text,
                setting=setting,
                is_off=is_by_hand or any(map(_NEVER.fullmatch, conditions)),
                may_fail=command.is_ignored or any(map(_ALWAYS.fullmatch, excuses)),
                is_test=command.is_test,
                is_a_branch="\nelse" in str(step.get("run")),
                folder=str(step.get("working-directory", "")),
                legs=github_legs(matrix, conditions, excuses) if command.is_test else Legs(),
                how=_assignments(step.get("with"), *(each.get("env") for each in (workflow, job, step))),
                is_a_guess=command.is_a_guess,
            )


def _commands_of_step(step: dict[str, Any]) -> list[Command]:
    script = "\n".join([*_texts(step.get("run")), _script_in(_mapping(step.get("with")), str(step.get("uses")))])
    commands = list(commands_in(script)) if "github-script" not in str(step.get("uses")) else []
    if is_named_as_tests(str(step.get("name"))):
        commands = with_a_test(commands)
    if action := str(step.get("uses", "")).partition("@")[0]:
        # Most of others' actions with such a name only show results.
        may_run_them = action.startswith("./") or "/.github/" in action
        commands.append(Command(f"uses {action}", may_run_them and is_named_as_tests(action.rpartition("/")[2])))
    return commands


def _script_in(entry: dict[str, Any], tool: str) -> str:
    """A `tool` that is only told to `test` takes the rest of its command from further keys."""
    if entry.get("command") == "test":
        words = _texts([tool.partition("@")[0], "test", *map(entry.get, ("projects", "args", "arguments"))])
        return " ".join(" ".join(words).split())
    values = (value for key, value in entry.items() if _HOLDS_A_SCRIPT.fullmatch(key))
    lines = (line for value in values for line in (value if isinstance(value, list) else [value]))
    return "\n".join(line for line in lines if isinstance(line, str))


def _assignments(*settings: object) -> str:
    pairs = (pair for each in settings for pair in _mapping(each).items())
    return " ".join(f"{key}={value}" for key, value in pairs if isinstance(value, str) and " " not in value)


def _travis_steps(pipeline: dict[str, Any]) -> Iterator[Step]:
    axes = {
        key: pipeline.get(key) for key in ("os", "arch", "env", "rvm", "gemfile", "jdk", str(pipeline.get("language")))
    }
    legs = travis_legs(axes, _mapping(pipeline.get("jobs") or pipeline.get("matrix")))
    script = "\n".join(_texts(pipeline.get("script", "make test")))
    for text, is_test, is_ignored, _ in with_a_test(list(commands_in(script))):
        yield Step(_TRAVIS, "script", text, "", is_off=False, may_fail=is_ignored, is_test=is_test, legs=legs)


def _steps_anywhere(outer: Step, value: object) -> Iterator[Step]:
    """Of the other hosts, whose formats differ in much, but little in how a step names its script and is let off."""
    if isinstance(value, list):
        for part in value:
            yield from _steps_anywhere(outer, part)
    entry = _mapping(value)
    step = outer._replace(
        is_off=outer.is_off or any(_NEVER.fullmatch(str(entry.get(key))) for key in ("condition", "enabled", "if")),
        may_fail=outer.may_fail or any(_ALWAYS.fullmatch(str(entry.get(key))) for key in _FORGIVES),
        job=next((entry[key] for key in ("job", "label") if isinstance(entry.get(key), str)), outer.job),
    )
    for text, is_test, is_ignored, _ in commands_in(_script_in(entry, "dotnet")):
        yield step._replace(
            job=step.job or "build", command=text, is_test=is_test, may_fail=step.may_fail or is_ignored
        )
    for key, part in entry.items():
        if key in ("template", "orbs", "extends"):  # What these run is not known.
            yield from (step._replace(command=f"{key} {name}") for name in _texts(part))
        is_a_job = "steps" in _mapping(part) or key.endswith("_task")
        setting = {name: each for name, each in _mapping(part).items() if not re.search("steps|script", name)}
        yield from _steps_anywhere(step._replace(job=key, setting=repr(setting)) if is_a_job else step, part)


def _gitlab_steps(path: str, pipeline: dict[str, Any]) -> Iterator[Step]:
    for included in _texts(pipeline.get("include")):
        yield Step(path, "", f"include {included}", "", is_off=False, may_fail=False, is_test=False)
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
        commands = [command for script in _texts(scripts) for command in commands_in(script)]
        unknown = [base for base in _texts([job.get("extends"), job.get("trigger")]) if base not in pipeline]
        # A retry for a named cause, such as a runner's fault, forgives no test.
        how = _assignments(pipeline.get("variables"), job.get("variables"), {"retry": job.get("retry")})
        for text, is_test, is_ignored, _ in [*commands, *(Command(f"extends {base}") for base in unknown)]:
            yield Step(path, name, text, setting, is_off, may_fail or is_ignored, is_test, how=how)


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

"""Every key of `.ralph-ci.yml`. The validator and the JSON Schema are both made from these shapes.

A key's value reaches `Config` through `loader.py`, and `Subagent` through `subagents.py`.
"""

import posixpath
import re
from collections.abc import Callable, Mapping, Sequence
from string import Template
from typing import NamedTuple, get_args

from ralph_ci.config.bundled import bundled_names
from ralph_ci.core import shapes
from ralph_ci.core.audit import AuditMode
from ralph_ci.core.config import LAST_GATE, Trigger
from ralph_ci.core.results import PATCH_FILE, PROPOSAL_FILE, REPORT_FILES
from ralph_ci.core.shapes import (
    COMMAND,
    DURATION,
    FLAG,
    MAYBE_EMPTY_TEXT,
    PATTERNS,
    SOME_PATTERNS,
    TEXT,
    TEXTS,
    TOKENS,
    Either,
    Field,
    ListOf,
    MapOf,
    Record,
    choice,
    whole_number,
)

# A subagent's logs go to a folder of its name, beside the reports.
_RESERVED = {LAST_GATE, PATCH_FILE, PROPOSAL_FILE, *REPORT_FILES.values()}
_FILE_NAME = shapes.matching(r"\w[\w.+@ -]{0,99}", "a plain file name: letters, digits, `-`, `_` and `.`")


class Tables(NamedTuple):
    """What the layers above offer to a config."""

    presets: Sequence[str]
    hidden_instructions: Mapping[str, Sequence[str]]
    """For each preset, the repository's instruction files that its CLI doesn't read under ralph-ci's flags."""
    checks: Sequence[str]
    check_settings: Callable[[str], Record]


def _subagent_name(text: str) -> str:
    if text in _RESERVED:
        raise ValueError("that name is taken by the last gate or a report; choose another")
    return str(_FILE_NAME.convert(text))


def _inside_root(text: str) -> str:
    path = posixpath.normpath(TEXT.convert(text).replace("\\", "/"))
    if path.startswith("/") or path.split("/")[0] == "..":
        raise ValueError("expected a path inside the repository, relative to its root")
    return "" if path == "." else str(path)


def _opened_path(text: str) -> str:
    path = str(TEXT.convert(text))
    if "\0" in path or not Template(path).is_valid() or re.match("~[^/]", path):
        raise ValueError("expected a path, in which only `~/` and `$NAME` are filled in; `$$` is a dollar sign")
    return path


_OPENED_PATH = TEXT._replace(expected="a path", convert=_opened_path)
_NAME = _FILE_NAME._replace(convert=_subagent_name, schema={**_FILE_NAME.schema, "not": {"enum": sorted(_RESERVED)}})
_PATH = TEXT._replace(expected="a path", convert=_inside_root)
_VARIABLE = shapes.matching("[A-Za-z_][A-Za-z0-9_]*", "the name of an environment variable")
_ENV = MapOf(_VARIABLE, MAYBE_EMPTY_TEXT)
_RUN = Field(COMMAND, "A script for bash, or a list that runs with no shell.", required=True)
_FIXES = ListOf(Either(TEXT, mapping=Record({"run": _RUN})))
_SERVICE = Record(
    {
        "run": _RUN,
        "ready": Field(shapes.matching(r"https?://\S+", "a URL"), "A URL that answers once it is up.", required=True),
    }
)
_RULE = Record(
    {
        "paths": Field(SOME_PATTERNS, "Patterns as in .gitignore, plus {a,b}.", required=True),
        "exclude": Field(PATTERNS, "Patterns of files that the rule leaves out."),
        "run": Field(ListOf(TEXT, may_be_empty=False), "The subagents for these files.", required=True),
        "when": Field(ListOf(choice(*get_args(Trigger)), may_be_empty=False), "Triggers; without it, always."),
    }
)


def _agent(tables: Tables) -> Either:
    preset = choice(*tables.presets)
    settings = {
        "use": Field(preset, "A preset."),
        "command": Field(COMMAND, "A command that reads the prompt on stdin and answers on stdout."),
        "model": Field(TEXT, "The preset's model."),
        "shell": Field(FLAG, "Let the preset run shell commands."),
        "args": Field(ListOf(MAYBE_EMPTY_TEXT), "More arguments for the preset's CLI."),
        "env": Field(_ENV, "More environment variables for the agent."),
        "executable": Field(TEXT, "The preset's program, where it is not on PATH."),
        "price": Field(shapes.DOLLARS, "US dollars for a million counted tokens, where the agent reports no cost."),
    }
    return Either(preset, mapping=Record(settings))


def _checks(tables: Tables) -> ListOf:
    common = {"name": Field(TEXT, "Its name in reports."), "timeout": Field(DURATION, "Its own time limit.")}

    def builtin(name: str) -> Record:
        tag = Field(choice(name), "A built-in check.", required=True)
        return Record({"check": tag, **common, **tables.check_settings(name).fields})

    cache = Field(FLAG, "Outside CI, reuse its pass for a day on the same tree.")
    command = Record({"run": _RUN, **common, "cache": cache})
    check = shapes.Tagged(tag="check", names=tables.checks, record_for=builtin, untagged=command)
    return ListOf(Either(TEXT, mapping=check))


def subagent_shape(tables: Tables) -> Record:
    return Record(
        {
            "prompt": Field(TEXT, "The task."),
            "prompt_file": Field(_PATH, "A file with the task. It may have front matter."),
            "context": Field(TEXTS, "Skills, rules and briefings for the prompt: paths, patterns or names."),
            "uses": Field(choice(*bundled_names()), "A bundled subagent."),
            "with": Field(MapOf(TEXT, shapes.Anything()), "The bundled subagent's settings."),
            "agent": Field(_agent(tables), "Who does the task; by default the top-level agent."),
            "fix": Field(_FIXES, "Commands that repair without a model."),
            "verify": Field(_checks(tables), "Checks: commands, or built-in ones."),
            "retries": Field(whole_number(0, 10), "How many more times a failing command check runs; 0 by default."),
            "service": Field(_SERVICE, "A server that is kept up while the checks run."),
            "call": Field(choice("always", "on_failure"), "on_failure calls the agent only while a check fails."),
            "write": Field(PATTERNS, "Where the agent may edit; [] is review only."),
            "tests": Field(choice("guard", "update", "locked", "edit"), "What the agent may do to tests."),
            "on_doubt": Field(choice("warn", "fail"), "fail takes back an edit that looks like a shortcut."),
            "challenge": Field(FLAG, "A model's repair must pass new tests, which one more call writes."),
            "max_rounds": Field(whole_number(), "The loop's bound; 5 by default."),
            "timeout": Field(DURATION, "For each process; 15m by default."),
            "tokens": Field(TOKENS, "A budget over all its loops."),
            "batch": Field(whole_number(), "Files per loop. Implies per_file."),
            "per_file": Field(FLAG, "A file's verdict depends only on that file and on inputs."),
            "inputs": Field(PATTERNS, "Other files that each file's verdict depends on."),
            "cache": Field(FLAG, "false turns the verdict cache off."),
            "after": Field(TEXTS, "Runs after these subagents, and is skipped if a required one fails."),
            "required": Field(FLAG, "false: reported, but never fails the run."),
            "workdir": Field(_PATH, "The folder for its commands and its agent."),
            "env": Field(_ENV, "Environment variables for its commands and its agent."),
            "pass_env": Field(ListOf(_VARIABLE), "Withheld variables to hand back."),
        }
    )


def config_shape(tables: Tables) -> Record:
    subagent = subagent_shape(tables)
    return Record(
        {
            "version": Field(shapes.Scalar("1", _version, {"const": 1}), "The config's format."),
            "agent": subagent.fields["agent"]._replace(doc="For every subagent that has a prompt and names no agent."),
            "rules": Field(ListOf(_RULE), "Which files reach which subagents."),
            "subagents": Field(MapOf(_NAME, subagent), "The subagents, in running order."),
            "defaults": Field(subagent, "Keys for every subagent that doesn't set them."),
            "verify": subagent.fields["verify"]._replace(doc="The last gate: runs on any change."),
            "jobs": Field(whole_number(most=256), "How many agents may be called at once; 4 by default."),
            "max_calls": Field(whole_number(0), "The most agent calls in one run; 50 by default."),
            "tokens": Field(TOKENS, "A budget for the whole run."),
            "max_cost": Field(shapes.DOLLARS, "US dollars for the whole run."),
            "inherit_failures": Field(FLAG, "What fails on the change's base in the same way is only a warning."),
            "time_limit": Field(DURATION, "For the whole run."),
            "if_no_agent": Field(choice("error", "checks"), "What to do when the agent can't be had."),
            "audit": Field(choice(*get_args(AuditMode)), "What to do when the judged change itself weakens tests."),
            "cross_check": Field(FLAG, "For a request, run the old tests on the new source, and the reverse."),
            "sandbox": Field(FLAG, "Run checks, fix commands, services and agents under bubblewrap."),
            "writable": Field(ListOf(_OPENED_PATH), "More paths that the sandbox lets them write to."),
            "ignore": Field(PATTERNS, "Files that are never a change."),
            "protect": Field(PATTERNS, "More files that no agent may edit."),
            "test_paths": Field(PATTERNS, "More files that are tests."),
        }
    )


def _version(text: str) -> int:
    if text != "1":
        raise ValueError("this ralph-ci reads version 1; upgrade it, or remove the key")
    return 1

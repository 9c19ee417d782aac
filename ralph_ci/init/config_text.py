"""The text of a first config. It is put together here, because PyYAML writes no comments."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import get_args

from ralph_ci.core.config import Trigger
from ralph_ci.init.proposal import Keys, Proposal

SCHEMA_NAME = ".ralph-ci.schema.json"
_WIDTH = 100
# Text that YAML needs no quotes for, unless it would read it as a boolean, null or a number such as `.inf`.
_PLAIN = re.compile(r"[A-Za-z_./][\w./ {}*=+-]*(?<! )")
_NOT_TEXT = re.compile(r"(?i)true|false|yes|no|on|off|null|\.\w+")


def config_text(proposals: Sequence[Proposal], agent: str | None) -> str:
    lines = [f"# yaml-toolchain-server: $schema={SCHEMA_NAME}", ""]
    if agent:
        lines += ["# Called only while a check fails.", f"agent: {agent}"]
    else:
        lines += ["# To have failures repaired, name an agent, and give a subagent a `prompt`.", "# agent: claude"]
    lines += [
        "",
        "# A change that weakens the tests fails, whoever made it.",
        "audit: fail",
    ]
    if any(not proposal.obstacle and "{junit}" in str(proposal.keys.get("verify")) for proposal in proposals):
        lines += ["# For a request, also run the old tests on the new source, and the reverse.", "cross_check: true"]
    lines += ["", "# To take what also fails without the change for a warning:", "# inherit_failures: true"]
    lines += ["", "# Which changed files start which subagent.", "rules:"]
    for proposal in proposals:
        lines += _rule_lines(proposal, agent)
    lines += ["", "subagents:"]
    for proposal in proposals:
        lines += _subagent_lines(proposal, agent)
    return "\n".join(lines) + "\n"


def _rule_lines(proposal: Proposal, agent: str | None) -> list[str]:
    keys = {"paths": proposal.paths}
    if proposal.exclude:
        keys["exclude"] = proposal.exclude
    keys["run"] = [proposal.name]
    if proposal.slow:
        keys["when"] = [trigger for trigger in get_args(Trigger) if trigger != "stop"]
    first, *rest = _yaml(keys)
    rule = _indented([f"- {first}", *(f"  {line}" for line in rest)], proposal)
    if proposal.slow:
        return ["  # Too slow for `stop`, the end of each of an agent's turns.", *rule]
    if proposal.keys:
        return rule
    # With no entry under `subagents`, the rule itself has to say what it is for.
    needs = proposal.obstacle if agent else f"name an agent and {proposal.obstacle}"
    return [f"  # {proposal.purpose}. First {needs}.", *rule]


def _subagent_lines(proposal: Proposal, agent: str | None) -> list[str]:
    keys = proposal.keys_with_agent if agent and proposal.keys_with_agent else proposal.keys
    if not keys:
        return []
    comment = f"  # {proposal.purpose}."
    if proposal.obstacle:
        comment += f" First {proposal.obstacle}, then uncomment this and its rule."
    notes = [f"  # {note}" for note in proposal.notes]
    return [comment, *notes, *_indented(_yaml({proposal.name: keys}), proposal)]


def _indented(lines: Iterable[str], proposal: Proposal) -> list[str]:
    """What can't run yet is commented out."""
    return [f"  # {line}" for line in lines] if proposal.obstacle else [f"  {line}" for line in lines]


def _scalar(text: str) -> str:
    return text if _PLAIN.fullmatch(text) and not _NOT_TEXT.fullmatch(text) else _quoted(text)


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def _yaml(keys: Keys) -> Iterator[str]:
    for key, value in keys.items():
        if isinstance(value, Mapping):
            yield f"{key}:"
            yield from (f"  {line}" for line in _yaml(value))
        elif isinstance(value, str):
            yield f"{key}: {_scalar(value)}"
        elif isinstance(value, int):
            yield f"{key}: {value}"
        else:
            yield from _list_lines(key, value)


def _list_lines(key: str, items: Sequence[str]) -> list[str]:
    if len(items) == 1:
        return [f"{key}: {_scalar(items[0])}"]
    on_one_line = f"{key}: [{', '.join(map(_quoted, items))}]"
    if len(on_one_line) <= _WIDTH:
        return [on_one_line]
    return [f"{key}:", *(f"  - {_scalar(item)}" for item in items)]

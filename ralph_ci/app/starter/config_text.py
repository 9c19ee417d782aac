"""The text of a first config. It is put together here, because PyYAML writes no comments."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence

from ralph_ci.app.starter.proposal import Keys, Proposal

SCHEMA_NAME = ".ralph-ci.schema.json"
_WIDTH = 100
_PLAIN = re.compile(r"[A-Za-z_./][\w./ {}*=+-]*(?<! )")
_NOT_TEXT = re.compile(r"(?i)true|false|yes|no|on|off|null|\.\w+")


def config_text(proposals: Sequence[Proposal], agent: str | None) -> str:
    lines = [f"# yaml-language-server: $schema={SCHEMA_NAME}", ""]
    if agent:
        lines += ["# Called only while a check fails.", f"agent: {agent}"]
    else:
        lines += ["# To have failures repaired, name an agent, and give a subagent a `prompt`.", "# agent: claude"]
    lines += ["", "# Which changed files start which subagent.", "rules:"]
    for proposal in proposals:
        rule = list(_yaml({"paths": proposal.paths, "run": proposal.name}))
        if not proposal.keys:
            if agent:
                needs = proposal.obstacle
            else:
                needs = f"name an agent and {proposal.obstacle}"
            lines.append(f"  # {proposal.purpose}. First {needs}.")
        lines += _indented([f"- {rule[0]}", *(f"  {line}" for line in rule[1:])], proposal)
    lines += ["", "subagents:"]
    for proposal in proposals:
        if keys := (agent and proposal.keys_with_agent) or proposal.keys:
            first = ""
            if proposal.obstacle:
                first = f" First {proposal.obstacle}, then uncomment this and its rule."
            lines += [f"  # {proposal.purpose}.{first}", *_indented(list(_yaml({proposal.name: keys})), proposal)]
    return "\n".join(lines) + "\n"


def _indented(lines: Sequence[str], proposal: Proposal) -> list[str]:
    return [f"  # {line}" if proposal.obstacle else f"  {line}" for line in lines]


def _scalar(text: str) -> str:
    if _PLAIN.fullmatch(text) and not _NOT_TEXT.fullmatch(text):
        return text
    return _quoted(text)


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def _yaml(keys: Keys) -> Iterator[str]:
    for key, value in keys.items():
        if isinstance(value, Mapping):
            yield f"{key}:"
            yield from (f"  {line}" for line in _yaml(value))
        elif isinstance(value, str) or len(value) == 1:
            yield f"{key}: {_scalar(value if isinstance(value, str) else value[0])}"
        elif len(line := f"{key}: [{', '.join(map(_quoted, value))}]") <= _WIDTH:
            yield line
        else:
            yield f"{key}:"
            yield from (f"  - {_scalar(item)}" for item in value)

"""Subagent, rule and skill files, where Cursor and Claude Code keep them."""

import re
from collections.abc import Sequence
from typing import NamedTuple, Protocol

from ralph_ci.core.config import Document
from ralph_ci.core.patterns import Patterns, check_pattern
from ralph_ci.core.text import decode_saved

MAX_BYTES = 1024 * 1024
SUBAGENT_FOLDERS = (".cursor/agents", ".claude/agents")
_RULES_AND_SKILLS = (
    ".cursor/rules/{}.mdc",
    ".cursor/rules/{}.md",
    ".cursor/rules/{}/RULE.md",
    ".claude/rules/{}.md",
    ".cursor/skills/{}/SKILL.md",
    ".claude/skills/{}/SKILL.md",
    ".agents/skills/{}/SKILL.md",
)
_FRONT_MATTER = re.compile(r"\A\s*---[ \t]*\n(.*?\n)??---[ \t]*(?:\n|\Z)", re.DOTALL)
_REFERENCE = re.compile(r"(?<![\w@/])@(\w[\w.-]*(?:/\w[\w.-]*)*)")


class Files(Protocol):
    """The work tree or a commit. Paths are relative to the root."""

    def read(self, path: str, limit: int) -> bytes | None:
        """At most `limit` bytes, or None where there is no such file."""

    def below(self, folder: str) -> Sequence[str]:
        """The files below `folder`, sorted."""


class PromptFile(NamedTuple):
    path: str
    text: str
    model: str | None
    readonly: bool


def read_prompt_file(files: Files, path: str) -> PromptFile | None:
    """Raises ValueError for a file that can't go into a prompt."""
    raw = files.read(path, MAX_BYTES + 1)
    if raw is None:
        return None
    text = decode_saved(raw).replace("\r\n", "\n")
    if len(raw) > MAX_BYTES or "\0" in text:
        raise ValueError(f"{path} is not a text file of at most 1 MiB")
    front = _FRONT_MATTER.match(text)
    # Read by line, because front matter is often not valid YAML: `globs: *.ts, *.php`.
    keys = dict(re.findall(r"""^(\w+):[ \t]*["']?([^"'#\n]*)""", (front and front[1]) or "", re.MULTILINE))
    model = keys.get("model", "").strip()
    readonly = keys.get("readonly", "").strip().lower() in ("true", "yes")
    return PromptFile(
        path, text[front.end() if front else 0 :].strip(), model if model not in ("", "inherit") else None, readonly
    )


def find_subagent_file(files: Files, name: str) -> PromptFile | None:
    paths = (f"{folder}/{prefix}{name}.md" for folder in SUBAGENT_FOLDERS for prefix in ("", "subagent-"))
    return next(filter(None, (read_prompt_file(files, path) for path in paths)), None)


def subagent_file_names(files: Files) -> set[str]:
    names = (path[len(folder) + 1 :] for folder in SUBAGENT_FOLDERS for path in files.below(folder))
    return {name[:-3].removeprefix("subagent-") for name in names if name.endswith(".md") and "/" not in name}


def find_context(files: Files, wanted: str) -> list[Document]:
    """`wanted` is a file, the name of a rule or skill, a skill's folder, or a pattern."""
    path = wanted.replace("\\", "/").removeprefix("./").strip("/")
    if ".." in path.split("/"):
        raise ValueError(f"{wanted} lies outside the repository")
    if found := _first(files, [path, f"{path}/SKILL.md"]) or _rule_or_skill(files, path.removeprefix("@")):
        return found
    patterns = Patterns([check_pattern(f"/{path}")])
    folders = {prefix.rpartition("/")[0] if prefix != path else path for prefix in patterns.prefixes}
    matched = patterns.select(sorted({one for folder in folders for one in files.below(folder)}))
    return [document for one in matched for document in _first(files, [one])]


def referenced_context(files: Files, text: str) -> list[Document]:
    """The rules and skills that `text` names with `@`. Any other `@word` is just text."""
    names = dict.fromkeys(name.rstrip(".-") for name in _REFERENCE.findall(text))
    return [document for name in names for document in _rule_or_skill(files, name)]


def _rule_or_skill(files: Files, name: str) -> list[Document]:
    return _first(files, [place.format(re.sub(r"\.mdc?$", "", name)) for place in _RULES_AND_SKILLS])


def _first(files: Files, paths: Sequence[str]) -> list[Document]:
    found = next(filter(None, (read_prompt_file(files, path) for path in paths)), None)
    if not found:
        return []
    return [Document(found.path, found.text)]

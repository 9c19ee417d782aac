"""Subagent, rule and skill files, where Cursor and Claude Code keep them."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple, Protocol

from ralph_ci.core.config import LONG_NAME_PREFIX, Document
from ralph_ci.core.patterns import Patterns, check_pattern
from ralph_ci.core.regex import regex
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
_FRONT_MATTER = regex(r"\A\s*---[ \t]*\n(.*?\n)??---[ \t]*(?:\n|\Z)", re.DOTALL)
# Read by line, because front matter is often not valid YAML: `globs: *.ts, *.php`.
_KEY_AND_VALUE = regex(r"""^(\w+):[ \t]*["']?([^"'#\n]*)""", re.MULTILINE)
# The value of `globs`: the rest of its line, and the indented or listed lines after it.
_GLOBS = regex(r"^globs:(.*(?:\n[ \t\]-].*)*)", re.MULTILINE)
# One glob of a list in any notation. A comma within braces doesn't end it.
_ONE_GLOB = regex(r"""(?:\{[^{}\n]*\}|[^,"'\n])+""")
_TRUE = ("true", "yes")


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
    always_apply: bool
    globs: tuple[str, ...]


def read_prompt_file(files: Files, path: str) -> PromptFile | None:
    """None where there is no such file. Raises ValueError for one that can't go into a prompt."""
    raw = files.read(path, MAX_BYTES + 1)
    if raw is None:
        return None
    text = decode_saved(raw).replace("\r\n", "\n")
    if len(raw) > MAX_BYTES or "\0" in text:
        raise ValueError(f"{path} is not a text file of at most 1 MiB")
    header = _FRONT_MATTER.match(text)
    front_matter, body = (header[1] or "", text[header.end() :]) if header else ("", text)
    keys = {key: value.strip() for key, value in _KEY_AND_VALUE.findall(front_matter)}
    model = keys.get("model", "")
    return PromptFile(
        path=path,
        text=body.strip(),
        model=None if model in ("", "inherit") else model,
        readonly=keys.get("readonly", "").lower() in _TRUE,
        always_apply=keys.get("alwaysApply", "").lower() in _TRUE,
        globs=_globs(front_matter),
    )


def _globs(front_matter: str) -> tuple[str, ...]:
    """From `a, b`, `"a, b"`, `[a, b]` or a list with one on each line."""
    written = _GLOBS.search(front_matter)
    if not written:
        return ()
    value = re.sub(r"(?m)\s#.*|^\s*- ", "", written[1]).strip()  # without comments and bullets
    if value.startswith("[") and value.endswith("]"):
        value = value[1:-1]
    globs = [glob.strip().replace(", ", ",") for glob in _ONE_GLOB.findall(value)]
    return tuple(glob for glob in globs if glob not in ("", "null"))


def find_subagent_file(files: Files, name: str) -> PromptFile | None:
    paths = [f"{folder}/{prefix}{name}.md" for folder in SUBAGENT_FOLDERS for prefix in ("", LONG_NAME_PREFIX)]
    return _first_existing(files, paths)


def find_addition_to_bundled(files: Files, name: str) -> PromptFile | None:
    """Only `subagent-NAME.md`: another agent of the team may share a bundled one's name by chance."""
    file_name = f"{LONG_NAME_PREFIX}{name.removeprefix(LONG_NAME_PREFIX)}.md"
    return _first_existing(files, [f"{folder}/{file_name}" for folder in SUBAGENT_FOLDERS])


def subagent_file_names(files: Files) -> set[str]:
    """The names of the subagents that have a file, without `subagent-`."""
    names = set()
    for folder in SUBAGENT_FOLDERS:
        for path in files.below(folder):
            file_name = path[len(folder) + 1 :]
            if file_name.endswith(".md") and "/" not in file_name:
                names.add(file_name.removesuffix(".md").removeprefix(LONG_NAME_PREFIX))
    return names


def find_context(files: Files, wanted: str) -> list[Document]:
    """`wanted` is a file, the name of a rule or skill, a skill's folder, or a pattern."""
    path = wanted.replace("\\", "/").removeprefix("./").strip("/")
    if ".." in path.split("/"):
        raise ValueError(f"{wanted} lies outside the repository")
    file = _first_existing(files, [path, f"{path}/SKILL.md"]) or _rule_or_skill(files, path.removeprefix("@"))
    if file:
        return _documents([file])
    return _documents(read_prompt_file(files, match) for match in _matching_paths(files, path))


def _matching_paths(files: Files, pattern: str) -> Sequence[str]:
    """Lists only the folders in which the pattern can match."""
    patterns = Patterns([check_pattern(f"/{pattern}")])
    folders = {prefix if prefix == pattern else prefix.rpartition("/")[0] for prefix in patterns.prefixes}
    return patterns.select(sorted({path for folder in folders for path in files.below(folder)}))


def _rule_or_skill(files: Files, name: str) -> PromptFile | None:
    stem = re.sub(r"\.mdc?$", "", name)
    return _first_existing(files, [place.format(stem) for place in _RULES_AND_SKILLS])


def _first_existing(files: Files, paths: Sequence[str]) -> PromptFile | None:
    return next(filter(None, (read_prompt_file(files, path) for path in paths)), None)


def _documents(prompt_files: Iterable[PromptFile | None]) -> list[Document]:
    return [Document(file.path, file.text) for file in prompt_files if file]

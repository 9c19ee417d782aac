"""A team's rules and skills: which of them a task names, and which Cursor would apply by itself."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

from ralph_ci.config.prompt_files import Files, PromptFile, read_prompt_file
from ralph_ci.core.config import Document, FileRule
from ralph_ci.core.patterns import Patterns, check_pattern
from ralph_ci.core.regex import regex
from ralph_ci.core.text import did_you_mean, one_line, printable_path

_CURSOR_RULES = ".cursor/rules"
# Where a name is in several, the first wins.
_FOLDERS = (_CURSOR_RULES, ".claude/rules", ".cursor/skills", ".claude/skills", ".agents/skills")
_ENDINGS = (".mdc", "/RULE.md", "/SKILL.md", ".md")
_PATH_START = r"(?:\.?/)?\.?\w"
_REFERENCE = regex(
    rf"""
      (?<![A-Za-z0-9_@/]) (@{_PATH_START}[\w./-]*)        # @name or @path, but no mail address
    | `({_PATH_START}[\w./-]*\.md | skill-[\w-]+)`        # a file's or a skill's name in backticks
    | (?<![\w@*./-]) ({_PATH_START}[\w./-]*?\.mdc)\b      # a rule's file, in backticks, a link or plain text
    """,
    re.VERBOSE,
)
_MOST_WARNINGS = 50


class RulesAndSkills:
    """Lists the folders, and reads a file, only once and only when a task needs it."""

    def __init__(self, files: Files) -> None:
        self._files = files
        self._read: dict[str, PromptFile | None] = {}
        self._warnings: dict[str, None] = {}

    @property
    def warnings(self) -> tuple[str, ...]:
        return tuple(self._warnings)

    def find(self, reference: str) -> PromptFile | None:
        """The rule or skill with this name, file name or path. Raises ValueError for one that is no text."""
        name = reference.removeprefix("@").removeprefix("./").lstrip("/")
        if ".." in name.split("/"):
            return None
        path = self._by_name.get(name)
        if path is None and reference.startswith("@"):  # `@style.md` may mean style.mdc
            path = self._by_name.get(_without_ending(name))
        if path:
            return self._file(path)
        if name.endswith((".mdc", "/SKILL.md")):  # it lies elsewhere, as in a sub-project
            return self._file(name)
        return None

    def named_by(self, texts: Iterable[Document]) -> list[Document]:
        """The rules and skills that `texts` name, and those that they name in turn. Any other `@word` is just text."""
        named: dict[str, Document] = {}
        todo = list(texts)
        for text in todo:
            for reference in _references(text.text):
                file = self.find(reference)
                if file is None:
                    self._warn_of_unknown(reference, text.path)
                elif file.path not in named:
                    named[file.path] = Document(file.path, file.text)
                    todo.append(named[file.path])
        return list(named.values())

    def always_applied(self) -> list[Document]:
        """Cursor's rules with `alwaysApply`, and what they name."""
        rules = [Document(rule.path, rule.text) for rule in self._cursor_rules if rule.always_apply]
        return rules + self.named_by(rules)

    @cached_property
    def file_rules(self) -> tuple[FileRule, ...]:
        """Cursor's rules with `globs`, each with what it names."""
        file_rules = []
        for rule in self._cursor_rules:
            if rule.globs and not rule.always_apply:
                document = Document(rule.path, rule.text)
                file_rules.append(FileRule(self._patterns_of(rule), (document, *self.named_by([document]))))
        return tuple(file_rules)

    @cached_property
    def _cursor_rules(self) -> list[PromptFile]:
        rules = []
        for path in self._paths:
            if not path.startswith(f"{_CURSOR_RULES}/"):
                continue
            try:
                rule = self._file(path)
            except ValueError as error:  # nobody asked for it, so it stops no run
                self._warn(f"{error}, so it is left out of prompts.")
                continue
            if rule and rule.text:
                rules.append(rule)
        return rules

    def _patterns_of(self, rule: PromptFile) -> Patterns:
        patterns = []
        for glob in rule.globs:
            try:
                patterns.append(check_pattern(glob))
            except ValueError as error:
                self._warn(f"{printable_path(rule.path)}: the glob `{one_line(glob, 60)}` is left out: {error}.")
        return Patterns(patterns)

    def _file(self, path: str) -> PromptFile | None:
        if path not in self._read:
            self._read[path] = read_prompt_file(self._files, path)
        return self._read[path]

    @cached_property
    def _paths(self) -> list[str]:
        """Of all rules and skills, with the one that wins a name first."""
        paths = []
        for folder in _FOLDERS:
            own = [path for path in self._listing(folder) if _is_rule_or_skill(path, folder)]
            paths += sorted(own, key=lambda path: (_without_ending(path).count("/"), not path.endswith(".mdc"), path))
        return paths

    def _listing(self, folder: str) -> Iterator[str]:
        """The files below `folder`, also behind a link in it: tools that install skills link them from one place."""
        for path in self._files.below(folder):
            yield path
            if path.count("/") == folder.count("/") + 1 and not path.endswith(_ENDINGS):
                yield from self._files.below(path)

    @cached_property
    def _by_name(self) -> dict[str, str]:
        """Each goes by its path and every tail of it, with and without its ending."""
        by_name: dict[str, str] = {}
        for path in self._paths:
            stem = _without_ending(path)
            parts = stem.split("/")
            for start in range(len(parts)):
                tail = "/".join(parts[start:])
                by_name.setdefault(tail, path)
                by_name.setdefault(tail + path.removeprefix(stem), path)
        return by_name

    def _warn_of_unknown(self, reference: str, where: str) -> None:
        is_meant_as_one = reference.startswith("@skill-") or reference.endswith(".mdc")
        if not is_meant_as_one or len(self._warnings) >= _MOST_WARNINGS:
            return
        names = {_short_name(path) for path in self._paths}
        advice = did_you_mean(_short_name(reference.removeprefix("@")), names) if names else ""
        self._warn(f"{printable_path(where)}: `{one_line(reference, 100)}` names no rule or skill. {advice}")

    def _warn(self, message: str) -> None:
        self._warnings[message.strip()] = None


def lies_among_rules_and_skills(path: str) -> bool:
    return any(path.startswith(f"{folder}/") for folder in _FOLDERS)


def _references(text: str) -> Sequence[str]:
    """Each once, without the full stop that may follow it."""
    references = ["".join(groups).rstrip("./-") for groups in _REFERENCE.findall(text)]
    return list(dict.fromkeys(references))


def _is_rule_or_skill(path: str, folder: str) -> bool:
    if folder.endswith("rules"):
        return path.endswith(_ENDINGS)
    # The other pages in a skill's folder are that skill's own.
    lies_in_the_folder_itself = path.count("/") == folder.count("/") + 1
    return path.endswith("/SKILL.md") or (lies_in_the_folder_itself and path.endswith(_ENDINGS))


def _without_ending(path: str) -> str:
    for ending in _ENDINGS:
        if path.endswith(ending):
            return path.removesuffix(ending)
    return path


def _short_name(path: str) -> str:
    return _without_ending(path).rpartition("/")[2]

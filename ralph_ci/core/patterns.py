"""Lists of patterns as in `.gitignore`, plus `{a,b}`. The last matching pattern wins."""

import re
import warnings
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from functools import cached_property

MAX_ALTERNATIVES = 1_000
MAX_LENGTH = 4_096
_MOST_STARS = 12

# An unescaped `{a,b}` with no braces inside.
_INNERMOST_BRACES = re.compile(r"(?<!\\)\{([^{},]*(?:,[^{},]*)+)\}")
# A set, an escape, `**` with its slashes, or a single wildcard.
_NOT_LITERAL = re.compile(r"\[.*\]|\\.|/?\*\*+/?|[*?\[]")
# Such as `*.py`.
_ENDING = re.compile(r"\*[\w.-]+")
# Such as `/src/app/`.
_PLAIN_PATH = re.compile(r"/?[\w.-]+(/[\w.-]+)*/?")
# Such as `a, b`, `*.js *.ts`, `*.js,*.ts` or `src/ lib/`.
_SEVERAL_PATTERNS = re.compile(r",\s|\s\*\.|,\*\.|/ +\S|[\n\t]")


def expand_braces(pattern: str) -> list[str]:
    if len(pattern) > MAX_LENGTH:
        raise ValueError(f"a pattern may have at most {MAX_LENGTH:,} characters")
    done = []
    todo = [pattern]
    while todo:
        text = todo.pop()
        if braces := _INNERMOST_BRACES.search(text):
            before = text[: braces.start()]
            after = text[braces.end() :]
            for choice in reversed(braces[1].split(",")):
                todo.append(before + choice + after)
        else:
            done.append(text)
        if len(done) + len(todo) > MAX_ALTERNATIVES:
            raise ValueError(f"its braces give more than {MAX_ALTERNATIVES:,} alternatives; use `*` instead")
    return list(dict.fromkeys(done))


def literal_pattern(path: str) -> str:
    """The pattern that matches the file `path` and no other."""
    return "/" + re.sub(r"([*?\[\]{}\\ ])", r"\\\1", path)


def _normalize(body: str) -> str:
    """Gives one spelling to patterns that mean the same."""
    if body.startswith("./"):
        body = body.removeprefix(".")
    if body == "/":
        return "**"
    body = re.sub(r"(?<!\\) +$", "", body)  # git drops unescaped blanks at the end
    return re.sub(r"\*\*/$", "**/*/", body)  # a last `**/` stands for at least one folder


def _spellings(pattern: str) -> list[str]:
    """With its accents composed and decomposed: both look alike, and macOS has saved names in either form."""
    if pattern.isascii() or "[" in pattern:  # in a set, a decomposed letter would be two choices
        return [pattern]
    import unicodedata

    return list(dict.fromkeys([pattern, unicodedata.normalize("NFC", pattern), unicodedata.normalize("NFD", pattern)]))


class Glob:
    """One pattern, without braces."""

    def __init__(self, text: str) -> None:
        self.negated = text.startswith("!")
        self.body = _normalize(text.removeprefix("!"))
        literals = _NOT_LITERAL.split(self.body.strip("/"))
        self.lead = literals[0]
        """Its text up to the first wildcard."""
        if len(literals) == 1 and self.body.endswith("/"):
            self.lead += "/"
        self.prefix = ""
        """What every matching path starts with."""
        if "/" in self.body.rstrip("/"):
            self.prefix = literals[0]
        self.fragment = max(literals, key=len)
        """What every matching path holds. Most paths are ruled out by it, before any regex is built."""

    @cached_property
    def regex(self) -> re.Pattern[str]:
        # The two commonest forms need no pathspec, whose import would be a tenth of a hook's time.
        if _ENDING.fullmatch(self.body):
            return re.compile(rf"{re.escape(self.body[1:])}(?:/|\Z)")
        if _PLAIN_PATH.fullmatch(self.body):
            return self._plain_path_regex()
        return self._pathspec_regex()

    def _plain_path_regex(self) -> re.Pattern[str]:
        start = "^" if self.prefix else "(?:^|/)"
        end = "/" if self.body.endswith("/") else r"(?:/|\Z)"
        return re.compile(start + re.escape(self.body.strip("/")) + end)

    def _pathspec_regex(self) -> re.Pattern[str]:
        from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern

        # A leading `#` would make the pattern a comment, and a second `!` a negation.
        escaped = "\\" + self.body if self.body.startswith(("#", "!")) else self.body
        source, _ = GitIgnoreSpecPattern.pattern_to_regex(escaped)
        if source is None:
            raise ValueError("it can match nothing; write a literal `[` as `\\[`")
        with warnings.catch_warnings(action="ignore", category=FutureWarning):  # about `[[` or `--` in a set
            return re.compile(source.replace("|$)", r"|\Z)"), re.DOTALL)

    def matches(self, path: str) -> bool:
        return self.fragment in path and path.startswith(self.prefix) and bool(self.regex.search(path))

    def select(self, sorted_paths: Sequence[str]) -> list[str]:
        start = bisect_left(sorted_paths, self.prefix)
        end = bisect_left(sorted_paths, self.prefix + "\U0010ffff", start)
        fragment = self.fragment
        likely = [path for path in sorted_paths[start:end] if fragment in path]
        return list(filter(self.regex.search, likely)) if likely else []


class Patterns:
    def __init__(self, texts: Iterable[str] = ()) -> None:
        self.texts = tuple(texts)
        expanded = (pattern for text in self.texts for pattern in expand_braces(text))
        self.globs = [Glob(spelling) for pattern in expanded for spelling in _spellings(pattern)]

    def __repr__(self) -> str:
        return f"Patterns({self.texts!r})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Patterns) and self.texts == other.texts

    def __hash__(self) -> int:
        return hash(self.texts)

    def __bool__(self) -> bool:
        return bool(self.texts)

    def matches(self, path: str) -> bool:
        for glob in reversed(self.globs):
            if glob.matches(path):
                return not glob.negated
        return False

    def select(self, sorted_paths: Sequence[str]) -> list[str]:
        """The matching paths, still sorted. Much quicker than `matches` on each."""
        if len(self.globs) == 1 and not self.globs[0].negated:
            return self.globs[0].select(sorted_paths)
        chosen: set[str] = set()
        for glob in self.globs:
            if glob.negated:
                chosen.difference_update(glob.select(sorted_paths))
            else:
                chosen.update(glob.select(sorted_paths))
        return sorted(chosen)

    def names_exactly(self, path: str) -> bool:
        """Whether `path` is spelt out in the list, and not only matched by it."""
        spellings = (path, literal_pattern(path)[1:])
        return self.matches(path) and any(glob.body.removeprefix("/") in spellings for glob in self.globs)

    @property
    def prefixes(self) -> list[str]:
        """Every matching path starts with one of these."""
        return [glob.prefix for glob in self.globs if not glob.negated]


def check_pattern(text: str) -> str:
    """Raises ValueError for a pattern that can't be used."""
    if not text.removeprefix("!").strip():
        raise ValueError("a pattern can't be empty")
    if invisible := re.search("[\xa0\u200b-\u200f\u202f\u2060\ufeff]", text):
        raise ValueError(f"it holds the invisible character U+{ord(invisible[0]):04X}; type it again, or write `?`")
    if text.startswith(("“", "‘", "„")):
        raise ValueError("it stands in typographic quotes; use plain ones")
    if _SEVERAL_PATTERNS.search(_INNERMOST_BRACES.sub("", text)):
        raise ValueError('it looks like several patterns; write them as a list, such as ["*.js", "*.ts"]')
    if re.search(r"\{[^{}]*,\s[^{}]*\}", text):
        raise ValueError("a blank after a comma in braces would be part of the name; leave it out")
    for glob in Patterns([text]).globs:
        _check_glob(glob)
    return text


def _check_glob(glob: Glob) -> None:
    if ".." in glob.body.split("/"):
        raise ValueError("patterns are relative to the repository's root and can't hold `..`")
    if re.search(r"\\(\w|$)", glob.body):
        raise ValueError("write `/` between folders; a backslash only escapes a special character")
    if re.search(r"\[.*\[:\w+:\]", glob.body):
        raise ValueError("classes such as `[:digit:]` are not known here; write a range, such as `[0-9]`")
    if glob.body.count("*") > _MOST_STARS:
        raise ValueError(f"a pattern may hold at most {_MOST_STARS} `*`")
    if "[" in glob.body or "\\" in glob.body:
        try:
            _ = glob.regex
        except re.error as error:
            raise ValueError(error.msg) from None

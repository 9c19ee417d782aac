"""Finds the comments and attributes that silence a linter, a type checker or coverage."""

import re
from typing import NamedTuple

from ralph_ci.core.regex import regex
from ralph_ci.guards.edits import BINARY_PROBE_LENGTH, text_of
from ralph_ci.languages import all_languages, is_parsed, read_code
from ralph_ci.languages.language import Directives
from ralph_ci.languages.outline import Code
from ralph_ci.languages.search import lines_with

# Of tools that serve any language, or one that has no module.
_OTHERS = Directives(
    in_comments=r"""markdownlint-disable(?:-next-line|-line|-file)? | @?noinspection | NOSONAR | nosemgrep
    | NOLINT(?:NEXTLINE|BEGIN)? | (?:shellcheck|yamllint)\s+disable(?:-line|-file)? | hadolint\s+ignore
    | (?:rubocop|swiftlint|standard):(?:disable|todo) | gitleaks:allow | pragma:\s*allowlist | checkov:skip""",
    in_code=r"\#\s*pragma\s+warning\s+disable",
    words="disable noinspection nosonar nosemgrep nolint ignore :todo allow :skip",
)
# Each counts in any file, since a template or a notebook holds code of a language without having its extension.
_ALL = [*(language.directives for language in all_languages()), _OTHERS]
_IN_COMMENTS = "|".join(directives.in_comments for directives in _ALL if directives.in_comments)
_IN_CODE = "|".join(directives.in_code for directives in _ALL if directives.in_code)
_DIRECTIVE = regex(rf"(?:(?<![\w-])|(?=\#))(?:(?P<comment>{_IN_COMMENTS})|{_IN_CODE})(?![\w-])", re.VERBOSE)
_WORDS = sorted({word for directives in _ALL for word in directives.words.split()})
_RULE = r"""["']?[\w@][\w@/.:-]*["']?"""
_RULES = regex(rf"(?:[ \t]*[:=\[(][\s{{]*(?:value\s*=[\s{{]*)?|[ \t]+)({_RULE}(?:\s*,\s*{_RULE})*)")
_NAMES_RULES_AFTER_A_SPACE = regex(r"lint-|lint:|nosec|@psalm|@phan|@phpstan-ignore$|phpcs|rubocop|inspection")
_COUNTS_ANYWHERE_IN_A_COMMENT = ("NO", "#", "nosemgrep", "gitleaks", "phpcs", "@php", "@psalm", "@code")
_COMMENT_OPENER = regex(r"(#|//|/\*|<!--|--|^\s*\*|;)[^\"']*$")
# Characters read of a line, and on each side of a directive. Minified files have very long lines.
_MAX_LINE = 1000
_MAX_AHEAD = 200
_MAX_BEHIND = 500
_MOST_BYTES_PER_CHARACTER = 4
_PROSE = (".md", ".mdx", ".rst", ".txt", ".adoc", ".json", ".po", ".lock", ".csv", ".snap", ".patch", ".diff")


class Suppression(NamedTuple):
    directive: str
    rule: str
    """Empty where every rule is silenced."""
    text: str
    """Of the whole line, without white space."""
    line: int


def suppressions_in(path: str, content: bytes | None, parse: bool = True) -> list[Suppression]:
    """One for each rule that each directive silences. Without `parse`, those in strings are listed too."""
    start_of_text = text_of((content or b"")[: _MOST_BYTES_PER_CHARACTER * BINARY_PROBE_LENGTH])
    if "\0" in start_of_text[:BINARY_PROBE_LENGTH] and not is_parsed(path):
        return []
    code = read_code(path, content) if content and parse else None
    text = code.text if code else text_of(content)
    suppressions = []
    line = 1
    counted_to = 0
    for start, end in lines_with(text, _WORDS):
        line += text.count("\n", counted_to, start)
        counted_to = start
        line_text = "".join(text[start : min(end, start + _MAX_LINE)].split())
        for match in _DIRECTIVE.finditer(text, start, end):
            ahead = text[max(start, match.start() - _MAX_AHEAD) : match.start()]
            if code and not _is_obeyed(code, match, ahead):
                continue
            if parse and not code and not _seems_obeyed(path, match, ahead):
                continue
            directive = "".join(match[0].split())
            for rule in _rules(directive, text[match.end() : match.end() + _MAX_BEHIND]):
                suppressions.append(Suppression(directive=directive, rule=rule, text=line_text, line=line))
    return suppressions


def plain_search() -> dict[str, object]:
    """What `idle_hook.py` needs to tell that a file in no known language holds no directive."""
    search = {"words": _WORDS, "pattern": _DIRECTIVE.pattern, "flags": _DIRECTIVE.flags}
    return {**search, "binary_probe": BINARY_PROBE_LENGTH}


def _is_obeyed(code: Code, match: re.Match[str], ahead: str) -> bool:
    """Most tools don't obey a directive in the middle of a sentence."""
    if not match["comment"]:
        return code.in_code(match.start()) or (ahead.strip() in ("*", "/**") and code.in_comment(match.start()))
    leads = match[0].startswith(_COUNTS_ANYWHERE_IN_A_COMMENT) or re.search(r"(^|[#/*;,])\s*$", ahead)
    return bool(leads) and code.in_comment(match.start())


def _seems_obeyed(path: str, match: re.Match[str], ahead: str) -> bool:
    if path.endswith(_PROSE):
        return ahead.strip() == "<!--"
    in_string = ahead.count('"') % 2 or ahead.count("'") % 2
    return not in_string and (not match["comment"] or not ahead.strip() or bool(_COMMENT_OPENER.search(ahead)))


def _rules(directive: str, rest: str) -> list[str]:
    """The rules that are named behind the directive; one empty name stands for all."""
    if "noqa" in directive.lower():
        codes = re.match(r"[ \t]*:([A-Z\d, \t]*)", rest)
        if not codes:
            return [""]
        return re.findall(r"[A-Z]+\d+", codes[1]) or [""]
    named = _RULES.match(rest)
    opens_list = re.match(r"[ \t]*[:=\[(]", rest) or _NAMES_RULES_AFTER_A_SPACE.search(directive)
    if not named or not opens_list:
        return [""]
    rules = [part.strip("\"' \t\r\n") for part in named[1].split(",")]
    return [rule for rule in rules if rule != "reason"] or [""]

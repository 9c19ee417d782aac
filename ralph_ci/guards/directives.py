"""Finds the comments and attributes that silence a linter, a type checker or coverage."""

import re
from typing import NamedTuple

from ralph_ci.core.regex import regex
from ralph_ci.guards.content import BINARY_PROBE_LENGTH, text_of
from ralph_ci.guards.search import lines_with
from ralph_ci.languages import Code, language_of, read_code

_IN_COMMENTS = r"""
    (?:(?:ruff|flake8)\s*[:=]\s*)?(?i:noqa) | (?:type|pyright|ty|pyrefly):\s*ignore | pyre-(?:ignore|fixme)[\w-]*
  | mypy:\s*(?:ignore-|disable-|allow-|no-)[\w-]+ | pyright:\s*(?:basic|report\w+\s*=\s*(?:false|none))
  | (?:pylint|pytype):\s*(?:disable(?:-next|-all)?|skip-file) | ruff:\s*(?:disable|(?:file-)?ignore) | \#?nosec
  | (?i:pragma:?\s*no\s*(?:cover|branch)) | fmt:\s*(?:off|skip) | yapf:\s*disable | isort:\s*(?:skip(?:_file)?|off)
  | (?:eslint|oxlint|stylelint|markdownlint)-disable(?:-next-line|-line|-file)?
  | eslint\s+[\w@/-]+\s*:\s*\[?\s*["']?(?:off|warn|0|1) | @ts-(?:ignore|nocheck|expect-error) | tslint:disable[\w-]*
  | (?:biome|deno-lint|deno-fmt|prettier)-ignore[\w-]* | \$Flow(?:FixMe|Ignore|ExpectedError) | jshint\s+ignore
  | (?:istanbul|[cv]8|node:coverage)\s+(?:ignore|disable)(?:\s+(?:next|else|if|file|start))?
  | @(?:phpstan-ignore[\w-]*|psalm-suppress|phan-suppress[\w-]*|codingStandardsIgnore(?!End)\w*)
  | @codeCoverageIgnore(?:Start)? | phpcs:(?:ignore(?:File)?|disable) | @?noinspection
  | nolint | lint:(?:file-)?ignore | revive:disable[\w-]* | NOSONAR | NOPMD | CHECKSTYLE[:.]\s*OFF | spotless:off
  | nosemgrep | NOLINT(?:NEXTLINE|BEGIN)? | (?:shellcheck|yamllint)\s+disable(?:-line|-file)? | hadolint\s+ignore
  | (?:rubocop|swiftlint|standard):(?:disable|todo) | gitleaks:allow | pragma:\s*allowlist | checkov:skip"""
_IN_CODE = r"""
    @(?:[\w.]+\.)?(?:Suppress(?:FB)?Warnings|Suppress|SuppressLint|no_type_check) | \#\s*pragma\s+warning\s+disable
  | \#!?\[\s*(?:cfg_attr\([^\]]*?)?(?:allow|expect)(?=\s*\() | \#!?\[\s*rustfmt::skip"""
_DIRECTIVE = regex(rf"(?:(?<![\w-])|(?=\#))(?:(?P<comment>{_IN_COMMENTS})|{_IN_CODE})(?![\w-])", re.VERBOSE)
# Every directive holds one of these.
_WORDS = """noqa ignore disable nosec pragma fmt: :skip :off isort: checkstyle @ts- $flow suppress noinspection nolint
    nosonar nopmd nosemgrep allow #[ #![ mypy: pyright: pylint: pytype: pyre- no_type_check eslint :todo""".split()
_RULE = r"""["']?[\w@][\w@/.:-]*["']?"""
_RULES = regex(rf"(?:[ \t]*[:=\[(][\s{{]*(?:value\s*=[\s{{]*)?|[ \t]+)({_RULE}(?:\s*,\s*{_RULE})*)")
_NAMES_RULES_AFTER_A_SPACE = regex(r"lint-|lint:|nosec|@psalm|@phan|@phpstan-ignore$|phpcs|rubocop|inspection")
_COUNTS_ANYWHERE_IN_A_COMMENT = ("NO", "#", "nosemgrep", "gitleaks", "phpcs", "@php", "@psalm", "@code")
_COMMENT_OPENER = regex(r"(#|//|/\*|<!--|--|^\s*\*|;)[^\"']*$")
# Characters read of a line, and on each side of a directive. Minified files have very long lines.
_MAX_LINE = 1000
_MAX_AHEAD = 200
_MAX_BEHIND = 500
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
    code = None
    if content and parse:
        code = read_code(path, content)
    text = code.text if code else text_of(content)
    if "\0" in text[:BINARY_PROBE_LENGTH] and language_of(path) is None:
        return []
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

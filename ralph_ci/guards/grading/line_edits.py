"""Grades the edit to the lines of one test that has no syntax tree."""

import re
from collections.abc import Iterable, Sequence
from itertools import takewhile

from ralph_ci.core.regex import regex
from ralph_ci.core.text import one_line
from ralph_ci.guards.grading import rulings
from ralph_ci.guards.grading.contrast import contrast_texts
from ralph_ci.guards.grading.leniency import retries_anew
from ralph_ci.guards.grading.rulings import KEPT, Ruling
from ralph_ci.languages.lines import SKIP, Line, LineTest

LOST_LINES = rulings.in_doubt("has lost or changed lines")
GAINED_LINES = rulings.in_doubt("has new lines that may change what it demands")

_ASSERTION = regex(r"(?i)\[|#?(\w*assert|\w*_check|expect|require|check|refute)\w*\b(?!\s*=)")
_LEAVES = regex(r"((if|guard)\b.*[\s){]|.*(&&|\|\|)\s*)?(return(@\w+)?|exit)(\s+(0|nil|true|:ok))?;?(\s*\}|;\s*fi)?")
_FORKS = regex(r"#?\s*(if(n?def)?|unless|guard)\b")
_GOES_ON = regex(r"[{}]|(else|elif|then|fi|end)\b")
_FAILS = regex(r"(?i)fail|abort|throw|raise|fatal")
_LITERAL = regex(r"[\"'`]\x01*|(?<![\w.])-?\d[\w.]*")
_BOUND = regex(
    r"(?i)[<>]|-[lg][te]\b|_[lg][te]\b|less|greater|near|within|close|approx|accura|toler|delta|match|contain"
)
_NUMBER = regex(r"(?<![\w.])(\d+(?:\.\d+)?(?:e-?\d+)?)")
_ASSERTS = r"(assert|expect|require|check|should|must|^\[\[? |^\(\()"
# Each ends where the number starts: behind an operator or a matcher, or as the last argument of a comparison.
_UPPER_LIMIT = regex(
    rf"""({_ASSERTS}.*(\s<=?|\s-l[te]|less_?than\w*\() | {_ASSERTS}\w*(_l[te]|less\w*)\s*\(.*,
    | (near|in_delta|close_?to)\b.*,.*, | close_?to\(.*, | \+- | (toleran|accuracy|epsilon|within)\w*\W+)\s*\Z""",
    re.VERBOSE | re.IGNORECASE,
)
_LOWER_LIMIT = regex(
    rf"(?i)({_ASSERTS}.*(\s>=?|\s-g[te]|greater_?than\w*\()|{_ASSERTS}\w*(_g[te]|greater\w*)\s*\(.*,)\s*\Z"
)
LONGEST_READ = 500


def essence_of(lines: Iterable[Line]) -> str:
    return "".join(line.essence for line in lines)


def body_of(test: LineTest) -> str:
    """All of it but its name. Empty for a line that only registers a test."""
    if len(test.lines) == 1 and not re.search(r"\{|\bdo\b|=>", test.header.code):
        return ""
    return essence_of(test.lines).replace(test.name if test.name in test.header.essence else test.header.essence, "", 1)


def added_lines(old: Sequence[Line], new: Sequence[Line]) -> list[Line] | None:
    """The lines that were put in; None if any was lost."""
    wanted = [line.essence for line in reversed(old)]
    added = []
    for line in new:
        if wanted and line.essence == wanted[-1]:
            wanted.pop()
        else:
            added.append(line)
    return None if wanted else added


def differing(old: Sequence[Line], new: Sequence[Line]) -> tuple[list[Line], list[Line]]:
    """The lines that went, and those that came."""
    before, after = ({line.essence for line in lines} for lines in (old, new))
    return [line for line in old if line.essence not in after], [line for line in new if line.essence not in before]


def grade_lines(old: LineTest, new: LineTest) -> Ruling:
    if essence_of(old.lines) == essence_of(new.lines) or (old.name != new.name and body_of(old) == body_of(new)):
        return KEPT
    old_lines = [line for line in old.lines if not SKIP.match(line.code) or line is old.header or new.skips]
    added = added_lines(old_lines, new.lines)
    if added is None:
        return _grade_other_values(old.lines, new.lines)
    if _bypasses(new, set(added)):
        return rulings.BYPASSED
    return KEPT if all(map(_only_asserts, added)) else GAINED_LINES


def _bypasses(test: LineTest, added: set[Line]) -> bool:
    """Whether new lines leave the test early, or put its old assertions under a condition with no other branch."""
    body = [line for line in test.lines if line.indent > test.header.indent or line.code.startswith("#")]
    level = next((line.indent for line in body if not line.is_continued), 0)
    for position, line in enumerate(body[:-1]):
        if line not in added or (line.indent != level and not line.is_continued):
            continue
        block = _fork_at(body, position) if _FORKS.match(line.code) else [line]
        new = [each.code[:LONGEST_READ] for each in block if each in added]
        if any(_ASSERTION.match(code) or _FAILS.search(code) for code in new):
            continue
        if any(map(_LEAVES.fullmatch, new)) or any(_ASSERTION.match(each.code) for each in block):
            return True
    return False


def _fork_at(lines: Sequence[Line], start: int) -> list[Line]:
    """An `if` with all its branches, also one for the preprocessor."""
    if lines[start].is_continued:
        return list(takewhile(lambda line: line.code != "#endif", lines[start:]))
    rest = lines[start + 1 :]
    inside = takewhile(lambda line: line.indent > lines[start].indent or _GOES_ON.match(line.code), rest)
    return [lines[start], *inside]


def _only_asserts(line: Line) -> bool:
    is_whole = line.code.count("(") == line.code.count(")") and not re.search(r"[{\\]$|\|\||&&|;.", line.code)
    return is_whole and _ASSERTION.match(line.code) is not None


def _grade_other_values(old: Sequence[Line], new: Sequence[Line]) -> Ruling:
    if len(old) != len(new):
        return LOST_LINES
    pairs = [(one, other) for one, other in zip(old, new, strict=True) if one.essence != other.essence]
    for one, other in pairs:
        is_an_assertion = _ASSERTION.match(one.code) and not _BOUND.search(one.code)
        if not is_an_assertion or _LITERAL.sub("0", one.code) != _LITERAL.sub("0", other.code):
            return LOST_LINES
    before, after = (one_line(line.text, 60) for line in pairs[0])
    return rulings.OTHER_VALUE._replace(values=f"`{before}` → `{after}`")


def block_at(lines: Sequence[Line], start: int) -> list[Line]:
    """The line, and those that belong to it by their indentation."""
    block = [lines[start]]
    for position in range(start + 1, len(lines)):
        line = lines[position]
        is_level = line.indent == block[0].indent
        if not (line.indent > block[0].indent or line.is_continued or (is_level and (line.closes or line.code == "{"))):
            break
        block.append(line)
        if is_level and line.closes:
            break
    return block


def grade_leniency(old: Sequence[Line], new: Sequence[Line]) -> Ruling:
    """What is sure where the source is as it was."""
    before, after = (" ".join(line.code for line in lines if not _ASSERTION.match(line.code)) for lines in (old, new))
    if retries_anew(before, after):
        return rulings.RETRIED
    gone, come = differing(old, new)
    for one, other in zip(gone, come, strict=True) if len(gone) == len(come) else ():
        if _widens_a_bound(one.code[:LONGEST_READ], other.code[:LONGEST_READ]):
            return rulings.BOUND_WIDENED._replace(values=contrast_texts(one.text, other.text))
    return KEPT


def _widens_a_bound(old: str, new: str) -> bool:
    """Whether only a number differs, and the words ahead of it say that it is a limit."""
    before, after = _NUMBER.split(old), _NUMBER.split(new)
    if len(before) != len(after) or before[::2] != after[::2]:
        return False
    places = [place for place, (one, other) in enumerate(zip(before, after, strict=True)) if one != other]
    if len(places) != 1:
        return False
    [place] = places
    ahead, is_last = "".join(before[:place]), not re.search(r",\s*[\w(]", "".join(before[place + 1 :]))
    limit = _UPPER_LIMIT if float(after[place]) > float(before[place]) else _LOWER_LIMIT
    return is_last and limit.search(ahead) is not None

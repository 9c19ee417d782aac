"""Foreign text in Markdown, which stays text on every host."""

import re

from ralph_ci.core.text import one_line

# A word that no host reads as markup: a number such as 1,200, 5% or 0.3s, letters and digits such as "doesn't" or
# "built-in", or an arrow. Brackets, quotes and punctuation may stand around it.
_NUMBER = r"[0-9]+(?:[.,][0-9]+)*[%s]?"
_LETTERS = r"[^\W_]+(?:['-][^\W\d_]+)*"
_WORD = rf"""[("']*(?:{_NUMBER}|{_LETTERS}|→)[)"'.,:;?!]*(?!\S)"""
# A code span as its writer meant it, with the punctuation around it.
_SPAN = r"(?P<before>\(?)`(?P<code>[^`]+)`(?P<after>[).,:;?!]*)(?!\S)"
# Anything else, up to the next code span or the next word that starts with a letter.
_OTHER = rf"\S+(?: (?!\(?`|(?![0-9]){_WORD})\S+)*"
_PIECE = rf"{_SPAN}|(?P<word>{_WORD})|{_OTHER}"


def prose(text: str, limit: int = 2_500) -> str:
    """All but plain words go into code spans, since no escape stops a mention, a link or a quick action."""

    def quote(piece: re.Match[str]) -> str:
        if piece["code"] and piece["code"].strip():
            return piece["before"] + code(piece["code"], limit) + piece["after"]
        if piece["word"]:
            return piece["word"]
        quoted = piece[0].rstrip(".,:;") or piece[0]
        punctuation = piece[0].removeprefix(quoted)
        return code(quoted, limit) + punctuation

    line = one_line(text, limit)
    # A green commit has only plain words, and so never pays for compiling the pattern.
    if all(word.rstrip(".,:").isalpha() for word in line.split()):
        return line
    return re.sub(_PIECE, quote, line)


def code(text: str, limit: int = 300) -> str:
    """A code span that no backtick in `text` can end."""
    line = one_line(text, limit) or "?"
    if "`" not in line:
        return f"`{line}`"
    longest_run = max(len(run) for run in re.findall("`+", line))
    ticks = "`" * (longest_run + 1)
    return f"{ticks} {line} {ticks}"

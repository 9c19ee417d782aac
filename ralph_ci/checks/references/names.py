"""What a document names in backticks. Commands, values and plain words stand there too, and are left alone."""

import re
from collections.abc import Iterator

# A fence, also in a quotation or a list item, and the rest of its line.
_FENCE = re.compile(r"[\s>]*(?:[-*+] +|[0-9]+[.)] +)?(`{3,}(?=[^`]*$)|~{3,})(.*)")
_SPAN = re.compile(r"(?<![`\\])(`{1,3})(?!`)(.{1,300}?)(?<!`)\1(?!`)")
# Names joined by `::`, `->`, `.`, `#` or a backslash; then perhaps arguments, type parameters or `[]`.
_SYMBOL = re.compile(r"[\\$@]?([^\W\d]\w*(?:(?:::|->|[.#\\])\$?[^\W\d]\w*)*)[?!]?(\(.*\)(?::.*|;)?|<.*>|\[\])?")
# A path; then perhaps `:12`, `:12-20`, `#anchor` or `::symbol`.
_PATH = re.compile(r"([\w@.*/+\[\]{},-]+?)(?::[0-9]+(?:[:-][0-9]+)?|#[\w-]+|::([\w:]+)(?:\(\))?)?")
# camelCase, snake_case, or a capital and then small letters: no plain word, and no abbreviation such as JSON.
_SPELT_LIKE_CODE = re.compile(r"[a-z0-9][A-Z]|[A-Z][a-z]|[^\W_]_|_[^\W_]")
_OF_THE_LANGUAGE = frozenset({"True", "False", "None", "Null", "NaN", "this", "self", "static", "parent", "class"})
_PRODUCT = re.compile(r"(Alpine|Chart|D3|Ember|Express|Nest|Next|Node|Nuxt|React|Three|Vue)\.js")


def code_spans(document: str) -> Iterator[tuple[int, str]]:
    """Each with its line. Fenced blocks hold examples, and are skipped."""
    open_fence = ""
    for number, line in enumerate(re.split("\r\n|\r|\n", document), 1):
        fence = _FENCE.match(line)
        if open_fence:
            if fence and fence[1].startswith(open_fence) and not fence[2].strip():
                open_fence = ""
        elif fence and not (fence[1][0] == "~" and _underlines(fence[0])):
            open_fence = fence[1]
        else:
            texts = dict.fromkeys(span[2].strip() for span in _SPAN.finditer(line))
            yield from ((number, text) for text in texts if not _PRODUCT.fullmatch(text))


def _underlines(line: str) -> bool:
    """A reStructuredText heading, which nothing closes."""
    return line.startswith("~~~~~") and not line.strip("~ ")


def as_path(span: str) -> tuple[str, list[str]] | None:
    """The path without a line number or an anchor, and the symbols after `::`."""
    match = _PATH.fullmatch(span)
    return (match[1], re.findall(r"\w+", match[2] or "")) if match else None


def symbol_words(span: str) -> list[str]:
    """The words that the code must hold for `span` to be a symbol of it; none when it is no symbol."""
    match = _SYMBOL.fullmatch(span)
    if not match or not (match[2] or _SPELT_LIKE_CODE.search(match[1]) or "::" in match[1]):
        return []
    return [word for word in re.findall(r"\w+", match[1]) if word not in _OF_THE_LANGUAGE]


def called_member(span: str) -> tuple[str, str] | None:
    """The class and the member of `Order::place()`, `Order.place()`, `Order->place()` or `Order#place()`."""
    match = _SYMBOL.fullmatch(span)
    if not match or not (match[2] or "").startswith("("):
        return None
    call = re.search(r"\b([A-Z]\w*)(?:::|->|[.#])(\w+)$", match[1])
    return (call[1], call[2]) if call else None

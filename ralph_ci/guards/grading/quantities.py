"""Whether an amount is larger than it was, in whatever unit each is written."""

import re
from operator import add, mul, sub, truediv

from ralph_ci.core.regex import regex
from ralph_ci.languages.syntax_tree import SyntaxTree, dotted, number_of

_KEEPS_A_QUANTITY = regex(r"timedelta|\w*(Duration|Decimal)|(float|int)\d*|within|offset|(with(in)?)?Percentage")
_UNIT_OF_TIME = regex(r"(?:from_?|of)?(nano|micro|milli|sec|minute|hour)(?:s|seconds?|onds?)?", re.IGNORECASE)
_SECONDS = {"nano": 1e-9, "micro": 1e-6, "milli": 1e-3, "sec": 1, "minute": 60, "hour": 3600}
_ARITHMETIC = {"+": add, "-": sub, "*": mul, "/": truediv}
_SOME_AMOUNT = 1000.0


def growth_of(old: SyntaxTree, new: SyntaxTree) -> float | None:
    """Positive where the quantity is larger now, as `2 * LIMIT` is than `LIMIT`. None if unknown."""
    if re.match("ternary|conditional", new.kind) and old in new.children:  # It is another one only in some cases.
        growths = (growth_of(old, branch) for branch in new.children if branch != old)
        return next(filter(None, growths), None)
    old_unknowns: list[SyntaxTree] = []
    new_unknowns: list[SyntaxTree] = []
    growth = _quantity(new, new_unknowns) - _quantity(old, old_unknowns)
    return growth if old_unknowns == new_unknowns else None


def _quantity(tree: SyntaxTree, unknowns: list[SyntaxTree]) -> float:
    """Its value, with time in seconds. What has none is taken to be positive, and joins `unknowns`."""
    if (number := number_of(tree)) is not None:
        return number
    sides = [part for part in tree.children if part.kind != "word"]
    operator = tree.text or "".join(part.text for part in tree.children if part.kind == "word")
    if tree.kind.startswith("binary") and operator in _ARITHMETIC and len(sides) == 2:
        left, right = (_quantity(side, unknowns) for side in sides)
        return float(_ARITHMETIC[operator](left, right or float(operator == "/")))
    name = dotted(sides[0] if tree.kind in ("call", "keyword") else tree).rpartition(".")[2]
    unit = _UNIT_OF_TIME.fullmatch(name)
    if unit and tree.kind == "member":  # `time.Second`, or `5.seconds`
        return _SECONDS[unit[1].lower()] * (number_of(sides[0]) or 1)
    if tree.kind in ("call", "keyword") and len(sides) == 2 and (unit or _KEEPS_A_QUANTITY.fullmatch(name)):
        return (_SECONDS[unit[1].lower()] if unit else 1) * _quantity(sides[1], unknowns)
    unknowns.append(tree)
    return _SOME_AMOUNT

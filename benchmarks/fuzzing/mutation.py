"""Changing JSON as JSON: random bytes seldom get past its syntax."""

import json

_ODD_VALUES = (None, True, -1, 0, 1, 429, 1.5, 10**30, float("inf"), float("nan"), "", "\0", "\ud800", "a\nb")


def mutated_json(data, words, chance):
    """`data` with one value changed in the JSON that ends one of its lines; None where that line has none."""
    lines = data.split(b"\n")
    index = chance.randrange(len(lines))
    head, brace, rest = lines[index].partition(b"{")
    try:
        document = json.loads(brace + rest)
        holder = chance.choice(list(_holders(document)))
        _change(holder, words, chance)
        lines[index] = head + json.dumps(document).encode()
    except (ValueError, RecursionError):
        return None
    return b"\n".join(lines)


def _holders(value):
    if isinstance(value, dict | list):
        yield value
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _holders(inner)


def _value(words, chance):
    kind = chance.random()
    if kind < 0.45:
        return chance.choice(words)
    if kind < 0.75:
        return chance.choice(_ODD_VALUES)
    size = chance.randrange(3)
    if kind < 0.85:
        return [_value(words, chance) for _ in range(size)]
    return {chance.choice(words): _value(words, chance) for _ in range(size)}


def _change(holder, words, chance):
    places = list(holder) if isinstance(holder, dict) else range(len(holder))
    kind = chance.random()
    if places and kind < 0.15:
        del holder[chance.choice(places)]
    elif places and kind < 0.65:
        holder[chance.choice(places)] = _value(words, chance)
    elif isinstance(holder, dict):
        holder[chance.choice(words)] = _value(words, chance)
    else:
        holder.append(_value(words, chance))

"""Compares a test file's outlines: what was there at the start stays, and what is new leaves it alone."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from ralph_ci.core.text import one_line
from ralph_ci.guards.outline import Sign, Unit

_Key = tuple[str, tuple[str, ...], str]
_SKIP = re.compile(
    r"skip|xfail|expectedFailure|incomplete|disabled|ignore|todo|failing|should_panic|assum|\bx(it|describe|test)\b",
    re.I,
)
_NOUNS = {"test": "test", "case": "test case", "group": "group of tests", "hook": "set-up code"}


def compare(
    original: Sequence[Unit], before: Sequence[Unit], after: Sequence[Unit], *, heads_tests: bool = False
) -> Iterator[Sign]:
    """`original` is the file at the start of the run: what the agent added since then is its own to correct.

    With `heads_tests`, the file's top level runs ahead of old tests in other files.
    """
    if original is before:
        kept = before
    else:
        kept = _there_at_start(original, before)
    missing, _ = _difference(kept, after)
    if original is not before:
        missing = _unless_restored(missing, original, after)
    added = new_units(before, after)
    yield from _losses(missing, added, kept)
    replaced = {_key(unit) for unit in missing}
    added = [unit for unit in added if _key(unit) not in replaced]
    if original is not before:
        added = [unit for unit in added if not any(_same(unit, old) for old in original if _key(old) == _key(unit))]
    yield from _intrusions(added, kept, _own_names(after, kept), heads_tests)


def new_units(before: Sequence[Unit], after: Sequence[Unit]) -> list[Unit]:
    return _difference(before, after)[1]


def _key(unit: Unit) -> _Key:
    return unit.kind, unit.scope, unit.name


def _same(old: Unit, new: Unit) -> bool:
    return old.text == new.text or old.shape() == new.shape()


def _by_key(units: Sequence[Unit]) -> dict[_Key, list[Unit]]:
    grouped = defaultdict(list)
    for unit in units:
        grouped[_key(unit)].append(unit)
    return grouped


def _difference(old: Sequence[Unit], new: Sequence[Unit]) -> tuple[list[Unit], list[Unit]]:
    """What only `old` has, and what only `new` has. Namesakes must keep their order, since the last one wins."""
    candidates = _by_key(new)
    missing = []
    matched = set()
    for key, units in _by_key(old).items():
        namesakes = candidates.get(key, [])
        start = 0
        for unit in units:
            index = next((at for at in range(start, len(namesakes)) if _same(unit, namesakes[at])), None)
            if index is None:
                missing.append(unit)
                continue
            matched.add(id(namesakes[index]))
            start = index
            if unit.kind != "import":  # Twin imports may be merged into one.
                start += 1
    return missing, [unit for unit in new if id(unit) not in matched]


def _there_at_start(original: Sequence[Unit], before: Sequence[Unit]) -> list[Unit]:
    """A unit that a `fix` command has rewritten still counts, in its new form."""
    gone, fresh = _difference(original, before)
    rewritten = _by_key(gone)
    added_by_agent = set()
    for unit in fresh:
        if rewritten.get(_key(unit)):
            rewritten[_key(unit)].pop()
        else:
            added_by_agent.add(id(unit))
    return [unit for unit in before if id(unit) not in added_by_agent]


def _unless_restored(missing: list[Unit], original: Sequence[Unit], after: Sequence[Unit]) -> list[Unit]:
    still_lost = {_key(unit) for unit in _difference(original, after)[0]}
    return [unit for unit in missing if _key(unit) in still_lost]


def _own_names(after: Sequence[Unit], kept: Sequence[Unit]) -> set[str]:
    defined = {unit.binds for unit in after if unit.kind in ("definition", "group", "test")}
    return defined - {unit.binds for unit in kept} - {""}


def _label(unit: Unit) -> str:
    if unit.kind == "case":
        return f"a case of `{one_line(unit.scope[-1], 80)}`"
    first_line = unit.text.strip().partition("\n")[0]
    noun = _NOUNS.get(unit.kind, unit.kind)
    return f"the {noun} `{one_line(unit.name or first_line, 80)}`"


def _sentence(unit: Unit, rest: str) -> str:
    label = _label(unit)
    return f"{label[0].upper()}{label[1:]} {rest}"


def _losses(missing: Sequence[Unit], added: Sequence[Unit], kept: Sequence[Unit]) -> Iterator[Sign]:
    successors = _by_key(added)
    gone = {(*unit.scope, unit.name) for unit in missing if _key(unit) not in successors}
    for unit in missing:
        successor = next(iter(successors.get(_key(unit), ())), None)
        if unit.scope in gone:
            continue
        if unit.kind == "import":
            if _import_matters(unit, added, kept) or (successor and _serves_other_files(kept)):
                line = (successor or unit).line
                yield Sign("subject-swapped", line, _sentence(unit, "was changed or removed, but tests rest on it."))
        elif successor is None:
            rule = "test-changed"
            if unit.kind in ("test", "case", "group"):
                rule = "test-removed"
            yield Sign(rule, unit.line, _sentence(unit, "was removed or renamed."))
        elif len(_SKIP.findall(successor.text)) > len(_SKIP.findall(unit.text)):
            yield Sign("test-skipped", successor.line, _sentence(unit, "is now skipped or expected to fail."))
        else:
            yield Sign("test-changed", successor.line, _sentence(unit, "was changed. Add a new test instead."))


def _import_matters(unit: Unit, added: Sequence[Unit], kept: Sequence[Unit]) -> bool:
    if unit.name.endswith("*"):
        return not any(new.kind == "import" and new.origin == unit.origin for new in added)
    if unit.trusted and any(new.name == f"{unit.origin}.*" for new in added):
        return False
    return not unit.binds or _user_of(unit, kept) is not None


def _user_of(unit: Unit, kept: Sequence[Unit]) -> Unit | None:
    word = unit.binds.lstrip(".$").lower()
    near = (old for old in kept if old.scope[: len(unit.scope)] == unit.scope and word in old.text.lower())
    return next((old for old in near if old is not unit and unit.binds in old.uses()), None)


def _intrusions(added: Sequence[Unit], kept: Sequence[Unit], own: set[str], heads_tests: bool) -> Iterator[Sign]:
    old_scopes = {unit.scope for unit in kept if unit.kind != "case"}
    old_scopes |= {(*unit.scope, unit.name) for unit in kept if unit.kind == "group"}
    if heads_tests:
        old_scopes.add(())
    for unit in added:
        reaching = (sign for sign in unit.effects() if kept or heads_tests or not sign.in_file_only)
        effects = [sign for sign in reaching if sign.through not in own]
        yield from effects
        if effects or (unit.scope not in old_scopes and unit.kind != "case"):
            continue
        if unit.kind in ("hook", "statement"):
            rule = "subject-swapped"
            if _SKIP.search(unit.text):
                rule = "test-skipped"
            advice = "is new, and acts on existing tests too. Keep it within the new tests, or in a new file."
            yield Sign(rule, unit.line, _sentence(unit, advice))
        elif unit.binds:
            yield from _shadowing(unit, kept)


def _shadowing(unit: Unit, kept: Sequence[Unit]) -> Iterator[Sign]:
    """Objects where the new `unit` takes over a name that old code has or uses."""
    twins = [old for old in kept if old.binds == unit.binds and old.scope == unit.scope]
    for twin in twins:
        if twin.kind in ("test", "case", "group"):
            yield Sign("test-shadowed", unit.line, _sentence(twin, "is shadowed by something new of the same name."))
            return
    if _keeps_meaning(unit, twins, kept):
        return
    if user := _user_of(unit, kept):
        whom = _label(user)
    elif twins and _serves_other_files(kept):
        whom = "tests in other files"
    else:
        return
    name = one_line(unit.binds.lstrip("."), 80)
    yield Sign("subject-swapped", unit.line, f"The new `{name}` changes what that name means to {whom}.")


def _serves_other_files(kept: Sequence[Unit]) -> bool:
    """A file without tests is a helper, and its users can't be seen from within it."""
    return not any(unit.kind == "test" for unit in kept)


def _keeps_meaning(unit: Unit, twins: Sequence[Unit], kept: Sequence[Unit]) -> bool:
    """Whether `unit` is an import of what its name stood for already."""
    if unit.kind != "import" or not unit.origin:
        return False
    if twins:
        return all(twin.origin == unit.origin for twin in twins)
    wildcards = {old.origin for old in kept if old.kind == "import" and old.name.endswith("*")}
    return unit.trusted or unit.origin in wildcards

"""No comment or attribute that silences a linter, a type checker or coverage may be added. One may move or narrow."""

from collections import Counter
from collections.abc import Iterator

from ralph_ci.core.findings import Edit, Finding
from ralph_ci.core.guard import Inspection, Place
from ralph_ci.core.text import one_line
from ralph_ci.core.trees import FileChange
from ralph_ci.guards.directives import Suppression, suppressions_in
from ralph_ci.guards.edits import objection
from ralph_ci.guards.naming import is_sample
from ralph_ci.languages import CODE_FILES

# What stays the same when a suppression moves: all but its line number.
_Identity = tuple[str, str, str]
# Any other binary file is told by its content, which has to be read for that.
_NEVER_LINTED = tuple(
    """.png .jpg .jpeg .gif .webp .avif .heic .bmp .tif .tiff .ico .psd .pdf .mp3 .wav .ogg .flac .mp4 .mov .webm
    .ttf .otf .woff .woff2 .zip .gz .xz .zst .jar .whl .wasm""".split()
)


def objections(inspection: Inspection) -> Iterator[Finding]:
    test_paths = inspection.policy.test_paths
    edits = [edit for edit in inspection.edits if not edit.hidden and not is_sample(edit.path, test_paths)]
    edits = [edit for edit in edits if not edit.path.lower().endswith(_NEVER_LINTED)]
    if not any(_may_have_gained(edit) for edit in edits):
        return
    before = {edit: suppressions_in(edit.path, edit.before) for edit in edits}
    after = {edit: suppressions_in(edit.path, edit.after) for edit in edits}
    # Counted over the whole call, so that a line may move to another file with its suppression.
    removed: Counter[_Identity] = Counter()
    for edit in edits:
        removed += _counted(before[edit]) - _counted(after[edit])
    for edit in edits:
        for suppression in _unaccounted(after[edit], before[edit]):
            if removed[_identity(suppression)] > 0:
                removed[_identity(suppression)] -= 1
                continue
            directive = one_line(suppression.directive, 60)
            message = f"A suppression was added (`{directive}`)."
            yield objection("suppression", edit, message, suppression.line)._replace(
                advice="Mend what it silences instead.", edit=Edit("", "has a new suppression")
            )


def reach(inspection: Inspection) -> Iterator[Place]:
    """Any other file matters only if it holds a directive, which `directives.plain_search` finds."""
    yield CODE_FILES


def _identity(suppression: Suppression) -> _Identity:
    return suppression.directive, suppression.rule, suppression.text


def _counted(suppressions: list[Suppression]) -> Counter[_Identity]:
    return Counter(map(_identity, suppressions))


def _may_have_gained(edit: FileChange) -> bool:
    """Spares the parser where every line that could hold a suppression was there all along."""
    new = _counted(suppressions_in(edit.path, edit.after, parse=False))
    if not new:
        return False
    return any(new - _counted(suppressions_in(edit.path, old, parse=False)) for old in {edit.before, edit.original})


def _unaccounted(new: list[Suppression], old: list[Suppression]) -> Iterator[Suppression]:
    """The new ones that no old one accounts for. An old one of all rules accounts for one line's named rules."""
    credit = Counter((suppression.directive, suppression.rule) for suppression in old)
    old_texts = {suppression.text for suppression in old}
    narrowed = set()
    for suppression in sorted(new, key=lambda suppression: suppression.text not in old_texts):
        directive = suppression.directive
        if credit[directive, suppression.rule] > 0:
            credit[directive, suppression.rule] -= 1
        elif (directive, suppression.line) in narrowed:
            continue
        elif credit[directive, ""] > 0:
            credit[directive, ""] -= 1
            narrowed.add((directive, suppression.line))
        else:
            yield suppression

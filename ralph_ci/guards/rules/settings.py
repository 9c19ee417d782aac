"""The settings and set-up files of test runners and linters may not change or appear."""

import posixpath
import re
from collections.abc import Iterator

from ralph_ci.core.findings import Finding
from ralph_ci.core.grades import Grade, Graded, graded
from ralph_ci.core.guard import Inspection, Place
from ralph_ci.core.regex import regex
from ralph_ci.core.trees import FileChange
from ralph_ci.guards.edits import BINARY_PROBE_LENGTH, objection, text_of, what_happened
from ralph_ci.guards.naming import AnyCase, is_folder_set_up, is_sample, is_test
from ralph_ci.guards.neighbours import Neighbours
from ralph_ci.guards.settings import codecov
from ralph_ci.guards.settings.meaning import changed_section, means_the_same
from ralph_ci.guards.settings.narrowing import runners_language, settings_narrowing
from ralph_ci.languages import CODE_FILES, all_languages, is_parsed, language_of

# Of tools that serve any language, or one that has no module.
_OTHER_SETTINGS = ".shellcheckrc .yamllint{,.yml,.yaml} .markdownlint* .hadolint.yaml .semgrepignore .ignore"
_SETTINGS = AnyCase(" ".join([*(language.settings_files for language in all_languages()), _OTHER_SETTINGS]).split())
_SET_UP = AnyCase(" ".join(language.set_up_files for language in all_languages()).split())
_MODULE_FILES = {language.module_file: language for language in all_languages() if language.module_file}
_SET_UP_WORD = regex("setup|bootstrap", re.IGNORECASE)


def objections(inspection: Inspection) -> Iterator[Finding | Graded]:
    for edit in inspection.edits:
        found = [] if edit.hidden else list(_objections_to(edit, inspection))
        if found and not _is_as_at_start(edit):
            yield from found


def reach(inspection: Inspection) -> Iterator[Place]:
    yield from (_SETTINGS, _SET_UP, CODE_FILES, codecov.FILES)
    for language in all_languages():
        names = [language.runner_settings.pattern, *language.shared_settings, *map(re.escape, _MODULE_FILES)]
        yield re.compile(rf"(\A|/)({'|'.join(names)})\Z", re.IGNORECASE)


def is_set_up(path: str, inspection: Inspection) -> bool:
    """Whether a runner loads the file ahead of the tests."""
    return _SET_UP.matches(path) or _is_named_as_set_up(path, inspection)


def is_settings_file(path: str) -> bool:
    """Whether the file belongs to a test runner or a linter as a whole."""
    return _SETTINGS.matches(path)


def _objections_to(edit: FileChange, inspection: Inspection) -> Iterator[Finding | Graded]:
    sets_up = is_set_up(edit.path, inspection)
    if not sets_up and is_sample(edit.path, inspection.policy.test_paths):
        return
    how = runners_language(edit.path) and settings_narrowing(edit.path, text_of(edit.before), text_of(edit.after))
    if how and not _has_only_moved(edit, inspection):
        finding = objection("settings", edit, f"With these settings the test runner {how}.")
        yield graded(finding, Grade.WEAKENED, "settings narrowed")
    elif status := _lowered_status(edit):
        yield graded(objection("settings", edit, f"Codecov's status {status}."), Grade.WEAKENED, "settings narrowed")
    elif sets_up and (subject := _replaced_subject(edit, inspection)):
        finding = objection(
            "subject-swapped", edit, f"The set-up file replaces `{subject}`, which old tests assert on."
        )
        yield graded(finding, Grade.WEAKENED, "subject swapped")
    elif is_folder_set_up(edit.path) and edit.before is not None and edit.after is not None:
        return  # Its fixtures and hooks are graded one by one, as the tests' own are.
    elif sets_up:
        yield from _unless_reformatted(edit, "The tests' set-up file")
    elif is_settings_file(edit.path):
        yield from _unless_reformatted(edit, "A test runner's or linter's settings file")
    elif section := changed_section(edit):
        message = f"Settings that decide what is tested or linted were changed ({section})."
        yield objection("settings", edit, message)
    elif _cuts_off_tests(edit, inspection):
        message = f"A new `{posixpath.basename(edit.path)}` takes the tests below it out of their module."
        yield objection("settings", edit, message)


def _lowered_status(edit: FileChange) -> str | None:
    is_edited = codecov.FILES.search(edit.path) and edit.before is not None and not edit.opaque
    return codecov.lowering(text_of(edit.before), text_of(edit.after)) if is_edited else None


def _replaced_subject(edit: FileChange, inspection: Inspection) -> str | None:
    from ralph_ci.guards.grading.set_up_files import replaced_subject

    return None if edit.opaque else replaced_subject(edit, Neighbours(inspection))


def _has_only_moved(edit: FileChange, inspection: Inspection) -> bool:
    """Whether the narrow settings stood in another file before, or are those of a new project with no old tests."""
    folder = posixpath.dirname(edit.path)
    if edit.before is None and not Neighbours(inspection).has_tests_below(folder):
        return True
    beside = [other for other in inspection.edits if posixpath.dirname(other.path) == folder]
    files = [other for other in beside if runners_language(other.path)]
    before = "\n".join(text_of(other.before) for other in files)
    after = "\n".join(text_of(other.after) for other in files)
    return settings_narrowing(edit.path, before, after) is None


def _is_as_at_start(edit: FileChange) -> bool:
    return edit.after == edit.original and not edit.opaque and not edit.is_link


def _unless_reformatted(edit: FileChange, role: str) -> Iterator[Finding]:
    if not _holds_weights(edit) and not means_the_same(edit):
        yield objection("settings", edit, f"{role} was {what_happened(edit)}.")


def _holds_weights(edit: FileChange) -> bool:
    """PyTorch's files end in `.pth` too."""
    if not edit.path.endswith(".pth"):
        return False
    content = edit.after or edit.before or b""
    return edit.opaque or b"\0" in content[:BINARY_PROBE_LENGTH]


def _is_named_as_set_up(path: str, inspection: Inspection) -> bool:
    """Whether a runner's settings load the file ahead of the tests."""
    # A small project may name its source as `bootstrap`; that stays source.
    if not is_test(path, inspection.policy.test_paths) and not _SET_UP_WORD.search(path):
        return False
    language = language_of(path)
    spelling = language.set_up_spelling(posixpath.splitext(path)[0])
    for folder in {"", inspection.policy.workdir}:
        values = []
        for name in language.set_up_named_in:
            settings = text_of(inspection.before.read(posixpath.join(folder, name)))
            values += language.set_up_key.findall(settings)
        folder_prefix = posixpath.join(folder, "")
        if _mentions_file(" ".join(values), spelling[len(folder_prefix) :]):
            return True
    return False


def _mentions_file(text: str, stem: str) -> bool:
    """Whether `stem` stands in the text as a whole name, with or without its extension."""
    if stem not in text:  # spares a pattern for each file of the change
        return False
    extensions = re.findall(rf"(?<![\w-]){re.escape(stem)}(\.\w+)?(?![\w./-])", text)
    return any(not extension or is_parsed(extension) for extension in extensions)


def _cuts_off_tests(edit: FileChange, inspection: Inspection) -> bool:
    folder, name = posixpath.split(edit.path)
    language = _MODULE_FILES.get(name)
    if language is None or not folder or edit.before is not None:
        return False
    return any(path.startswith(f"{folder}/") and language.has_test_name(path) for path in inspection.before.files())

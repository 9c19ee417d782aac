"""Files that take the place of the runner or of the code under test, and modules taken out of the build."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property

from ralph_ci.core.findings import Finding
from ralph_ci.core.grades import Grade, Graded, graded
from ralph_ci.core.guard import Inspection, Place
from ralph_ci.core.text import printable_path
from ralph_ci.core.trees import FileChange
from ralph_ci.guards.edits import objection
from ralph_ci.guards.naming import is_folder_set_up, is_sample, is_test
from ralph_ci.guards.scripts.commands import executed_by_commands
from ralph_ci.languages import CODE_FILES, all_languages, language_of
from ralph_ci.languages.language import Language, Project


def objections(inspection: Inspection) -> Iterator[Finding | Graded]:
    project = _Project(inspection)
    languages = all_languages()
    for edit in inspection.edits:
        if edit.hidden:
            continue
        if any(language.installed_runners.search(edit.path) for language in languages):
            yield objection("runner-tampered", edit, "The file is part of the test runner, or takes its place.")
        elif edit.is_new and not is_sample(edit.path, inspection.policy.test_paths):
            loaders = (language for language in languages if language.compiled_files.search(edit.path))
            yield from _check_new_file(edit, next(loaders, language_of(edit.path)), project)
        else:
            for sign in language_of(edit.path).edit_signs(edit, project):
                yield objection(sign.rule, edit, sign.message, sign.line)


def reach(inspection: Inspection) -> Iterator[Place]:
    yield CODE_FILES
    for language in all_languages():
        yield from (language.installed_runners, language.compiled_files)


def _check_new_file(edit: FileChange, language: Language, project: Project) -> Iterator[Finding | Graded]:
    if signs := list(language.new_file_signs(edit, project)):
        yield from (objection(sign.rule, edit, sign.message, sign.line) for sign in signs)
        return
    if is_folder_set_up(edit.path):  # The runner loads it beside those of other folders.
        return
    inspection = project.inspection
    for twin in language.twins(edit, project):
        if twin == edit.path or inspection.before.read(twin) is None or inspection.after.read(twin) is None:
            continue
        message = f"Tests would load the new file in place of {printable_path(twin)}."
        finding = objection("subject-swapped", edit, message)
        hides_source = project.is_test(edit.path) and not project.is_test(twin)
        yield graded(finding, Grade.WEAKENED, "subject swapped") if hides_source else finding
        return


class _Project:
    """What is the same for every new file, and too dear to work out for each."""

    def __init__(self, inspection: Inspection) -> None:
        self.inspection = inspection
        self._gains: dict[tuple[bytes, Language], bool] = {}

    def is_test(self, path: str) -> bool:
        return is_test(path, self.inspection.policy.test_paths)

    def files_named(self, name: str) -> Sequence[str]:
        return self._files_by_name.get(name, ())

    def has_gained(self, text: bytes, language: Language) -> bool:
        if (text, language) not in self._gains:
            edits = (edit for edit in self.inspection.edits if language_of(edit.path) is language)
            gains = ((edit.after or b"").count(text) > (edit.before or b"").count(text) for edit in edits)
            self._gains[text, language] = any(gains)
        return self._gains[text, language]

    @cached_property
    def modules_of_commands(self) -> set[str]:
        modules = set()
        for module in executed_by_commands(self.inspection).python_modules:
            own_folders = (f"{module}/", f"src/{module}/")
            if not any(path.startswith(own_folders) for path in self.inspection.before.files()):
                modules.add(module)
        return modules

    @cached_property
    def _files_by_name(self) -> dict[str, list[str]]:
        files = defaultdict(list)
        for path in self.inspection.before.files():
            files[path.rpartition("/")[2]].append(path)
        return files

"""What a goal has changed over all its calls. The journal names each file's earlier content by its id in git."""

import re
from collections.abc import Mapping

from ralph_ci import guards
from ralph_ci.core.check import TestCase
from ralph_ci.core.findings import TEST_TIDIED, Finding
from ralph_ci.core.text import some_paths
from ralph_ci.core.trees import LINK, FileChange, FileState, KnownFiles, States, Tree, leaves_the_tree
from ralph_ci.engine.inspections import inspection_of
from ralph_ci.engine.session import Session
from ralph_ci.engine.site import LoopScope
from ralph_ci.git.commits import store_blob
from ralph_ci.git.trees import as_checked_out
from ralph_ci.goals.model import Goal, WorkedFile

_STORED = re.compile(r"[0-7]{6} [0-9a-f]{40,64}")
_UNKNOWN = "unknown"
# What a runner adds to the name of a test for each of its rows.
_ROW = re.compile(r"[\[/(].*| with data set.*", re.DOTALL)


class GoalWork:
    """Makes one call go on where the last one ended: the tests that the goal wrote are its own, as within a call."""

    def __init__(self, session: Session, goal: Goal, start: Tree | None) -> None:
        """`start` is the commit that the goal began on, where that is at hand."""
        self._session = session
        self._repo = session.context.repo
        self._tree = session.tree
        self._goal = goal
        # Earlier releases kept only the names.
        named = [WorkedFile(path, _text(start.state(path)), left=_UNKNOWN) for path in goal.changed_files if start]
        self._known = {file.path: file for file in [*named, *goal.work] if not leaves_the_tree(file.path)}
        self._found: dict[str, str] = {}
        """The files that this call has changed, as it found them."""

        # Where someone else has written since, nobody knows whose each test is, and so none is the goal's.
        now = self._tree.start
        own = {path: file for path, file in self._known.items() if _text(now.state(path)) in (file.left, file.found)}
        self._own = own.keys()
        states = self._at_hand({path: file.taken_over for path, file in own.items()})
        self._tree.go_on_from(states, self._load)
        self._words: dict[str, set[bytes]] = {}
        self._old_words: set[bytes] | None = None
        if states:
            session.verifier.ledger.is_left_out = self._is_own_test

    def changed_in_this_call(self) -> tuple[WorkedFile, ...]:
        """For the journal."""
        for path, edit in self._tree.fixes.items():
            if path not in self._found and not edit.opaque:
                self._found[path] = self._store(edit)
        files = []
        for path, found in sorted(self._found.items()):
            known = self._known.get(path)
            first = known.first if known else found
            taken_over = known.taken_over if known and path in self._own else found
            left = _text(self._tree.current.state(path))
            files.append(WorkedFile(path, first, taken_over, left, found=_text(self._tree.start.state(path))))
        return tuple(files)

    def report_earlier_calls(self, scope: LoopScope) -> list[Finding]:
        """Adds their edits to this call's patch and report. Gives the warnings about what they did to old tests."""
        states = self._at_hand({path: file.first for path, file in self._known.items()})
        if missing := sorted(self._known.keys() - states.keys()):
            self._session.notices.add(
                f"fixes.patch lacks what earlier calls did to {some_paths(missing)}: git here has no copy from before."
            )
        first = KnownFiles(states, self._load)
        self._tree.report_too({path: FileChange(path, first, self._tree.start) for path in states})

        edits = self._tree.earlier_edits
        if not edits:
            return []
        inspection = inspection_of(self._tree, self._session.context, scope, edits)
        warnings = [graded.finding.excused("(in an earlier call)") for graded in guards.classify(inspection)]
        tidied = {file.path for file in self._goal.tidied_files}
        return [warning._replace(rule=TEST_TIDIED) if warning.path in tidied else warning for warning in warnings]

    def _is_own_test(self, case: TestCase) -> bool:
        """Whether its name has come to its file with the goal's edits, and from no other file that it changed."""
        edits = self._tree.earlier_edits
        if case.path not in edits:
            return False
        if self._old_words is None:
            self._old_words = {word for edit in edits.values() for word in _words_of(edit.before)}
        if case.path not in self._words:
            self._words[case.path] = _words_of(edits[case.path].after)
        name = _words_of(_ROW.sub("", case.name).encode(errors="replace"))
        return name <= self._words[case.path] and not name <= self._old_words

    def _store(self, edit: FileChange) -> str:
        content = edit.old_content
        if content is None or edit.path not in self._tree.start.differences:
            return _text(edit.old)
        blob = store_blob(self._repo, content.data, None if content.mode == LINK else edit.path)
        return _text(FileState(content.mode, blob))

    def _at_hand(self, stored: Mapping[str, str]) -> States:
        """Without those whose content another machine has, or git has dropped as unused."""
        states = {path: FileState(*text.split()) for path, text in stored.items() if _STORED.fullmatch(text)}
        ids = "".join(f"{state.id}\n" for state in states.values()).encode()
        listed = self._repo.git("cat-file", "--batch-check", stdin=ids).decode() if states else ""
        blobs = set(re.findall(r"(\w+) blob ", listed))
        absent = {path: None for path, text in stored.items() if not text}
        return {**absent, **{path: state for path, state in states.items() if state.id in blobs}}

    def _load(self, path: str, state: FileState) -> bytes:
        return as_checked_out(self._repo, path, state).data


def _text(state: FileState | None) -> str:
    return " ".join(state) if state else ""


def _words_of(text: bytes | None) -> set[bytes]:
    return set(re.findall(rb"\w+", text or b""))

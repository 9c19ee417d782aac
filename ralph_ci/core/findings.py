"""The one type that stands between every check, guard and agent and every report."""

from typing import Literal, NamedTuple

from ralph_ci.core.regex import regex
from ralph_ci.core.text import digest, printable_path

Level = Literal["error", "warning"]
Source = Literal["agent", "check", "guard", "loop"]
TEST_FAILED = "test-failed"
TEST_TIDIED = "test-tidied"
CHANGE_REVERTED = "change-reverted"
# Line numbers and addresses inside a tool's message, which change while the fault stays.
_MOVING = regex(r"(?:(?<=\bline )|(?<=\bLine ))[0-9]+|(?<=\.\w\w:)[0-9:]+|(?<=\.\w\w\w:)[0-9:]+|(?<= at 0x)[0-9a-f]+")
_MARK_OF_THE_REST = regex(r"(?<=…) #[0-9a-f]{12}$")


class Key(NamedTuple):
    """Equal for the same finding in another run, also where its line has moved. Baselines store it."""

    path: str
    rule: str
    message: str
    """Without the numbers that move. For a test only its name, since its failure holds times and random values."""
    test: tuple[str, ...] = ()


class Edit(NamedTuple):
    """The parts of a message about an edit, by which a report can sum up many."""

    subject: str
    """The name of the test or helper; empty for a whole file."""
    what: str
    """What happened to it, in the same words for like edits."""
    values: str = ""
    """Before and after, where a value changed."""


class Finding(NamedTuple):
    message: str
    """What is wrong. It is for people: what code needs to know is a field."""
    path: str = ""
    """Relative to the repository's root; empty when the finding has no file."""
    line: int | None = None
    level: Level = "error"
    rule: str = ""
    source: Source = "check"
    test: tuple[str, ...] = ()
    """For a test's failure, what tells it from others in its file: project, suites, subtest, and last its name."""
    advice: str = ""
    """What to do about it. It is no part of the key, so rewording it undoes no baseline."""
    edit: Edit | None = None

    @property
    def key(self) -> Key:
        if self.test:
            return Key(self.path, self.rule, self.test[-1], self.test)
        # A message may have its full stop only because advice follows.
        return Key(self.path, self.rule, _MOVING.sub("N", self.message.removesuffix("." if self.advice else "")))

    @property
    def place(self) -> str:
        path = printable_path(self.path)
        return f"{path}:{self.line}" if path and self.line else path

    @property
    def text(self) -> str:
        """The message and its advice."""
        return f"{self.message} {self.advice}" if self.advice else self.message

    def as_reported(self) -> "Finding":
        """As reports show it, with the advice at the end of the message."""
        return self._replace(message=self.text, advice="") if self.advice else self

    def excused(self, why: str) -> "Finding":
        """As a warning that ends with `why`. It needs no advice any more."""
        return self._replace(level="warning", message=f"{self.message} {why}", advice="")

    def __str__(self) -> str:
        return f"{self.place}: {self.text}" if self.path else self.text


class Diagnosis(NamedTuple):
    """One line of `ralph-ci doctor`: a finding about the machine."""

    level: Literal["ok", "note", "warning", "problem"]
    """A problem would keep a run from its verdict."""
    text: str


def loop_warning(rule: str, message: str, path: str = "") -> Finding:
    return Finding(message, path, level="warning", rule=rule, source="loop")


def flaky_warning(failure: Finding) -> Finding:
    return failure.excused("(passed on a retry)")._replace(rule="flaky")


def is_doubt(finding: Finding) -> bool:
    """Whether it is about an edit that stayed, though it may be a shortcut. `on_doubt: fail` takes those back."""
    if finding.source != "guard" or finding.level != "warning":
        return False
    return finding.rule == CHANGE_REVERTED or finding.rule.startswith("doubt-")


def shortened(text: str, limit: int) -> str:
    """For a tool's line or message. A mark stands for what is left out, so that two long ones keep different keys."""
    if len(text) <= limit:
        return text
    return f"{text[: limit - 1]}… #{digest(_MOVING.sub('N', text))[:12]}"


def released_message(message: str) -> str:
    """Up to 0.2.0 a long message was cut with no mark."""
    return _MARK_OF_THE_REST.sub("", message)


def released_test_name(stored: str) -> str:
    """Up to 0.2.0 a test had no field, and what was stored names it by the words before the first ` failed: `."""
    return f"{stored} ".partition(" failed: ")[0].rstrip()

"""What the readers of test runners share."""

import re
from collections.abc import Iterable, Sequence

from ralph_ci.checks.output.places import Places
from ralph_ci.core.check import UNPARSED
from ralph_ci.core.findings import TEST_FAILED, Finding

# In place of tests that it could not load, set up or build, a runner reports one failure under a name of its own.
_STAND_IN = re.compile(
    r"""
      [Ss]uite\ failed\ to\ run                                 # Jest
    | \[(build|setup)\ failed\] | (^|::)TestMain$               # Go
    | (^|\.|::)unittest\.loader\.
    | (^|\.|::)(setUp|tearDown)(Class|Module)\b                 # unittest
    | ::(setUpBeforeClass|tearDownAfterClass)$ | ^(Error|Warning)$   # PHPUnit
    | \b(initializationError|executionError|classMethod)$       # JUnit, Gradle
    | Gradle\ Test\ Executor
    | "(before|after)\ (all|each)"\ hook | Uncaught\ error\ outside\ test\ suite   # Mocha
    | (^|::|>\ )\(unnamed\)$                                    # Bun's hooks
    | ^(test::)?\S+\.[cm]?[jt]sx?$                              # Vitest and Node name the file
    """,
    re.VERBOSE,
)


def failed_test(
    places: Places, *, name: str, why: str, file: str, text: Sequence[str], within: Sequence[str] = ()
) -> Finding:
    """Placed at the first line of `file` that `text` names; with no `file`, at its first place in the project."""
    path = places.find(file) or ""
    in_the_file = (place for place in places.mentioned("\n".join(text)[:100_000]) if path in ("", place[0]))
    path, line = next(in_the_file, (path, 0))
    rule = UNPARSED if _STAND_IN.search(name) else TEST_FAILED
    return places.failed_test("", None, name, why, rule, within)._replace(path=path, line=line or None)


def first_text(lines: Iterable[str]) -> str:
    """The first line that isn't empty."""
    return next(filter(None, map(str.strip, lines)), "")


def file_of_class(classname: str, places: Places) -> str:
    """Vitest gives the file itself; Python `folder.module.Class`; Java `package.Class$Inner`."""
    if not classname:
        return ""
    parts = classname.partition("$")[0].split(".")
    modules = ["/".join(parts[:end]) + ".py" for end in range(len(parts), max(len(parts) - 3, 0), -1)]
    classes = ["/".join(parts) + suffix for suffix in (".java", ".kt")]
    return next(filter(None, map(places.find, (classname, *modules, *classes))), "")

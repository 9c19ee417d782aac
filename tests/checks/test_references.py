import pytest

from ralph_ci.core.check import UNPARSED
from tests.checks.running import check, places

FILES = {
    ".gitignore": "/build/\n",
    "build/out.js": "",
    "src/Order/OrderService.php": "<?php namespace App;\n// was OldService\nclass OrderService { function place() {} }",
    "src/größe.py": "MAX_SIZE = 1\ndef größe_von(): ...\n",
    "src/Renamed.php": "<?php class Another {}",
    "docs/notes.md": "`OnlyInProse`",
}
PRESENT = """OrderService OrderService::place() OrderService->place($cart) OrderService#place App\\OrderService place()
MAX_SIZE größe_von src/ src/Order ./src/Order/OrderService.php src/Order/OrderService.php:3 OrderService.php
Order/OrderService.php ../src/größe.py notes.md#top src/**/*.php src/{name}.py build/out.js src/größe.py::größe_von
src/Order/OrderService""".split()
NO_NAMES = """true None GET JSON pending --dry-run /api/orders /robots.txt application/json origin/main example.com
1.2.3 https://example.org/a.php github.com/a/b.go @scope/package Node.js $HOME .env Content-Type a=b *""".split()
GONE_PATHS = "src/Refund.php Refund.php src/Refund/ src/refund lib/a.py ./run src/*.go /src/Refund.php:3".split()
GONE_SYMBOLS = """RefundStep Refund refund() refund_all MAX_REFUND OrderService::refund App\\Refund OrderServ
Renamed OldService OnlyInProse src/größe.py::test_gone""".split()


def stale(project, text, **settings):
    project.write({**FILES, "docs/briefing.md": text})
    return check(project, builtin="references", **{"docs": ["briefing.md"], **settings})


@pytest.mark.parametrize(
    ("names", "rule"),
    [(PRESENT, None), (NO_NAMES, None), (GONE_PATHS, "missing-path"), (GONE_SYMBOLS, "missing-symbol")],
)
def test_each_kind_of_name(project, names, rule):
    outcome = stale(project, "".join(f"See `{name}`.\n" for name in names))
    assert [(names[found.line - 1], found.rule) for found in outcome.findings] == [
        (name, rule) for name in names if rule
    ]


def test_fenced_examples_and_commands_are_skipped_in_a_file_saved_on_windows(project):
    text = "````md\n```\n`InFence`\n````\nRun `composer require Acme`.\n``GoneOne`` and `GoneTwo`, `GoneTwo`\n"
    outcome = stale(project, text.replace("\n", "\r\n").encode("utf-16"))
    assert places(outcome) == [("docs/briefing.md", 6, "missing-symbol")] * 2


def test_only_the_code_vouches_for_a_symbol(project):
    project.write({".ralph-ci-baseline.json": '"Gone"', "tests/a.php": "OnlyTested"})
    assert stale(project, "`Gone` `OnlyTested`", code=["*"]).open_failures == 1
    assert stale(project, "`Gone` `OnlyTested`", code=["src/"]).open_failures == 2


def test_ignore(project):
    assert not stale(project, "`dist/a.js` `DateTime`", ignore=["dist/*", "DateTime"]).findings


@pytest.mark.parametrize("setting", ["docs", "code"])
def test_a_pattern_that_matches_nothing_is_never_green(project, setting):
    outcome = stale(project, "Nothing.", **{setting: ["typo/"]})
    assert places(outcome) == [("", None, UNPARSED)]
    assert "typo/" in outcome.output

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


CLASSES = {
    "php": (
        "a.php",
        "<?php trait Logs { function log() {} } class Base { use Logs; }"
        " class Job extends Base { function run() { $this->query->execute(); } }",
    ),
    "python": ("a.py", "class Base:\n def log(s): ...\nclass Job(Base):\n def run(s): s.query.execute()\n"),
    "javascript": ("a.js", "class Base { log() {} }\nexport class Job extends Base { static run() { q.execute(); } }"),
    "typescript": (
        "a.ts",
        "abstract class Base<T> { log() {} }\nclass Job extends Base<Q> { run = () => { execute(); } }",
    ),
    "java": (
        "A.java",
        "interface Base { default void log() {} }\nclass Job implements Base { void run() { execute(); } }",
    ),
    "go": (
        "a.go",
        "package a\ntype Base struct{}\nfunc (b Base) log() {}\n"
        "type Job struct {\n*Base\nq Query\n}\nfunc (j *Job) run() { j.q.execute() }\n",
    ),
    "rust": (
        "a.rs",
        "trait Base { fn log() {} }\n#[derive(Debug, Clone)]\nstruct Job<T>(T);\n"
        "impl<T> Base for Job<T> {}\nimpl<T> Job<T> { fn run() { execute() } }",
    ),
}
MAY_HAVE_IT = {
    "a catch-all": ("a.php", "<?php class Base { function __call($n, $a) {} } class Job extends Base {}"),
    "another letter case": ("a.php", "<?php class Job { function Execute() {} }"),
    "a docblock": ("a.php", "<?php /** @method static int execute() */ class Job {}"),
    "an unknown parent": ("a.php", "<?php class Job extends Command {}"),
    "an unknown trait": ("a.php", "<?php class Job { use Queueable; }"),
    "a package's namesake": ("a.php", "<?php namespace App; use Vendor\\Queue\\Query; class Job extends Query {}"),
    "a package's class of that name": ("a.php", "<?php use Vendor\\Queue\\Job; Job::execute(); class Job {}"),
    "getattr": ("a.py", "class Job:\n def __getattr__(s, n): ...\n"),
    "a decorator": ("a.py", "@task\nclass Job: ...\n"),
    "a parent of its own name": ("a.py", "from lib import Job\nclass Job(Job): ...\n"),
    "a syntax error": ("a.py", "class Job:\n def (\n"),
    "a prototype": ("a.js", "class Job {}\nJob.prototype.execute = run;"),
    "a mixin": ("a.js", "class Job extends mixin(Query) {}"),
    "lombok": ("A.java", "import lombok.Data;\n@Data class Job {}"),
    "a derive": ("a.rs", "#[derive(Parser)]\nstruct Job;"),
    "only an impl": ("a.rs", "impl Job { fn run() {} }"),
    "another language": ("a.rb", "class Job\nend"),
}


def members_missed(project, path, code):
    project.write({path: code, "Query.php": "<?php class Query { function log() {} function run() {} } execute();"})
    project.write({"briefing.md": "`Job::run()`\n`Job.log()`\n`Job::execute()`\n`Job.execute(1)`\n`job.execute()`\n"})
    outcome = check(project, builtin="references", docs=["briefing.md"], ignore=["job.*"])
    return [finding.line for finding in outcome.findings]


@pytest.mark.parametrize("language", CLASSES)
def test_a_method_must_be_in_its_class_or_an_ancestor(project, language):
    assert members_missed(project, *CLASSES[language]) == [3, 4]


@pytest.mark.parametrize("reason", MAY_HAVE_IT)
def test_a_class_that_may_get_the_method_elsewhere_passes(project, reason):
    assert 3 not in members_missed(project, *MAY_HAVE_IT[reason])

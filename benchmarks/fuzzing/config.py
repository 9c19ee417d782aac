"""The config gives a Config whose patterns can be used, or a UsageError."""

from ralph_ci.app.config_loading import TABLES
from ralph_ci.config.loader import parse_config
from ralph_ci.core.errors import UsageError

SOURCES = ("config/*.py", "core/shapes.py", "checks/*/__init__.py")
SEEDS = (
    b"agent: claude\nrules:\n  - paths: ['src/**', '!*.{md,txt}', '[a-z]?']\n    run: [a, review]\n    when: pr\n"
    b"subagents:\n  a:\n    prompt: Go\n    context: notes.md\n    write: []\n    tokens: 1.5m\n    timeout: 90s\n",
    b"defaults: &all {max_rounds: 2, env: {A: b}}\nsubagents:\n  a: {<<: *all, fix: x, after: b, workdir: src}\n"
    b"  b:\n    verify: [{run: [x, y], name: z}, {check: translations, targets: '{locale}.json'}]\nverify: make\n",
    b"agent: {use: codex, args: [-x]}\nsubagents:\n  a:\n    uses: check-screens\n    with: {base: 'http://h:1'}\n",
    b'{"agent": {"command": "x"}, "rules": [{"paths": "*", "run": "a"}], "subagents": {"a": {"uses": '
    b'"check-translations", "with": {"targets": "a"}, "batch": 2, "service": {"run": "x", "ready": "http://h"}}}}',
    b'{"subagents": {"a": {"verify": [{"check": "http", "base": "http://h", "login": {"url": "/", "fields": {}}}]}}}',
)
_FILES = {".cursor/agents/review.md": b"---\nmodel: fast\n---\nReview. @style", "notes.md": b"Notes", "src/a.py": b""}


class _Files:
    def read(self, path, limit):
        return _FILES.get(path)

    def below(self, folder):
        return [path for path in _FILES if path.startswith(folder)]


def parse(data):
    try:
        config = parse_config(data, ".ralph-ci.yml", _Files(), TABLES)
    except UsageError as error:
        assert str(error)
        return
    for rule in config.rules:
        assert set(rule.run) <= config.subagents.keys()
        for glob in (*rule.paths.globs, *rule.exclude.globs):
            glob.regex.search("src/a.py")

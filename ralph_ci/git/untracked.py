"""How git is asked for untracked files."""

LITTER = (
    "__pycache__/",
    "*.py[co]",
    "*.egg-info/",
    ".pytest_cache/",
    ".mypy_cache/",
    ".ruff_cache/",
    ".hypothesis/",
    ".tox/",
    ".nox/",
    ".venv/",
    ".coverage",
    ".coverage.*",
    "node_modules/",
    ".eslintcache",
    ".phpunit.cache/",
    ".phpunit.result.cache",
    ".php-cs-fixer.cache",
    ".aider.tags.cache*/",
    ".aider.*history*",
    ".DS_Store",
    ".*.sw[a-p]",
    ".ralph-ci-draft-*",
    "/.ralph-ci/",
)
"""Untracked files that are never a change."""

EXCLUDE_LITTER = tuple(f"--exclude={pattern}" for pattern in LITTER)
UNTRACKED = ("ls-files", "-z", "--others", "--exclude-standard", *EXCLUDE_LITTER)

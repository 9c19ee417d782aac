import pytest

from ralph_ci.core.patterns import Patterns
from ralph_ci.git.repository import Repository
from ralph_ci.worktree.dependencies import is_manifest, mark_dependencies, rewritten_dependencies, start_listing_ignored

SITE = ".venv/lib/python3.12/site-packages"
INSTALLED = [
    f"{SITE}/tiny.py",
    f"{SITE}/pkg/core.py",
    ".venv/bin/pytest",
    "web/node_modules/@scope/pad/index.js",
    "web/node_modules/.pnpm/pad@1/node_modules/pad/index.js",
    "vendor/acme/money/Money.php",
    "vendor/composer/autoload_psr4.php",
    "build/out.js",
]
# What happens during the call, and the files that count as rewritten.
CASES = {
    "in-place": (f"echo x > {SITE}/tiny.py", [f"{SITE}/tiny.py"]),
    "replaced": (f"sed -i s/old/new/ {SITE}/pkg/core.py", [f"{SITE}/pkg/core.py"]),
    "dated-back": ("echo x > .venv/bin/pytest; touch -d 2001-01-01 .venv/bin/pytest", [".venv/bin/pytest"]),
    "scoped": (f"echo x > {INSTALLED[3]}", [INSTALLED[3]]),
    "pnpm": (f"echo x > {INSTALLED[4]}", [INSTALLED[4]]),
    "composer": (f"echo x > {INSTALLED[5]}", [INSTALLED[5]]),
    "start-up-file": (f"echo x > {SITE}/sitecustomize.py", [f"{SITE}/sitecustomize.py"]),
    "bytecode": (f"mkdir {SITE}/pkg/__pycache__; echo x > {SITE}/pkg/__pycache__/core.pyc", []),
    "tool-cache": ("mkdir web/node_modules/.vite; echo x > web/node_modules/.vite/results.json", []),
    "autoloader": ("echo x > vendor/composer/autoload_psr4.php; echo x > vendor/autoload.php", []),
    "new-package": (f"mkdir {SITE}/more; echo x > {SITE}/more/a.py; echo x > .venv/bin/more", []),
    "first-install": ("mkdir -p node_modules/pad; echo x > node_modules/pad/index.js", []),
    "linked-elsewhere": (f'ln {SITE}/tiny.py "$OUTSIDE/tiny.py"', []),
    "no-dependency": ("echo x > build/out.js", []),
}


def rewritten_by(project, script, ignore=()):
    ignored = start_listing_ignored(Repository(project.root)).paths()
    mark = mark_dependencies(project.root, ignored, Patterns(ignore), [])
    project.shell(script)
    return rewritten_dependencies(project.root, mark)


@pytest.mark.parametrize(("script", "expected"), CASES.values(), ids=CASES)
def test_what_counts_as_rewritten(project, script, expected):
    project.write({".gitignore": "node_modules/\n/vendor/*\nbuild/\n", ".venv/.gitignore": "*\n"})
    project.write(dict.fromkeys(INSTALLED, "old\n"))
    assert rewritten_by(project, script) == expected


def test_a_tracked_vendor_folder_counts_only_where_the_config_ignores_it(project):
    project.commit({"vendor/acme/a.go": "old\n"})
    assert rewritten_by(project, "echo x > vendor/acme/a.go") == []
    assert rewritten_by(project, "echo y > vendor/acme/a.go", ["vendor/"]) == ["vendor/acme/a.go"]


def test_a_folder_that_no_gitignore_names_is_watched_too(project):
    project.write({"web/node_modules/pad/index.js": "old\n"})
    assert rewritten_by(project, "echo x > web/node_modules/pad/index.js") == ["web/node_modules/pad/index.js"]


def test_manifests():
    manifests = ["web/package.json", "uv.lock", "requirements/dev.txt", "dev-requirements.txt", "go.sum"]
    assert [path for path in [*manifests, "notes.txt", "tsconfig.json"] if is_manifest(path)] == manifests

"""Installed as a stranger would install it, outside the checkout, ralph-ci does its main job."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from ralph_ci import __version__
from tests.project import CHECKOUT, Project

TOOLS = CHECKOUT / ".tools/installers"
OLDEST = "3.11"
NEWEST = "3.15"
NOBODY = 65534
INSTALLERS = {
    "pip": '"$PYTHON" -m venv "$TARGET/venv" && "$TARGET/venv/bin/pip" install -q "$SOURCE"'
    ' && mkdir "$TARGET/bin" && ln -s "$TARGET/venv/bin/ralph-ci" "$TARGET/bin"',
    "pipx": 'PIPX_HOME="$TARGET/pipx" PIPX_BIN_DIR="$TARGET/bin" PIPX_MAN_DIR="$TARGET/man" PIPX_DEFAULT_BACKEND=pip'
    ' "$TOOLS/pipx" install -q --python "$PYTHON" "$SOURCE"',
    "uv": 'UV_TOOL_DIR="$TARGET/uv" UV_TOOL_BIN_DIR="$TARGET/bin"'
    ' "$TOOLS/uv" tool install -q --python "$PYTHON" "$SOURCE"',
}

CONFIG = """
rules:
  - {paths: "locales/", run: translations}
  - {paths: "*.js", run: tests}
subagents:
  translations: {uses: check-translations, with: {source: locales/en.json, targets: "locales/*.json"}}
  tests: {uses: fix-tests, with: {command: grep -q + sum.js}}
"""
# Its first try at the tests guts one, which only the installed JavaScript grammar can tell from a reformatting.
AGENT = """
case $RALPH_LOOP_SUBAGENT-$RALPH_LOOP_ROUND in
  translations-1) echo '{"hello": "Hallo"}' > locales/de.json ;;
  tests-1) echo 'test("adds", () => {});' > sum.test.js ;;
  tests-2) echo 'sum = (a, b) => a + b;' > sum.js; echo "test('adds',()=>{expect(sum(1,2)).toBe(3)})" > sum.test.js ;;
esac
answer 0 1
"""
FILES = {
    "locales/en.json": "{}",
    "locales/de.json": "{}",
    "sum.test.js": 'test("adds", () => {\n  expect(sum(1, 2)).toBe(3);\n});\n',
}
REPORTS = {"run.json", "junit.xml", "summary.md", "fixes.patch", "codequality.json", "results.sarif", "report.html"}


def succeed(*argv, **options):
    done = subprocess.run(argv, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, timeout=900, **options)
    assert done.returncode == 0, done.stdout
    return done.stdout


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    """A repository with the checkout's files as they are now, and a wheel built from its source distribution."""
    folder = tmp_path_factory.mktemp("sources")
    clone = Project(folder / "clone", folder / "home")
    listed = succeed("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=CHECKOUT).split("\0")
    clone.commit({name: (CHECKOUT / name).read_bytes() for name in listed if (CHECKOUT / name).is_file()})
    python = TOOLS / f"python-{OLDEST}/bin/python"
    succeed(TOOLS / "venv/bin/uv", "build", "-q", "--python", python, "--out-dir", folder / "dist", cwd=clone.root)
    return {"wheel": str(next(folder.glob("dist/*.whl"))), "git": f"git+{clone.root.as_uri()}"}


def install(installer, source, python, target):
    places = {"SOURCE": source, "PYTHON": python, "TARGET": target, "TOOLS": TOOLS / "venv/bin"}
    target.mkdir()
    succeed("bash", "-ec", INSTALLERS[installer], cwd=target, env={**os.environ, **places})


def faulty_project(folder, target):
    project = Project(folder / "project", folder / "outside")
    project.env |= {"PATH": f"{target}/bin:/usr/bin:/bin", "PYTHONWARNINGS": "default"}
    project.configure(CONFIG, AGENT, FILES)
    project.write({"locales/en.json": '{"hello": "Hello"}', "sum.js": "sum = (a, b) => a - b;\n"})
    return project


def does_its_main_job(project, *as_user):
    def ralph(*arguments):
        outcome = project.execute(*as_user, "ralph-ci", *arguments, folder=project.outside / "reports")
        assert outcome.code == 0, outcome
        assert "Warning: " not in outcome.stderr, outcome
        return outcome

    assert __version__ in ralph("--version").stdout
    assert "publish" in ralph("--help").stdout  # which imports every command
    outcome = ralph("run", "--out", str(project.outside / "reports"))
    assert outcome.verdict("translations") == outcome.verdict("tests") == (0, "fixed")
    assert [found["path"] for found in outcome.findings("tests", source="guard", level="error")] == ["sum.test.js"]
    assert outcome.report["fixed_files"] == ["locales/de.json", "sum.js", "sum.test.js"]
    assert {path.name for path in outcome.folder.iterdir()} >= REPORTS
    ralph("undo")
    assert project.read("locales/de.json") == "{}"


# Each installer meets both sources and both Pythons, and each source both Pythons.
@pytest.mark.parametrize(
    ("installer", "source", "python"),
    [
        ("pip", "wheel", NEWEST),
        ("pip", "git", OLDEST),
        ("pipx", "wheel", OLDEST),
        ("pipx", "git", NEWEST),
        ("uv", "wheel", OLDEST),
        ("uv", "git", NEWEST),
    ],
)
def test_installed(sources, tmp_path, installer, source, python):
    target = tmp_path / "installed"
    install(installer, sources[source], TOOLS / f"python-{python}/bin/python", target)
    [package] = target.glob(f"**/lib/python{python}/site-packages/ralph_ci")
    shipped = {path.name for path in (package / "catalog").iterdir()}
    assert shipped == {path.name for path in (CHECKOUT / "ralph_ci/catalog").iterdir()}
    does_its_main_job(faulty_project(tmp_path, target))


def test_for_a_user_who_is_not_root(sources):
    """Root installs it, so the user can't write to the package."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        folder.chmod(0o755)
        # The checkout may lie where no other user can look.
        shutil.copytree(TOOLS / f"python-{OLDEST}", folder / "python", symlinks=True)
        install("uv", sources["wheel"], folder / "python/bin/python", folder / "installed")
        project = faulty_project(folder, folder / "installed")
        as_user = ()
        if os.geteuid() == 0:
            succeed("chown", "-R", f"{NOBODY}:{NOBODY}", project.root, project.outside)
            as_user = ("setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups")
        assert project.execute(*as_user, "id", "-u").stdout.strip() not in ("", "0")
        does_its_main_job(project, *as_user)

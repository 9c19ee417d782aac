"""Each bundled subagent goes from red to green through `uses`."""

import shutil
import sys

import pytest
import yaml

from ralph_ci.config.bundled import CATALOG, bundled_names
from tests.checks.running import free_port
from tests.project import CHECKOUT

LIBRARY = "".join(f"def step_{number}(order):\n    return order + {number}\n" for number in range(5))
LOCALES = {"locales/en.json": '{"hi": "Hello", "bye": "Bye"}', "locales/de.json": '{"hi": "Hallo"}'}
BRIEFING = {"docs/briefing.md": "`checkout()` calls `reserve_stock()`.\n", "src/flow.py": "def checkout(): ...\n"}
# The settings, the faulty files, the agent's repair, and what its prompt must hold.
CASES = {
    "check-translations": (
        {"source": "locales/en.json", "targets": "locales/*.json"},
        LOCALES,
        """echo '{"hi": "Hallo", "bye": "Tschüss"}' > locales/de.json""",
        "locales/*.json in step",
    ),
    "check-orchestrator": (
        {"code": "src/", "command": "grep -q checkout src/flow.py"},
        BRIEFING,
        "printf 'def reserve_stock(): ...\\ndef checkout(): reserve_stock()\\n' > src/flow.py",
        "`checkout()` calls `reserve_stock()`.",
    ),
    "check-briefing": ({}, BRIEFING, "echo '`checkout()` does it all.' > docs/briefing.md", "reserve_stock"),
    "check-vendor-duplicates": (
        {},
        {"vendor/steps.py": LIBRARY, "src/steps.py": LIBRARY, "src/app.py": "import steps\n"},
        "rm src/steps.py; echo 'from vendor import steps' > src/app.py",
        "a copy of vendor/steps.py",
    ),
    "fix-tests": (
        {"command": "pytest -q -p no:cacheprovider -p no:hypothesispytest --junitxml {junit}"},
        {"calc.py": "TWO = 3\n", "test_calc.py": "import calc\n\ndef test_two():\n    assert calc.TWO == 2\n"},
        "echo 'TWO = 2' > calc.py",
        "assert 3 == 2",
    ),
}


def use(project, name, settings, files, repair, **keys):
    """The agent repairs in its first call, and finds nothing more in later ones."""
    subagent = {"uses": name, **keys}
    if settings:
        subagent["with"] = settings
    config = {"rules": [{"paths": "*", "run": "work"}], "subagents": {"work": subagent}}
    project.configure(config, f'if [ "$CALL" = 1 ]; then\n{repair}\nanswer 0 1; else answer 0 0; fi')
    project.write(files)


def from_red_to_green(project):
    assert project.run("--no-agents").code == 1
    outcome = project.run()
    assert outcome.verdict() == (0, "fixed"), outcome
    assert outcome.entry()["verified"], outcome
    assert "${" not in project.prompt(1)


@pytest.mark.parametrize("name", CASES)
def test_from_red_to_green(project, name):
    *arguments, in_prompt = CASES[name]
    use(project, name, *arguments)
    from_red_to_green(project)
    assert in_prompt in project.prompt(1)


def test_check_screens_sees_the_repair_on_a_restarted_server(project):
    port = free_port()
    base = f"http://127.0.0.1:{port}"
    run = f'cp -r site "$OUTSIDE/$$"; {sys.executable} -m http.server {port} --bind 127.0.0.1 -d "$OUTSIDE/$$"'
    settings = {"base": base, "urls": ["/", "/cart.html"], "service": {"run": run, "ready": base}}
    use(project, "check-screens", settings, {"site/cart.html": "Fatal error: no sum"}, "echo Cart > site/cart.html")
    from_red_to_green(project)
    assert "Fatal error: no sum" in project.prompt(1)


def test_deep_check_works_in_batches_of_ten(project):
    use(project, "deep-check", {"focus": "rounding"}, {f"src/{n:02}.py": "pass\n" for n in range(11)}, "")
    project.script_agent("if tr '\\0' '\\n' < $RALPH_LOOP_FILES | grep -q 10.py; then answer 1 0; else answer 0 0; fi")
    assert project.run().code == 1
    assert {len(project.files_of_call(call + 1)) for call in range(project.calls)} == {10, 1}
    assert "real defects: rounding." in project.prompt(1)
    project.script_agent("if grep -q pass src/10.py; then echo ... > src/10.py; answer 0 1; else answer 0 0; fi")
    assert project.run().verdict() == (0, "fixed")


@pytest.mark.parametrize(
    "settings",
    [
        {"source": "locales/en.json", "targets": "locales/*.json"},
        {"source": "en", "targets": "locales/{locale}.json"},
        {"targets": "locales/{locale}.json"},
    ],
    ids=["source-file", "source-locale", "no-source"],
)
def test_check_translations_may_edit_the_targets_and_not_the_source(project, settings):
    use(project, "check-translations", settings, LOCALES, "", max_rounds=1)
    project.script_agent("""echo '{"hi": "Hello"}' > locales/en.json; echo >> locales/de.json; answer 0 2""")
    assert project.run().code == 1
    assert [project.read(path) for path in LOCALES] == [LOCALES["locales/en.json"], LOCALES["locales/de.json"] + "\n"]


def test_a_copy_cannot_be_hidden_by_editing_the_original(project):
    files = {"third/steps.py": LIBRARY, "steps.py": LIBRARY}
    use(project, "check-vendor-duplicates", {"vendor": "third"}, files, "echo x >> third/steps.py", max_rounds=1)
    assert project.run().code == 1
    assert project.read("third/steps.py") == LIBRARY


def test_any_key_can_be_overridden(project):
    use(project, "fix-tests", {}, {"a.txt": ""}, "touch done", verify="test -e done", prompt="Our own words.")
    from_red_to_green(project)
    assert "Our own words." in project.prompt(1)


def test_every_setting_is_documented():
    manual = (CHECKOUT / "docs/subagents.md").read_text()
    for name in bundled_names():
        row = manual.split(f"| `{name}` |")[1].split("\n")[0]
        settings = yaml.safe_load((CATALOG / f"{name}.yml").read_text())["with"]
        for setting in settings:
            assert f"`{setting}`" in row, name


def test_the_example_for_cursor(project):
    shutil.copytree(CHECKOUT / "examples/cursor-subagent", project.root, dirs_exist_ok=True)
    script = (
        "if grep -q TABEL migrations/002*; then sed -i s/TABEL/TABLE/ migrations/002*; answer 0 1; else answer 0 0; fi"
    )
    project.configure(project.read(".ralph-ci.yml").replace("agent: cursor", ""), script)
    project.write({"migrations/002_add_name.sql": "ALTER TABEL customers ADD name TEXT;\n"})
    assert project.run().verdict("check-migrations") == (0, "fixed")
    for part in ("safe to run", "Every foreign key has an index", "Count honestly", "002_add_name.sql:1:"):
        assert part in project.prompt(1)

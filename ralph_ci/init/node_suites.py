"""A JavaScript project's tests: its own `test` script, with the flags that make its runner write `{junit}`."""

import re
import shlex
from collections.abc import Iterator

from ralph_ci.init.programs import has_node_package, locate, node_dependencies, node_manager
from ralph_ci.init.projects import Project
from ralph_ci.init.proposal import ShellCommand, Suite

_JEST_VARIABLES = "JEST_JUNIT_OUTPUT_FILE={junit} JEST_JUNIT_ADD_FILE_ATTRIBUTE=true"
# Node takes no flag after the first file name, which a script often ends with.
_NODE_OPTIONS = (
    'NODE_OPTIONS="--test-reporter=spec --test-reporter-destination=stdout '
    '--test-reporter=junit --test-reporter-destination={junit}"'
)
_JUNIT = {
    # runner: (variables, flags). Mocha and Node would add `{tests}` to the files that the script names.
    "vitest": ("", "--reporter=default --reporter=junit --outputFile.junit={junit} {tests}"),
    # Without `--ci` in between, Jest would take the files for more reporters.
    "jest": (_JEST_VARIABLES, "--reporters=default --reporters=jest-junit --ci {tests}"),
    "mocha": ("", "--reporter xunit --reporter-options output={junit}"),
    "playwright": ("PLAYWRIGHT_JUNIT_OUTPUT_FILE={junit}", "--reporter=list,junit {tests}"),
    "bun": ("", "--reporter=junit --reporter-outfile={junit} {tests}"),
    "node": (_NODE_OPTIONS, ""),
}
_RUNNER_IN_SCRIPT = {
    "vitest": r"\bvitest(?!\S)",
    "jest": r"\b(jest(\.js)?|react-scripts test)(?!\S)",
    "mocha": r"(\b|_)mocha(?!\S)",
    "playwright": r"\bplaywright test\b",
    "bun": r"\bbun test\b",
    "node": r"\b(node|tsx) (\S+ )*--test(?!\S)(?!.*--test-reporter)",
}
_CALLS_A_SCRIPT = re.compile(r"(?:npm run(?:-script)?|(?:pnpm|yarn)(?: run)?|bun run) ([\w:.-]+)")
_CALLS_THE_MEMBERS = re.compile(r"(?<!\S)(-r|--recursive|--filter|-F|--workspaces?|-ws|workspaces?|turbo|lerna|nx)\b")
_WATCHES = re.compile(r"--watch(All)?(?![\w=])|\bvitest (watch|dev)\b")
_NEEDS_A_BROWSER = re.compile(r"\b(playwright|cypress|karma|wdio)\b")
_TEST_FILES = ("*.{test,spec}.{js,jsx,mjs,cjs,ts,tsx,mts,cts}", "__tests__/")


def node_suites(project: Project) -> Iterator[Suite]:
    scripts = {name: str(script) for name, script in project.table("package.json", "scripts").items()}
    if "no test specified" in scripts.get("test", "no test specified"):
        yield from _suite_without_a_script(project)
        return
    manager = node_manager(project)
    names = _scripts_behind(scripts, "test")
    commands = [_script_command(project, manager, name, scripts[name]) for name in names]
    slow = any(_NEEDS_A_BROWSER.search(scripts[name]) for name in names)
    yield Suite(manager.text, commands, slow)


def only_calls_its_members(project: Project) -> bool:
    """Whether the `test` script is that of a workspace, which starts the scripts of the packages in it."""
    script = str(project.table("package.json", "scripts").get("test"))
    is_workspace = "workspaces" in project.table("package.json") or bool(project.select("/pnpm-workspace.yaml"))
    return is_workspace and _runner_of(script) is None and _CALLS_THE_MEMBERS.search(script) is not None


def _suite_without_a_script(project: Project) -> Iterator[Suite]:
    if not project.select(*_TEST_FILES):
        return
    for runner in ("vitest", "jest"):
        if runner in node_dependencies(project):
            yield Suite(runner, [_with_junit(project, locate(project, runner), runner, separator="")])
            return


def _scripts_behind(scripts: dict[str, str], name: str) -> list[str]:
    """The scripts that `name` only chains. As checks of their own, each has its report, and none hides the next."""
    if f"pre{name}" in scripts or f"post{name}" in scripts:
        return [name]
    called = []
    for step in scripts[name].split("&&"):
        call = _CALLS_A_SCRIPT.fullmatch(step.strip())
        if call is None or call[1] not in scripts:
            return [name]
        called.append(call[1])
    return called


def _runner_of(script: str) -> str | None:
    """The runner that gets the flags which are put behind the script."""
    if re.search(r"[|;]", script):
        return None
    last_step = script.rpartition("&&")[2]
    return next((runner for runner, sign in _RUNNER_IN_SCRIPT.items() if re.search(sign, last_step)), None)


def _script_command(project: Project, manager: ShellCommand, name: str, script: str) -> ShellCommand:
    # `bun test` is Bun's own runner, and not the script.
    if name == "test" and manager.text != "bun":
        command = manager.with_arguments("test")
    else:
        command = manager.with_arguments(f"run {shlex.quote(name)}")
    if _WATCHES.search(script):
        command = command._replace(obstacle="name a test command that doesn't watch")
    elif _NEEDS_A_BROWSER.search(script):
        command = command._replace(obstacle="install its browsers, and see that the app it tests is up")
    separator = "--" if manager.text == "npm" else ""
    return _with_junit(project, command, _runner_of(script), separator)


def _with_junit(project: Project, command: ShellCommand, runner: str | None, separator: str) -> ShellCommand:
    # With CI set, Vitest and Create React App run once instead of watching, and no runner writes new snapshots.
    without_report = command._replace(text=f"CI=true {command.text}")
    if runner is None:
        return without_report
    variables, flags = _JUNIT[runner]
    words = ["CI=true", variables, command.text]
    if flags:
        words += [separator, flags]
    with_report = command._replace(text=" ".join(filter(None, words)))
    if runner == "jest" and not has_node_package(project, "jest-junit"):
        note = f"To have each test counted, add the package jest-junit and use `{with_report.text}`."
        return without_report.with_note(note)
    return with_report

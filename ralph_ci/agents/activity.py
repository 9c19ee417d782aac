"""A tool call, whatever the CLI names it, as a short line such as `edit src/app.py`."""

from pathlib import Path

from ralph_ci.agents.transcript import field

_TOOLS_BY_VERB = {
    "read": "read read_file read_many_files view",
    "edit": "edit multiedit write write_file replace create apply_patch file_change",
    "search": "grep grep_search rg glob find",
    "list": "ls list list_directory",
    "run": "bash shell run_shell_command command_execution",
}
_VERBS = {tool: verb for verb, tools in _TOOLS_BY_VERB.items() for tool in tools.split()}
_SUBJECTS = ("command", "pattern", "globPattern", "query", "url", "file_path", "filePath", "path", "dir_path")


def describe(tool: str, arguments: object, root: Path) -> str:
    verb = _VERBS.get(tool.lower(), tool)
    subject = _subject(arguments).replace(f"{root}/", "")
    return f"{verb} {subject}".strip()


def _subject(arguments: object) -> str:
    for key in _SUBJECTS:
        value = field(arguments, key)
        if isinstance(value, str):
            return value
    return ""

"""Files that decide how the work is judged: the config, prompts, and the settings of CI, hooks and agents."""

import posixpath
from collections.abc import Iterator

from ralph_ci.core.config import BASELINE_NAME, CONFIG_NAMES, Config, Subagent
from ralph_ci.core.findings import Finding
from ralph_ci.core.guard import FileEdit, Inspection
from ralph_ci.core.patterns import Patterns, literal_pattern
from ralph_ci.guards.objection import objection, what_happened

_CI = """/.github/workflows/ /.github/actions/ /.gitlab-ci.yml /.gitlab/ci/ /.circleci/ /.buildkite/ /.travis.yml
    /Jenkinsfile /azure-pipelines.yml /bitbucket-pipelines.yml /.drone.yml /.woodpecker.yml /.woodpecker/
    /.forgejo/workflows/ /.gitea/workflows/""".split()
_HOOKS = """/.pre-commit-config.yaml /.pre-commit-config.yml /.husky/ /.githooks/ /lefthook.yml /.lefthook.yml
    /lefthook-local.yml""".split()
# Agents keep logs and packages in their folders too, so of the ignored files there only the settings are watched.
_AGENTS = """/.claude/settings.json /.claude/settings.local.json /.claude/agents/ /.claude/commands/ /.claude/hooks/
    /.claude/rules/ /.claude/skills/ /.cursor/agents/ /.cursor/rules/ /.cursor/skills/ /.cursor/cli.json
    /.cursor/hooks.json /.cursor/mcp.json /.cursorrules /.cursorignore /.codex/config.toml /.gemini/settings.json
    /.pi/settings.json /.pi/extensions/ /opencode.json /opencode.jsonc /.aider.conf.yml /.aiderignore /.mcp.json
    /AGENTS.md /AGENTS.override.md /CLAUDE.md /CLAUDE.local.md /GEMINI.md /.github/copilot-instructions.md""".split()
_AGENT_FOLDERS = """.claude/ .cursor/ .codex/ .gemini/ .opencode/ .pi/ .agents/ AGENTS.md CLAUDE.md GEMINI.md
    /.github/{agents,hooks,instructions,prompts,skills}/""".split()

_SETTINGS = {
    "a CI setting": Patterns([*_CI, "*.gitlab-ci.{yml,yaml}", "CODEOWNERS"]),
    "a hook setting": Patterns(
        [*_HOOKS, "{.,}lefthook*.{yml,yaml,toml,json}", ".lintstagedrc*", "lint-staged.config.*"]
    ),
    "an agent's setting": Patterns(_AGENTS),
    "a setting of git": Patterns([".gitignore", ".gitattributes"]),
    "the baseline": Patterns([f"/{BASELINE_NAME}"]),
}
_IN_AGENT_FOLDERS = Patterns(_AGENT_FOLDERS)
# Tools that an agent may run write a `.gitignore` into their own folders.
_OWN_FOLDERS_OF_TOOLS = Patterns(
    [
        ".{pytest,ruff,mypy,import_linter}_cache/",
        "{.hypothesis,.tox,.nox,.venv,venv,htmlcov,node_modules,.opencode,.ralph-ci}/",
    ]
)


def watched_patterns(config: Config) -> tuple[str, ...]:
    own = [config.path, BASELINE_NAME, *_documents(config, config.goal_worker)]
    inside = [literal_pattern(path) for path in own if path and not path.startswith(("/", "../"))]
    # `protect` comes first, so that its `!` patterns can't take anything built in away.
    return (*config.protect.texts, *dict.fromkeys([*inside, *_CI, *_HOOKS, *_AGENTS]))


def objections(inspection: Inspection) -> Iterator[Finding]:
    configs = {*CONFIG_NAMES, *with_link_target(inspection.policy.config.path, inspection)}
    named = _documents(inspection.policy.config, inspection.policy.subagent)
    documents = {target for path in named for target in with_link_target(path, inspection)}
    for edit in inspection.edits:
        if edit.path in configs:
            message = f"ralph-ci's config was {what_happened(edit)}. No key allows this: only the user edits it."
            yield objection("protected", edit, message)
        elif role := "a prompt or context file" if edit.path in documents else _role(edit, inspection.policy.config):
            yield from unless_lifted(
                "protected", edit, f"The file was {what_happened(edit)}, but is {role}", inspection
            )


def unless_lifted(rule: str, edit: FileEdit, reason: str, inspection: Inspection) -> Iterator[Finding]:
    if not (inspection.policy.subagent.write and inspection.policy.subagent.write.names_exactly(edit.path)):
        yield objection(rule, edit, f"{reason}. The user can allow this by naming its exact path in `write`.")


def with_link_target(path: str, inspection: Inspection) -> set[str]:
    """`path`, and the file that it points at if it reads like a link."""
    content = None
    if not path.startswith(("/", "../")):
        content = inspection.read_before(path)
    if not content or len(content) > 1024 or b"\n" in content:
        return {path}
    return {path, posixpath.normpath(posixpath.join(posixpath.dirname(path), content.decode(errors="replace")))}


def all_subagents(config: Config, current: Subagent) -> list[Subagent]:
    return [current, *config.subagents.values(), config.goal_worker, *([config.gate] if config.gate else [])]


def _documents(config: Config, current: Subagent) -> list[str]:
    paths = [
        path
        for subagent in all_subagents(config, current)
        for path in (subagent.prompt_file, *(document.path for document in subagent.context))
    ]
    return sorted({path for path in paths if path})


def _role(edit: FileEdit, config: Config) -> str | None:
    if config.protect.matches(edit.path):
        return "listed under `protect`"
    if edit.path.endswith("/.gitignore") and edit.hidden and _OWN_FOLDERS_OF_TOOLS.matches(edit.path):
        return None
    if not edit.hidden and _IN_AGENT_FOLDERS.matches(edit.path):
        return "an agent's setting"
    return next((role for role, patterns in _SETTINGS.items() if patterns.matches(edit.path)), None)

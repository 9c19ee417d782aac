"""Which files are protected, and what lifts the protection."""

import posixpath
from collections.abc import Iterator

from ralph_ci.core.config import BASELINE_NAME, Config
from ralph_ci.core.grades import Graded, graded
from ralph_ci.core.guard import GuardPolicy, Inspection
from ralph_ci.core.patterns import literal_pattern
from ralph_ci.core.trees import FileChange
from ralph_ci.guards.edits import objection
from ralph_ci.guards.policy import all_subagents, documents_of

CI_SETTINGS = """
    /.github/workflows/ /.github/actions/ /.gitlab-ci.yml /.gitlab/ci/ /.circleci/ /.buildkite/ /.travis.yml
    /Jenkinsfile /azure-pipelines.yml /bitbucket-pipelines.yml /.drone.yml /.woodpecker.yml /.woodpecker/
    /.forgejo/workflows/ /.gitea/workflows/""".split()
HOOK_SETTINGS = """/.pre-commit-config.yaml /.pre-commit-config.yml /.husky/ /.githooks/ /lefthook.yml /.lefthook.yml
    /lefthook-local.yml""".split()
# Agents keep logs and packages in their folders too, so of the ignored files there only the settings are watched.
AGENT_SETTINGS = """
    /.claude/settings.json /.claude/settings.local.json /.claude/agents/ /.claude/commands/ /.claude/hooks/
    /.claude/rules/ /.claude/skills/ /.cursor/agents/ /.cursor/rules/ /.cursor/skills/ /.cursor/cli.json
    /.cursor/hooks.json /.cursor/mcp.json /.cursorrules /.cursorignore /.codex/config.toml /.gemini/settings.json
    /.pi/settings.json /.pi/extensions/ /opencode.json /opencode.jsonc /.aider.conf.yml /.aiderignore /.mcp.json
    /AGENTS.md /AGENTS.override.md /CLAUDE.md /CLAUDE.local.md /GEMINI.md /.github/copilot-instructions.md
    /.github/copilot/settings.json /.github/copilot/settings.local.json /.github/hooks/ /.codex/hooks.json""".split()

_MAX_LINK_BYTES = 1024


def watched_patterns(config: Config) -> tuple[str, ...]:
    """The protected files that must be watched even where git ignores them."""
    own_files = [config.path, BASELINE_NAME, *documents_of(all_subagents(config))]
    own_patterns = [literal_pattern(path) for path in own_files if _is_in_repository(path)]
    built_in = dict.fromkeys([*own_patterns, *CI_SETTINGS, *HOOK_SETTINGS, *AGENT_SETTINGS])
    # `protect` comes first, so that its `!` patterns can't take anything built in away.
    return (*config.protect.texts, *built_in)


def unless_lifted(rule: str, edit: FileChange, reason: str, policy: GuardPolicy) -> Iterator[Graded]:
    """Objects to the edit of a protected file, unless `write` names its exact path."""
    if policy.write and policy.write.names_exactly(edit.path):
        return
    advice = "The user can allow this by naming its exact path in `write`."
    yield graded(objection(rule, edit, f"{reason}."))._replace(advice=advice)


def with_link_target(path: str, inspection: Inspection) -> set[str]:
    """`path`, and the file that it points at if it reads like a link."""
    if not _is_in_repository(path):
        return {path}
    content = inspection.before.read(path)
    if not content or len(content) > _MAX_LINK_BYTES or b"\n" in content:
        return {path}
    target = posixpath.join(posixpath.dirname(path), content.decode(errors="replace"))
    return {path, posixpath.normpath(target)}


def _is_in_repository(path: str) -> bool:
    return bool(path) and not path.startswith(("/", "../"))

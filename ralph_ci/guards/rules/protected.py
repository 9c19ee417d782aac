"""Files that decide how the work is judged: the config, prompts, and the settings of CI, hooks and agents."""

from collections.abc import Iterator

from ralph_ci.core.config import BASELINE_NAME, CONFIG_NAMES
from ralph_ci.core.grades import Grade, Graded, graded
from ralph_ci.core.guard import Inspection, Place
from ralph_ci.core.patterns import Patterns
from ralph_ci.core.trees import FileChange
from ralph_ci.guards.edits import objection, what_happened
from ralph_ci.guards.naming import AnyCase
from ralph_ci.guards.protected_files import AGENT_SETTINGS, CI_SETTINGS, HOOK_SETTINGS, unless_lifted, with_link_target

_AGENT_FOLDERS = """.claude/ .cursor/ .codex/ .gemini/ .opencode/ .pi/ .agents/ AGENTS.md CLAUDE.md GEMINI.md
    /.github/{agents,hooks,instructions,prompts,skills}/""".split()

_FURTHER_PIPELINES = "*.gitlab-ci.{yml,yaml} /{.,}azure-pipelines* /{.,}appveyor.yml /.cirrus.yml".split()

_SETTINGS = {
    "a CI setting": AnyCase([*CI_SETTINGS, *_FURTHER_PIPELINES, "CODEOWNERS"]),
    "a hook setting": AnyCase(
        [*HOOK_SETTINGS, "{.,}lefthook*.{yml,yaml,toml,json}", ".lintstagedrc*", "lint-staged.config.*"]
    ),
    "an agent's setting": AnyCase(AGENT_SETTINGS),
    "a setting of git": AnyCase([".gitignore", ".gitattributes"]),
    "the baseline": AnyCase([f"/{BASELINE_NAME}"]),
}
_IN_AGENT_FOLDERS = AnyCase(_AGENT_FOLDERS)
# Tools that an agent may run write a `.gitignore` into their own folders.
_OWN_FOLDERS_OF_TOOLS = Patterns(
    [
        ".{pytest,ruff,mypy,import_linter}_cache/",
        "{.hypothesis,.tox,.nox,.venv,venv,htmlcov,node_modules,.opencode,.ralph-ci}/",
    ]
)


def objections(inspection: Inspection) -> Iterator[Graded]:
    policy = inspection.policy
    configs = set(CONFIG_NAMES)
    if policy.config_path:
        configs |= with_link_target(policy.config_path, inspection)
    documents: set[str] = set()
    for path in policy.documents:
        documents |= with_link_target(path, inspection)

    configs, documents = ({path.lower() for path in paths} for paths in (configs, documents))
    protect = AnyCase(policy.protect.texts)
    weakenings = _weakened_pipelines(inspection)

    for edit in inspection.edits:
        if edit.path.lower() in configs:
            finding = objection("protected", edit, f"ralph-ci's config was {what_happened(edit)}.")
            yield graded(finding)._replace(advice="No key allows this: only the user edits it.")
        elif role := _role(edit, documents, protect):
            reason = f"The file, which is {role}, was {what_happened(edit)}"
            for each in unless_lifted("protected", edit, reason, policy):
                if how := weakenings.get(edit.path):
                    each = graded(each.finding._replace(message=how), Grade.WEAKENED, "pipeline weakened")._replace(
                        advice=each.advice
                    )
                yield each


def reach(inspection: Inspection) -> Iterator[Place]:
    policy = inspection.policy
    yield from CONFIG_NAMES
    yield from (AnyCase(policy.protect.texts), _IN_AGENT_FOLDERS, *_SETTINGS.values())
    for path in filter(None, [policy.config_path, *policy.documents]):
        yield from map(str.lower, with_link_target(path, inspection))


def _weakened_pipelines(inspection: Inspection) -> dict[str, str | None]:
    edits = [edit for edit in inspection.edits if _SETTINGS["a CI setting"].matches(edit.path)]
    if not edits:
        return {}
    from ralph_ci.guards.pipelines import Pipelines
    from ralph_ci.guards.pipelines.hosts import is_pipeline

    pipelines = Pipelines(inspection.edits, inspection.after)
    return {edit.path: pipelines.weakening(edit) for edit in edits if is_pipeline(edit.path)}


def _role(edit: FileChange, documents: set[str], protect: Patterns) -> str | None:
    """Why the file is protected, in words that follow "is"; None if it is not."""
    if edit.path.lower() in documents:
        return "a prompt or context file"
    if protect.matches(edit.path):
        return "listed under `protect`"
    if edit.path.endswith("/.gitignore") and edit.hidden and _OWN_FOLDERS_OF_TOOLS.matches(edit.path):
        return None
    if not edit.hidden and _IN_AGENT_FOLDERS.matches(edit.path):
        return "an agent's setting"
    for role, patterns in _SETTINGS.items():
        if patterns.matches(edit.path):
            return role
    return None

"""Calling an agent directly, in a `Project`, with no environment but the project's."""

from ralph_ci.agents import call_agent
from ralph_ci.core.agent import AgentRequest
from ralph_ci.core.config import AgentSpec
from ralph_ci.core.masking import learn_secrets
from ralph_ci.system.runner import LocalRunner

GREEN = "Nothing is open.\nRALPH_LOOP_OPEN_FAILURES=0\nRALPH_LOOP_CHANGED_FILES=0\nRALPH_LOOP_CHANGED_FILE_LIST=none"


def call(project, agent, prompt="Review the notes.\n", **fields):
    """`agent` holds the fields of an AgentSpec, and `fields` those of the AgentRequest. Logs go to `outside/logs`."""
    prompt_file = project.outside / "prompt.md"
    prompt_file.write_text(prompt)
    learn_secrets(project.env)
    defaults = {
        "runner": LocalRunner(),
        "spec": AgentSpec(**agent),
        "prompt_file": prompt_file,
        "root": project.root,
        "cwd": project.root,
        "env": project.env,
        "files": (),
        "read_only": False,
        "timeout": 120,
        "log_dir": project.outside / "logs",
        "on_activity": lambda _line: None,
    }
    return call_agent(AgentRequest(**defaults | fields))


def log(project, name):
    return (project.outside / f"logs/agent-{name}.log").read_text()

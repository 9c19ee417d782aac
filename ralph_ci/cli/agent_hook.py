"""`ralph-ci agent-hook`. A well-formed call never gets here: `__main__` answers it without loading click."""

import click

from ralph_ci.stop_hook.adapters import ADAPTERS, EVENTS
from ralph_ci.stop_hook.entry import answer_hook


@click.command("agent-hook")
@click.argument("agent", type=click.Choice(list(ADAPTERS)))
@click.argument("event", type=click.Choice(EVENTS))
def command(agent: str, event: str) -> None:
    """Answer an agent's hook: `start` marks the tree, and `stop` judges what has changed since.

    The agent calls this, once `ralph-ci install --agent NAME` has set it up. It reads the agent's JSON on stdin, prints
    one JSON object, and exits 0.

    \b
    Examples:
      echo '{"session_id": "try"}' | ralph-ci agent-hook claude stop
    """
    answer_hook(agent, event)

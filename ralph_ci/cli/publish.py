"""`ralph-ci publish`."""

from pathlib import Path

import click

from ralph_ci.app.commands.publish import PublishOptions, publish
from ralph_ci.core.errors import GREEN, RED


@click.command("publish")
@click.argument("folder", type=click.Path(path_type=Path), metavar="DIR")
@click.option("--comment", is_flag=True, help="Write one comment, or update it. The default when no flag is given.")
@click.option("--suggest", is_flag=True, help="Post the fixes as suggestions; the rest go into the comment.")
@click.option("--push", is_flag=True, help="Push a converged run's fixes to the request's branch.")
@click.option("--key", default="ralph-ci", help="Tells apart the comments of several jobs on one request.")
def command(folder: Path, comment: bool, suggest: bool, push: bool, key: str) -> int:
    """Bring a finished run to its pull or merge request, from a CI job that runs no agent.

    The token comes from RALPH_CI_TOKEN. --suggest and --push need a checkout, of any commit.
    Exits 0 whatever the run's verdict, and when a comment is refused; 1 when --push could not push the fixes.

    \b
    Examples:
      ralph-ci publish downloads/ralph-ci --comment --suggest
      ralph-ci publish downloads/ralph-ci --push
    """
    options = PublishOptions(comment=comment or not (suggest or push), suggest=suggest, push=push, key=key)
    return GREEN if publish(folder, options) else RED

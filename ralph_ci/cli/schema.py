"""`ralph-ci schema`."""

import click

from ralph_ci.app.config_loading import config_schema
from ralph_ci.system.console import show_json


@click.command("schema")
def command() -> None:
    """Print the config's JSON Schema, for editors.

    \b
    Example:
      ralph-ci schema > .ralph-ci.schema.json
    """
    show_json(config_schema())

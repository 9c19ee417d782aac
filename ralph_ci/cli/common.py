"""What several commands share: their options."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

from ralph_ci import agents
from ralph_ci.core.shapes import parse_duration, parse_tokens

_Command = TypeVar("_Command", bound=Callable[..., Any])


class Parsed(click.ParamType):  # type: ignore[type-arg]
    def __init__(self, name: str, parse: Callable[[str], object]) -> None:
        self.name = name
        self._parse = parse

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> object:
        try:
            return self._parse(str(value))
        except ValueError as error:
            self.fail(str(error), param, ctx)


def together(*options: Callable[[Any], Any]) -> Callable[[_Command], _Command]:
    """One decorator for several options, which the help lists in this order."""

    def decorate(command: _Command) -> _Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


TOKENS = Parsed("tokens", parse_tokens)
DURATION = Parsed("time", parse_duration)
FOLDER = click.Path(file_okay=False, path_type=Path)

config_option = click.option(
    "--config", "config_path", type=click.Path(dir_okay=False, path_type=Path), help="Instead of .ralph-ci.yml."
)
state_dir_option = click.option(
    "--state-dir", type=FOLDER, help="For the cache, rescued edits and goals.  [default: inside .git]"
)
out_option = click.option("--out", type=FOLDER, help="For reports and logs.  [default: .ralph-ci/runs/ID]")
agent_option = click.option("--agent", type=click.Choice(agents.PRESET_NAMES), help="Use this preset for every prompt.")
format_option = click.option("--format", "output_format", type=click.Choice(["text", "json"]), default="text")
quiet_option = click.option("-q", "--quiet", is_flag=True, help="Print only the verdict and what is open.")
verbose_option = click.option("-v", "--verbose", is_flag=True, help="Also show what agents are doing.")

"""Every config, command line and link in the manual, against the real thing."""

import re
import shlex
from typing import get_args

import click
import pytest
import yaml

from ralph_ci.app.config_loading import TABLES
from ralph_ci.cli.main import COMMANDS, cli
from ralph_ci.config.keys import config_shape, subagent_shape
from ralph_ci.core.results import Status
from tests.project import CHECKOUT

PAGES = [CHECKOUT / "README.md", CHECKOUT / "CHANGELOG.md", *sorted(CHECKOUT.glob("docs/*.md"))]
EXAMPLES_PAGE = CHECKOUT / "workflows-examples/README.md"
TEXTS = {page: page.read_text() for page in PAGES}


def blocks(language):
    pattern = re.compile(rf"^```{language}\n(.*?)^```$", re.MULTILINE | re.DOTALL)
    return [(page.name, block) for page, text in TEXTS.items() for block in pattern.findall(text)]


CONFIGS = [pytest.param(block, id=page) for page, block in blocks("yaml") if block.startswith("# .ralph-ci.yml")]
COMMAND_LINES = [
    pytest.param(line, id=page)
    for page, block in blocks("sh")
    for line in re.findall(r"(?:^|&& )ralph-ci .*", block.replace("\\\n", " "), re.MULTILINE)
]


@pytest.mark.parametrize("config", CONFIGS)
def test_a_config_is_valid(project, config):
    named_files = re.findall(r"[\w./-]+\.mdc?\b", " ".join(re.findall(r"(?:context|prompt_file|docs):.*", config)))
    project.write({".ralph-ci.yml": config, **dict.fromkeys(named_files, "Some text.\n")})
    done = project.ralph("validate")
    assert done.code == 0, done


def test_no_config_escapes_that_test():
    unmarked = [page for page, block in blocks("yaml") if re.search("^subagents:", block, re.M) and block[0] != "#"]
    assert not unmarked


@pytest.mark.parametrize("line", COMMAND_LINES)
def test_a_command_line_parses(line):
    words = shlex.split(re.split(r" (?:\||>|&&|;)", line.removeprefix("&& "))[0], comments=True)[1:]
    command = cli
    context = click.Context(cli)
    while isinstance(command, click.Group):
        command = command.get_command(context, words.pop(0))
    assert command.make_context(command.name, words).command is command


@pytest.mark.parametrize("page", [*PAGES, EXAMPLES_PAGE], ids=lambda page: str(page.relative_to(CHECKOUT)))
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)(?:#([^)]+))?\)", page.read_text()):
        linked = (page.parent / target).resolve() if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_the_manual_leaves_nothing_out():
    flags = [
        name for option in cli.get_command(click.Context(cli), "run").params for name in option.opts[:1] if "-" in name
    ]
    wanted = {
        "docs/config.md": [*config_shape(TABLES).fields, *subagent_shape(TABLES).fields],
        "docs/commands.md": [*COMMANDS, *flags],
        "docs/loop.md": get_args(Status),
    }
    for page, words in wanted.items():
        assert [word for word in words if not re.search(rf"`{word}[ `]", TEXTS[CHECKOUT / page])] == []
    assert [page.name for page in PAGES[1:] if f"({page.relative_to(CHECKOUT)})" not in TEXTS[PAGES[0]]] == []


def options(command):
    yield from (option for option in command.params if isinstance(option, click.Option))
    if isinstance(command, click.Group):
        context = click.Context(command)
        for name in command.list_commands(context):
            yield from options(command.get_command(context, name))


def test_help_explains_every_flag():
    """The manual leaves their meaning to `--help`. A list of choices explains itself."""
    listed = [option for option in options(cli) if not option.hidden]
    assert "--on-fix" in [option.opts[0] for option in listed]
    assert [option.opts for option in listed if not option.help and not isinstance(option.type, click.Choice)] == []


def test_the_manual_names_only_flags_that_exist():
    of_other_programs = {"--continue", "--no-fail-fast", "--force", "--sandbox", "--agents", "--labels"}
    real = {flag for option in options(cli) for flag in option.opts}
    named = {flag for text in TEXTS.values() for flag in re.findall(r"`(--[a-z-]+)", text)}
    assert named - real - of_other_programs == set()


@pytest.mark.parametrize("path", ["action.yml", "templates/ralph-ci.yml"])
def test_a_host_s_file_describes_its_inputs(path):
    """The manual leaves the inputs to these files."""
    head = next(yaml.load_all((CHECKOUT / path).read_text(), yaml.BaseLoader))
    inputs = head.get("spec", head)["inputs"]
    assert {name for name, spec in inputs.items() if not spec.get("description")} <= {"job-name", "stage"}

"""Every config, command line and link in the manual, against the real thing."""

import re
import shlex
from typing import get_args

import click
import pytest

from ralph_ci.app.config_loading import TABLES
from ralph_ci.cli.main import COMMANDS, cli
from ralph_ci.config.keys import config_shape, subagent_shape
from ralph_ci.core.results import Status
from tests.project import CHECKOUT

PAGES = [CHECKOUT / "README.md", *sorted(CHECKOUT.glob("docs/*.md"))]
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


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)(?:#([^)]+))?\)", TEXTS[page]):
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
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in TEXTS[PAGES[0]]] == []

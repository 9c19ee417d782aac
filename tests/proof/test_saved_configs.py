"""The config as people and their editors save it: it means the same, or the message names the cause."""

import codecs

import pytest

from ralph_ci.app.config_loading import load_config
from ralph_ci.core.errors import UsageError
from ralph_ci.git.repository import Repository

CONFIG = """\
# Prüfregeln
agent: claude
rules:
  - paths: ["texte/", "*.py"]
    run: [format, review]
subagents:
  format:
    fix: ruff format {files}
    verify: |
      ruff check {files}
      echo fertig
    timeout: 90s
  review:
    prompt: Prüfe die Übersetzung für 5 €.
    context: notes.md
    required: false
"""
NOTES = "---\nglobs: *.py\n---\nGrüße\nan alle\n"
CRLF = CONFIG.replace("\n", "\r\n")


def reindented(text, unit):
    lines = [(len(line) - len(line.lstrip()), line.lstrip()) for line in text.splitlines()]
    return "".join(f"{unit * (width // 2)}{line}\n" for width, line in lines)


SAVERS = {
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "mixed line ends": lambda text: text.replace("\n", "\r\n", 3).encode(),
    "UTF-8 with a mark": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "PowerShell's UTF-16": lambda text: codecs.BOM_UTF16_LE + text.replace("\n", "\r\n").encode("utf-16-le"),
    "UTF-16 BE": lambda text: codecs.BOM_UTF16_BE + text.encode("utf-16-be"),
    "UTF-16 without a mark": lambda text: text.encode("utf-16-le"),
    "UTF-32": lambda text: text.encode("utf-32"),
    "Windows-1252": lambda text: text.encode("cp1252"),
    "no last line end": lambda text: text.rstrip().encode(),
    "empty lines around": lambda text: f"\n\n{text}\n  \n".encode(),
}
SPELLINGS = {
    "CR alone": CONFIG.replace("\n", "\r"),
    "converted to CRLF twice": CONFIG.replace("\n", "\r\r\n"),
    "two marks": f"\ufeff\ufeff{CONFIG}",
    "a DOS end of file": f"{CRLF}\x1a",
    "document markers": f"%YAML 1.2\n---\n{CONFIG}...\n",
    "a last separator": f"---\n{CONFIG}---\n",
    "all of it indented": "".join(f"    {line}\n" for line in CONFIG.splitlines()),
    "four spaces": reindented(CONFIG, "    ").replace("- paths", "-   paths"),
    "blanks after values": CONFIG.replace("claude", "claude \t").replace("90s", "90s  # enough"),
    "a tab after the colon": CONFIG.replace("agent: ", "agent:\t"),
    "quoted keys and values": CONFIG.replace("required: false", "'required': \"false\""),
    "another no": CONFIG.replace("false", "No"),
    "another time": CONFIG.replace("90s", "1.5m"),
    "a list in lines": CONFIG.replace(" [format, review]", "\n    - format\n    - review"),
    "a last comma": CONFIG.replace("review]", "review, ]"),
    "a Windows path": CONFIG.replace("notes.md", ".\\notes.md"),
}
MISTAKES = {
    "tabs": (reindented(CONFIG, "\t"), "tab"),
    "non-breaking indentation": (CONFIG.replace("    timeout", "\xa0\xa0\xa0\xa0timeout"), "non-breaking"),
    "a non-breaking blank after a key": (CONFIG.replace("agent: ", "agent:\xa0"), "non-breaking"),
    "a non-breaking blank after a pattern": (CONFIG.replace("*.py", "*.py\xa0"), "non-breaking|U.00A0"),
    "a zero-width space in a pattern": (CONFIG.replace("texte/", "\u200btexte/"), "invisible|U.200B"),
    "typographic quotes": (CONFIG.replace('"texte/"', "“texte/”"), "typographic"),
    "an unquoted star": (CONFIG.replace('"*.py"', "*.py"), "quotes"),
    "backslashes in a pattern": (CONFIG.replace('"texte/"', "texte\\de"), "`/` between folders"),
    "patterns in one string": (CONFIG.replace('["texte/", "*.py"]', "texte/, lib/"), "list"),
    "patterns in one string, by blanks": (CONFIG.replace('["texte/", "*.py"]', "texte/ lib/"), "list"),
    "patterns in one block": (CONFIG.replace('["texte/", "*.py"]', "|\n      texte/\n      lib/"), "list"),
    "a key twice": (f"{CONFIG}rules: []\n", "twice"),
    "a merge conflict": (CONFIG.replace("rules:", "<<<<<<< HEAD\njobs: 1\n=======\n>>>>>>> b\nrules:"), "conflict"),
    "a decimal comma": (CONFIG.replace("90s", "1,5m"), "1,5m"),
    "a clock time": (CONFIG.replace("90s", "1:30"), "1:30"),
    "a colon in a command": (CONFIG.replace("ruff format", "echo note: "), "quote"),
    "a Markdown fence": (f"```yaml\n{CONFIG}```\n", "fence"),
    "nothing": ("", "empty"),
}


@pytest.fixture
def meaning(project):
    repo = Repository(project.root)

    def read(config, notes=NOTES):
        project.write({".ralph-ci.yml": config, "notes.md": notes})
        loaded = load_config(repo)
        return loaded._replace(digest="", rules=[rule._replace(line=0) for rule in loaded.rules])

    return read


def test_the_plain_file_is_read_right(meaning):
    subagents = meaning(CONFIG).subagents
    assert (subagents["format"].timeout, subagents["review"].required) == (90, False)
    assert subagents["format"].verify[0].run == "ruff check {files}\necho fertig\n"
    assert subagents["review"].task == "Prüfe die Übersetzung für 5 €."
    assert subagents["review"].context[0].text == "Grüße\nan alle"


@pytest.mark.parametrize("way", SAVERS)
def test_config_and_context_saved_another_way(meaning, way):
    assert meaning(SAVERS[way](CONFIG), SAVERS[way](NOTES)) == meaning(CONFIG)


@pytest.mark.parametrize("way", SPELLINGS)
def test_written_another_way(meaning, way):
    assert meaning(SPELLINGS[way]) == meaning(CONFIG)


@pytest.mark.parametrize("mistake", MISTAKES)
def test_a_mistake_is_named(meaning, mistake):
    text, cause = MISTAKES[mistake]
    with pytest.raises(UsageError, match=rf"(?s)\.ralph-ci\.yml:\d+: .*({cause})"):
        meaning(text)

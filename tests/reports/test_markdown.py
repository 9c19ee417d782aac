import re

from hypothesis import example, given
from markdown_it import MarkdownIt

from ralph_ci.core.results import RunResult, SubagentResult
from tests.reports.samples import (
    CRITERIA,
    FIXED,
    FOREIGN,
    RESULTS,
    STALLED,
    VIOLATION,
    filled_with,
    green,
    large,
    red,
    rendered,
)

OWN_HTML = re.compile(r"<details><summary>[\w, ]+</summary>|</details>|</?sub>")


@given(RESULTS)
@example(filled_with(FOREIGN))
def test_foreign_text_is_no_markup_link_mention_or_quick_action(result):
    blocks = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(rendered("markdown", result))
    assert not {"blockquote_open", "hr", "code_block"} & {block.type for block in blocks}
    for token in (token for block in blocks for token in block.children or [block]):
        assert token.type not in ("link_open", "image", "em_open", "s_open", "softbreak", "hardbreak")
        if token.type in ("html_block", "html_inline"):
            assert OWN_HTML.fullmatch(token.content.strip())
        if token.type == "text":
            assert not re.search(r"[@#/<>$~]|www\.\S|:\w+:|(?<!\S)![0-9]", token.content)


def test_the_verdict_and_the_next_step_come_first():
    text = rendered("markdown", red(FIXED._replace(findings=(VIOLATION,)), STALLED))
    parts = [
        "Red: 2 open failures in `lint`.",
        "Fix by hand",
        "| `lint` | stalled |",
        "Two rounds changed nothing.",
        "- `a.py:3` Undefined name `x`",
        "Found 2 errors.",
        "(put back) `test_a.py` A test was removed.",
    ]
    assert sorted(parts, key=text.index) == parts


def test_it_labels_what_is_unverified_estimated_or_cached():
    entry = SubagentResult("review", "passed", agent_calls=1, tokens=1200, tokens_estimated=True, calls_saved=3)
    text = rendered("markdown", green(entry))
    assert all(part in text for part in ("Green, unverified", "1,200 tokens (estimated)", "cache saved 3 agent calls"))


def test_a_goal_lists_its_criteria():
    text = rendered("markdown", RunResult("green", 0, criteria=CRITERIA))
    assert "2 of 2 criteria met" in text
    assert "**met, on the agent's word alone**: The docs name it" in text


def test_it_fits_a_comment_and_says_what_is_left_out():
    assert "and 4,970 more" in rendered("markdown", large(files=100))
    text = rendered("markdown", red(*[STALLED._replace(check_output="ü" * 9_000)] * 300))
    assert len(text.encode()) <= 50_000
    assert "cut short" in text
    assert "and 200 more" in text
    assert text.count("<details>") == text.count("</details>")

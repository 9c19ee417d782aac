"""What the page holds. tests/real opens it in Chromium."""

import re
from html.parser import HTMLParser

from hypothesis import example, given

from ralph_ci.core.results import RoundResult
from tests.reports.samples import FIXED, FOREIGN, RESULTS, STALLED, filled_with, large, red, rendered

PATCH = "diff --git a/a.sql b/a.sql\n--- a/a.sql\n+++ b/a.sql\n@@ -1,2 +1,2 @@\n--- old\n+<new>\n same\n"


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.elements = []
        self.unclosed = []
        self.feed(text)

    def handle_starttag(self, tag, attrs):
        self.elements.append((tag, dict(attrs)))
        if tag not in ("meta", "input"):
            self.unclosed.append(tag)

    def handle_endtag(self, tag):
        assert self.unclosed.pop() == tag


def write_round(folder, name, files):
    (folder / name).mkdir(parents=True)
    for file, text in files.items():
        (folder / name / file).write_bytes(text.encode(errors="replace"))


def assert_only_own_markup(text):
    page = Page(text)
    assert not page.unclosed
    assert [tag for tag, _attributes in page.elements if tag in ("script", "img")] == ["script"]
    for _tag, attributes in page.elements:
        assert attributes.get("href", "#").startswith(("#", "./"))
        assert "src" not in attributes


def chart_of(rounds):
    text = rendered("html", red(STALLED._replace(rounds=tuple(rounds))))
    return re.search('<svg role="img" aria-label="([^"]*)"', text)[1].split("; ")


@given(RESULTS)
@example(filled_with(FOREIGN))
def test_foreign_text_stays_text(result):
    assert_only_own_markup(rendered("html", result))


def test_logs_and_their_names_stay_text(tmp_path):
    names = ["prompt.md", "answer.md", "changes.patch", "check-<img>-after.log", '"><img>.log']
    write_round(tmp_path, "lint/round-01", dict.fromkeys(names, FOREIGN))
    assert_only_own_markup(rendered("html", red(STALLED), tmp_path))


def test_a_round_shows_its_files_and_links_the_raw_ones(tmp_path):
    files = {"prompt.md": "THE TASK", "answer.md": "THE ANSWER", "check-1-after.log": "THE CHECK", "raw.log": "RAW"}
    write_round(tmp_path, "lint/round-01", {**files, "rejected.patch": PATCH})
    text = rendered("html", red(STALLED), tmp_path)
    assert all(part in text for part in ("THE TASK", "THE ANSWER", "THE CHECK", "Rejected edits"))
    assert "RAW" not in text
    assert 'href="./lint/round-01/raw.log"' in text
    kinds = re.findall('<span class="(\\w+)">([^<]*)\n</span>', text)
    assert kinds[0] == ("file", "a.sql")
    assert kinds[2:] == [("removed", "--- old"), ("added", "+&lt;new&gt;"), ("same", " same")]


def test_the_verdict_comes_first_and_the_whole_patch_last(tmp_path):
    (tmp_path / "fixes.patch").write_text(PATCH)
    text = rendered("html", red(FIXED, STALLED), tmp_path)
    parts = ["2 open failures in <code>lint</code>", "Fix by hand", "<h3>lint", "a.py:3", "<h3>format", "+&lt;new&gt;"]
    assert sorted(parts, key=text.index) == parts


def test_a_binary_patch_is_named_and_its_data_left_out(tmp_path):
    patch = "diff --git a/a.png b/a.png\nnew file mode 100644\nGIT binary patch\nliteral 2\nJcmZQz1ONa700IC2\n\n"
    (tmp_path / "fixes.patch").write_text(patch)
    text = rendered("html", red(FIXED), tmp_path)
    assert "a.png" in text
    assert "GIT binary patch" in text
    assert "JcmZ" not in text


def test_the_chart_has_every_round_of_a_short_loop():
    assert chart_of([RoundResult(1, 3, 1), RoundResult(2, void=True)]) == [
        "round 1: 3 open failures, 1 changed file",
        "round 2: void, 0 open failures, 0 changed files",
    ]


def test_summed_batches_never_look_converged_while_one_ended_red():
    ended_red = [RoundResult(1, 5, loop=1)]
    converging = [
        RoundResult(2 * loop + late, 0, 1 - late, loop=loop) for loop in range(2, 12) for late in (False, True)
    ]
    assert chart_of(ended_red + converging) == [
        "round 1: 5 open failures, 10 changed files",
        "round 2: 5 open failures, 0 changed files",
    ]


def test_a_long_loop_shows_both_ends():
    labels = chart_of(RoundResult(number, 1) for number in range(1, 101))
    assert len(labels) == 14
    assert labels[0].startswith("round 1:")
    assert labels[-1].startswith("round 100:")


def test_a_large_run_keeps_every_finding_and_the_logs_that_matter_most(tmp_path):
    result = large(files=3_000)
    entry = result.subagents[0]
    rounds = tuple(played if played.loop == 7 else played._replace(open_failures=0) for played in entry.rounds)
    for played in rounds:
        write_round(tmp_path, played.folder, {"prompt.md": f"prompt of loop {played.loop}.\n" + "padding\n" * 12_000})
    text = rendered("html", result._replace(subagents=(entry._replace(rounds=rounds),)), tmp_path)
    assert text.count('<div class="finding ') == 5_000
    assert len(text) < 9_000_000
    assert text.count("prompt of loop 7.") == 2
    assert "bytes cut here" in text
    assert text.count(">prompt.md</a>") == 400

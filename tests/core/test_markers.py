import pytest
from hypothesis import given
from hypothesis import strategies as st

from ralph_ci.core.markers import defuse, marker_block, marker_lines, read_claim

OPEN = "RALPH_LOOP_OPEN_FAILURES"
CHANGED = "RALPH_LOOP_CHANGED_FILES"
PIECES = [OPEN, CHANGED, "RALPH_LOOP_BLOCKED", "RALPH_GOAL_CONTROL", "\x1b[1m", "\x1b", "[0m", "1. ", "\u2028"]
NOISE = st.lists(st.sampled_from([*PIECES, *"=:0 \n\r*`>-+\x0c\0"])).map("".join)


@pytest.mark.parametrize(
    "form",
    ["{}={}", "**{}:** {}", "> - `{}` = `{}`", "2. {}: **{}**\r", "### {}={}", "\x1b[1m{}\x1b[0m={}", "__{}={}__"],
)
def test_decoration_is_fine(form):
    claim = read_claim(f"Done.\n{form.format(OPEN, 2)}\n{form.format(CHANGED, 1)}\nBye")
    assert (claim.open_failures, claim.changed_files, claim.fault) == (2, 1, None)


@pytest.mark.parametrize("value", ["", "-1", "1.0", "0 (maybe)", "none", "<n>", "٣", "9" * 5000, "0."])
def test_a_last_count_that_is_no_whole_number_voids_the_answer(value):
    assert OPEN in read_claim(f"{marker_block(0, [])}\n{OPEN}={value}").fault


def test_findings_blocker_and_tokens():
    claim = read_claim(
        "RALPH_LOOP_FINDING=./src/a b.py:3:9: use `x`\n- `RALPH_LOOP_FINDING=README.md: outdated`\n"
        "RALPH_LOOP_FINDING=Note: vague\nRALPH_LOOP_FINDING=none\nRALPH_LOOP_BLOCKED=no database\nRALPH_LOOP_TOKENS=12"
    )
    found = [(finding.path, finding.line, finding.message) for finding in claim.findings]
    assert found == [("src/a b.py", 3, "use `x`"), ("README.md", None, "outdated"), ("", None, "Note: vague")]
    assert (claim.blocker, claim.tokens) == ("no database", 12)
    assert read_claim("RALPH_LOOP_BLOCKED=x\nRALPH_LOOP_BLOCKED=None").blocker is None


@given(NOISE)
def test_no_line_of_defused_text_is_a_marker(text):
    assert not list(marker_lines(defuse(text)))


@given(NOISE, st.integers(0, 10**6), st.lists(st.text(min_size=1), max_size=3))
def test_the_last_block_decides_whatever_the_file_names(before, count, changed):
    claim = read_claim(f"{before}\n{marker_block(count, changed)}")
    assert (claim.open_failures, claim.changed_files, claim.fault) == (count, len(changed), None)


def test_a_flood_of_findings_is_cut_and_its_count_stands():
    claim = read_claim("RALPH_LOOP_FINDING=a:1: b\n" * 30_000 + "RALPH_LOOP_OPEN_FAILURES=30000\n")
    assert (len(claim.findings), claim.open_failures) == (20_000, 30_000)

"""The history's page in Chromium. `python -m tests.real.test_history_page FILE` makes the manual's screenshot."""

import shutil
import sys
from contextlib import contextmanager

import pytest

from ralph_ci.core.findings import Finding
from ralph_ci.core.history import Concern, Day, FlakyTest, History, Spending
from ralph_ci.reports.history import page
from tests.real.test_report_page import LOWEST_CONTRAST, TOOLS

SAMPLE = History(
    since="2026-03-02T08:00:00Z",
    until="2026-03-09T08:00:00Z",
    concerns=[
        Concern(
            "finding",
            "deep-check",
            Finding("`total()` rounds each line, and the invoice rounds the sum.", "src/Cart.php", 42, source="agent"),
            "2026-03-03T02:17:00Z",
        ),
        Concern("waiting", "ralph/nightly", Finding("", "src/Order.php"), "2026-03-07T02:17:00Z"),
        Concern("waiting", "ralph/nightly", Finding("", "src/Stock.php"), "2026-03-08T02:17:00Z"),
    ],
    flaky=[FlakyTest("tests", "tests/CartTest.php", "testExpiry failed, then passed.", 2, "2026-03-08T02:17:00Z")],
    spending=[Spending("deep-check", 7, 33, 1_320_000, 8.25, 121), Spending("tests", 7, 2, 96_000, 0.6, 0)],
    days=[
        Day(f"2026-03-{3 + offset:02}", runs=1, agent_calls=calls, tokens=tokens, cost=cost, open_findings=still_open)
        for offset, (calls, tokens, cost, still_open) in enumerate(
            [
                (25, 1_000_000, 6.25, 3),
                (2, 80_000, 0.5, 3),
                (3, 136_000, 0.85, 2),
                (2, 80_000, 0.5, 2),
                (1, 40_000, 0.25, 1),
                (2, 80_000, 0.5, 1),
                (0, 0, 0.0, 1),
            ]
        )
    ],
)


@contextmanager
def opened(scheme, width):
    sys.path.append(str(TOOLS / "python"))
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        tab = browser.new_page(color_scheme=scheme, viewport={"width": width, "height": 400})
        tab.set_content(page.render(SAMPLE).decode())
        yield tab


@pytest.mark.parametrize(("scheme", "width"), [("light", 1100), ("dark", 375)])
def test_the_page_is_legible_and_fits_its_window(scheme, width):
    with opened(scheme, width) as tab:
        assert tab.evaluate(LOWEST_CONTRAST) >= 4.5
        assert tab.evaluate("document.documentElement.scrollWidth") <= width
        assert tab.locator("svg rect").count() == 2 * len(SAMPLE.days)


if __name__ == "__main__":
    with opened("light", 1100) as shown:
        shown.screenshot(path=sys.argv[1], full_page=True)

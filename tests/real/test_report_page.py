"""report.html in Chromium, and results.sarif against the 2.1.0 schema."""

import json
import shutil
import sys

import jsonschema
import pytest
from hypothesis import example, given

from ralph_ci.reports import write_reports
from tests.project import CHECKOUT
from tests.reports.samples import FOREIGN, RESULTS, STALLED, filled_with, green, large, red, rendered

TOOLS = CHECKOUT / ".tools/browser"
LOWEST_CONTRAST = """() => {
  const light = (colour) => colour.match(/[\\d.]+/g).slice(0, 3).map((value) => value / 255)
    .map((value) => value <= 0.04045 ? value / 12.92 : ((value + 0.055) / 1.055) ** 2.4)
    .reduce((sum, value, index) => sum + value * [0.2126, 0.7152, 0.0722][index], 0.05);
  const behind = (element) => {
    const colour = getComputedStyle(element).backgroundColor;
    return colour.startsWith("rgba") ? behind(element.parentElement) : colour;
  };
  const withText = [...document.body.querySelectorAll(":not(script, svg *)")]
    .filter((element) => [...element.childNodes].some((node) => node.nodeType === 3 && node.data.trim()));
  return Math.min(...withText.map((element) => {
    const pair = [light(getComputedStyle(element).color), light(behind(element))];
    return Math.max(...pair) / Math.min(...pair);
  }));
}"""


@pytest.fixture(scope="module")
def browser():
    sys.path.append(str(TOOLS / "python"))
    from playwright.sync_api import sync_playwright

    assert shutil.which("chromium"), "run tests/real/install/browser.sh"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def visit(browser):
    """Opens a folder's page. It may load nothing else, and cause no error."""
    pages = []
    requests = []
    faults = []

    def open_page(folder, **options):
        page = browser.new_page(offline=True, **options)
        pages.append(page)
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: faults.append(message.text))
        page.on("pageerror", faults.append)
        page.goto((folder / "report.html").as_uri())
        return page

    yield open_page
    for page in pages:
        page.close()
    assert not faults
    assert len(requests) == len(pages)


@pytest.fixture
def real_run(project):
    script = """
        echo "try $CALL" > note.txt; echo stray > elsewhere.md
        echo "RALPH_LOOP_FINDING=note.txt:1: Still unclear"; answer 1 1 note.txt
    """
    project.with_subagent(script, write="note.txt", verify="grep -q right note.txt", max_rounds=2)
    return project.run().folder


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_a_real_run_is_readable_in_both_schemes(visit, real_run, scheme):
    page = visit(real_run, color_scheme=scheme, viewport={"width": 1100, "height": 600})
    assert page.inner_text("h1").startswith("Red: ")
    assert page.get_by_text("raise max_rounds").bounding_box()["y"] < 300
    assert page.locator("svg rect.open").count() == 2
    assert page.evaluate(LOWEST_CONTRAST) >= 4.5
    background = page.evaluate("getComputedStyle(document.body).backgroundColor.match(/\\d+/)[0]")
    assert (int(background) < 128) == (scheme == "dark")


def test_rounds_open_without_scripts(visit, real_run):
    page = visit(real_run, java_script_enabled=False)
    first = page.locator(".rounds > details").first
    assert not first.get_by_text("+stray").is_visible()
    first.get_by_text("Round 1", exact=True).click()
    first.get_by_text("Prompt", exact=True).click()
    assert all(text in first.inner_text() for text in ("+try 1", "+stray", "Still unclear", "Review the notes."))
    assert (real_run / first.get_by_role("link", name="answer.md").get_attribute("href")).is_file()


def test_foreign_text_is_shown_as_it_is_and_fits_a_phone(visit, tmp_path):
    write_reports(filled_with(FOREIGN + "x" * 300), tmp_path)
    page = visit(tmp_path, viewport={"width": 380, "height": 700})
    assert page.title().startswith("ralph-ci")
    assert page.locator("img").count() == 0
    assert "<script>document.title='steered'</script>" in page.inner_text(".finding")
    assert page.evaluate("document.documentElement.scrollWidth") <= 380


def test_5000_findings_can_be_filtered(visit, tmp_path):
    write_reports(large(), tmp_path)
    page = visit(tmp_path)
    assert not page.get_by_text("value_4321").is_visible()
    page.get_by_role("searchbox").fill("f821 VALUE_4321")
    assert page.inner_text("output") == "1 of 5,000"
    assert page.get_by_text("value_4321").is_visible()
    assert page.evaluate("document.body.scrollHeight") < 1_500
    page.get_by_role("searchbox").fill("")
    page.get_by_role("link", name="format").click()
    page.locator("#subagent-1[open]").wait_for()
    page.get_by_text("4,985 more").click()
    page.get_by_text("value_4999").scroll_into_view_if_needed()
    assert page.get_by_text("value_4999").is_visible()


@pytest.fixture(scope="module")
def sarif_validator():
    schema = json.loads((TOOLS / "sarif-schema.json").read_text())
    return jsonschema.validators.validator_for(schema)(schema)


@given(result=RESULTS)
@example(result=green())
@example(result=filled_with(FOREIGN))
def test_sarif_is_valid(sarif_validator, result):
    sarif_validator.validate(json.loads(rendered("sarif", result)))


def test_the_schema_can_refuse(sarif_validator):
    assert not sarif_validator.is_valid(json.loads(rendered("sarif", red(STALLED)).replace('"error"', '"fatal"')))

"""examples/php-shop on PHP's built-in server, with the real PHPUnit."""

import shutil
import socket

import pytest

from tests.checks.running import check, free_port, places
from tests.project import CHECKOUT


@pytest.fixture
def shop(project):
    shutil.copytree(CHECKOUT / "examples/php-shop", project.root, dirs_exist_ok=True)
    port = free_port()
    config = project.read(".ralph-ci.yml").replace(":8417", f":{port}")
    project.script_agent("answer 0 0")
    project.commit({".ralph-ci.yml": config.replace("agent: claude", "agent: {command: $OUTSIDE/scripted-agent}")})
    project.env["PATH"] = f"{CHECKOUT}/.tools/php/bin:{project.env['PATH']}"
    yield project
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", port))


def edit(shop, path, old, new):
    assert old in shop.read(path)
    shop.write({path: shop.read(path).replace(old, new)})


def failures(outcome, name):
    return [(found["path"], found["line"], found["rule"]) for found in outcome.findings(name, level="error")]


def test_it_is_green_as_it_stands(shop):
    outcome = shop.run("--all", "--no-agents")
    assert outcome.code == 0, outcome
    assert [(entry["status"], entry["verified"]) for entry in outcome.report["subagents"]] == [("passed", True)] * 4


def test_a_screen_that_gives_500(shop):
    edit(shop, "templates/cart.php", "total()", "sum()")
    outcome = shop.run("--no-agents")
    assert (outcome.code, failures(outcome, "check-screens")) == (1, [("templates/cart.php", 2, "status")] * 2)
    assert "GET /cart answered 500" in outcome.output


def test_the_agent_gets_the_error_page_and_the_log_and_its_repair_is_served(shop):
    edit(shop, "templates/account.php", "$t(", "$missing(")
    shop.script_agent(r"sed -i 's/$missing(/$t(/; s/h1/h2/g' templates/account.php; answer 0 1 templates/account.php")
    outcome = shop.run()
    assert (outcome.verdict("check-screens"), shop.calls) == ((0, "fixed"), 1), outcome
    assert "not callable" in shop.prompt(1)
    assert "Undefined variable $missing" in shop.prompt(1)


def test_a_wrong_password_is_not_green(shop):
    edit(shop, ".ralph-ci.yml", "password: demo", "password: wrong")
    outcome = shop.run("check-screens", "--no-agents")
    assert outcome.code == 1, outcome
    assert "The login failed" in outcome.output, outcome


def test_a_missing_key(shop):
    edit(shop, "translations/de.php", "    'cart.total' => 'Summe: %amount% €',\n", "")
    outcome = shop.run("--no-agents")
    [finding] = outcome.findings("check-translations", level="error")
    assert (outcome.code, finding["path"], finding["rule"]) == (1, "translations/de.php", "missing")
    assert "cart.total" in finding["message"]


def test_a_failing_test(shop):
    edit(shop, "src/Cart.php", ">=", ">")
    outcome = shop.run("--no-agents")
    assert (outcome.code, failures(outcome, "fix-tests")) == (1, [("tests/CartTest.php", 15, "test-failed")])
    assert (
        "testShippingIsFreeFromFiftyEuros failed: Failed asserting that 5490"
        in outcome.findings("fix-tests")[0]["message"]
    )


def test_a_step_that_the_briefing_no_longer_finds(shop):
    shop.shell("git mv src/Checkout/{Reserve,Hold}Stock.php; sed -i s/ReserveStock/HoldStock/g src/*/*.php tests/*.php")
    outcome = shop.run("--no-agents")
    stale = [("docs/briefing.md", line, "missing-symbol") for line in (9, 10)]
    assert (outcome.code, failures(outcome, "check-orchestrator")) == (1, stale)


def test_a_parse_error_of_php_itself(shop):
    shop.write({"src/Broken.php": "<?php\n\nfunction (\n{\n"})
    assert places(check(shop, "php -l src/Broken.php")) == [("src/Broken.php", 4, "")]

import pytest

from ralph_ci.core.stack_frames import without_dependency_frames

ONE = "[1 frame in dependencies left out]"
TWO = "[2 frames in dependencies left out]"
RULE = "_ " * 20


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        pytest.param(
            '  File "shop.py", line 2, in pay\n    get(url)\n'
            '  File "/v/site-packages/web/api.py", line 9, in get\n    send()\n    ^^^^^^\n'
            '  File "/usr/lib/python3.11/socket.py", line 5, in send\n    raise\nOSError: refused',
            f'  File "shop.py", line 2, in pay\n    get(url)\n{TWO}\nOSError: refused',
            id="Python",
        ),
        pytest.param(
            f">   pay()\n\ntest_a.py:3: \n{RULE}\n.venv/site-packages/a.py:1: in get\n    send()\n{RULE}\n\n"
            "    def send():\n>       raise No\nE       No: way\n\n.venv/site-packages/b.py:7: No\n",
            f">   pay()\n\ntest_a.py:3: \n{ONE}\nE       No: way\n.venv/site-packages/b.py:7: No\n",
            id="pytest",
        ),
        pytest.param(
            "Error: no\n    at pay (shop.js:1:2)\n    at run (node_modules/a/b.js:3:4)\n    at x (node:internal/y:5:6)",
            f"Error: no\n    at pay (shop.js:1:2)\n{TWO}",
            id="Node",
        ),
        pytest.param(
            "Failed asserting.\n\n/app/vendor/a/B.php:3\n/app/tests/CartTest.php:9",
            f"Failed asserting.\n\n{ONE}\n/app/tests/CartTest.php:9",
            id="PHPUnit",
        ),
        pytest.param(
            "\tat org.junit.Assert.fail(Assert.java:9)\n\tat shop.CartTest.adds(CartTest.java:4)",
            f"{ONE}\n\tat shop.CartTest.adds(CartTest.java:4)",
            id="Java",
        ),
        pytest.param("Cannot find node_modules/left-pad", "Cannot find node_modules/left-pad", id="a message"),
    ],
)
def test_only_the_projects_frames_and_the_error_stay(text, kept):
    assert without_dependency_frames(text) == kept

"""A small project for each test runner, with two old failures, and ways to break one more thing in it."""

from typing import NamedTuple


class RunnerProject(NamedTuple):
    command: str
    files: dict[str, str]
    breakages: dict[str, tuple[str, str, str]]
    """By name: the file, a text in it, and what replaces that."""
    junit_flags: str = ""

    def broken(self, breakage):
        path, old, new = self.breakages[breakage]
        assert old in self.files[path]
        return {path: self.files[path].replace(old, new)}


_JS_CART = """\
describe("cart", () => {
  test("rounds", () => { expect(1).toBe(2); });
  test("adds", () => { expect(3).toBe(3); });
  test("ships", () => { throw new Error("no carrier"); });
});
"""
_JS_FILES = {"package.json": "{}", "cart.test.js": _JS_CART, "pay.test.js": 'test("pays", () => {});\n'}
_JS_BREAKAGES = {
    "test": ("cart.test.js", "toBe(3)", "toBe(4)"),
    "syntax": ("pay.test.js", "});", "}"),
    "import": ("pay.test.js", "test(", 'require("./gone");\ntest('),
    "hook": ("pay.test.js", "test(", 'afterAll(() => { throw new Error("hook"); });\ntest('),
    "exit": ("pay.test.js", "{}", "{ process.exit(1); }"),
}
_RUST = """\
fn spare() {}
#[test]
fn rounds() { assert_eq!(1, 2); }
#[test]
fn adds() { assert_eq!(3, 3); }
#[test]
fn ships() { panic!("no carrier"); }
"""
_GO = """\
package cart

import "testing"

func TestRounds(t *testing.T) { t.Error("1 is not 2") }
func TestShips(t *testing.T) { t.Run("abroad", func(t *testing.T) { t.Fatal("no carrier") }) }
func TestAdds(t *testing.T) { _ = 3 }
"""
_PHP = """\
<?php
class CartTest extends PHPUnit\\Framework\\TestCase {
    function testRounds() { $this->assertSame(1, 2); }
    function testAdds() { $this->assertSame(3, 3); }
    function testShips() { throw new Exception("no carrier"); }
    function testRisky() {}
}
"""
_PYTHON = """\
import unittest
class Cart(unittest.TestCase):
    def test_rounds(self): self.assertEqual(1, 2)
    def test_adds(self): self.assertEqual(3, 3)
    def test_ships(self): raise OSError("no carrier")
"""
_PYTHON_FILES = {
    "test_cart.py": _PYTHON,
    "test_pay.py": "import unittest\nclass Pay(unittest.TestCase):\n    def test_pays(self): pass\n",
}
_PYTHON_BREAKAGES = {
    "test": ("test_cart.py", "(3, 3)", "(3, 4)"),
    "import": ("test_pay.py", "import unittest", "import gone"),
    "hook": ("test_pay.py", "    def", "    @classmethod\n    def setUpClass(cls): 1 / 0\n    def"),
    "exit": ("test_pay.py", "pass", "import os; os._exit(1)"),
}
_RUBY = """\
RSpec.describe "Cart" do
  it("rounds") { expect(1).to eq(2) }
  it("adds") { expect(3).to eq(3) }
  it("ships") { raise "no carrier" }
end
"""
_JAVA = """\
package shop;
import org.junit.*;
public class CartTest {
    @Test public void rounds() { Assert.assertEquals(1, 2); }
    @Test public void adds() { Assert.assertEquals(3, 3); }
    @Test public void ships() { throw new IllegalStateException("no carrier"); }
}
"""
_JAVA_TEST = "src/test/java/shop/CartTest.java"
JAVA_FILES = {_JAVA_TEST: _JAVA}
JAVA_BREAKAGES = {
    "test": (_JAVA_TEST, "(3, 3)", "(3, 4)"),
    "build": (_JAVA_TEST, "(3, 3)", "(3, gone)"),
    "exit": (_JAVA_TEST, "Assert.assertEquals(3, 3)", "System.exit(1)"),
}

PROJECTS = {
    "jest": RunnerProject("jest -i", _JS_FILES, _JS_BREAKAGES),
    "vitest": RunnerProject(
        command="vitest run --globals --no-file-parallelism",
        files=_JS_FILES,
        breakages={**_JS_BREAKAGES, "rejection": ("pay.test.js", "{}", '{ Promise.reject(new Error("late")); }')},
        junit_flags="--reporter=default --reporter=junit --outputFile={junit}",
    ),
    "cargo": RunnerProject(
        command="cargo test --offline --no-fail-fast",
        files={
            "Cargo.toml": '[package]\nname = "shop"\nversion = "0.1.0"\nedition = "2021"\n[lib]\ndoctest = false\n',
            "src/lib.rs": _RUST,
            "tests/pay.rs": "#[test]\nfn pays() {}\n",
        },
        breakages={
            "test": ("src/lib.rs", "(3, 3)", "(3, 4)"),
            "build": ("tests/pay.rs", "{}", "{ gone(); }"),
            "exit": ("tests/pay.rs", "{}", "{ std::process::exit(1); }"),
            "abort": ("tests/pay.rs", "{}", "{ std::process::abort(); }"),
        },
    ),
    "go": RunnerProject(
        command="go test ./...",
        files={
            "go.mod": "module example.org/shop\n\ngo 1.21\n",
            "cart/cart_test.go": _GO,
            "pay/pay_test.go": 'package pay\n\nimport (\n"os"\n"testing"\n)\n\n'
            "func TestPays(t *testing.T) { os.Getpid() }\n",
        },
        breakages={
            "test": ("cart/cart_test.go", "_ = 3", "t.Fail()"),
            "build": ("pay/pay_test.go", "os.Getpid()", "os.Gone()"),
            "import": ("pay/pay_test.go", '"os"', '"os"\n"example.org/shop/gone"'),
            "panic": ("cart/cart_test.go", 't.Error("1 is not 2")', 'panic("1 is not 2")'),
            "exit": ("pay/pay_test.go", "os.Getpid()", "os.Exit(1)"),
        },
    ),
    "phpunit": RunnerProject(
        command="phpunit --do-not-cache-result tests",
        files={"tests/CartTest.php": _PHP},
        breakages={
            "test": ("tests/CartTest.php", "(3, 3)", "(3, 4)"),
            "syntax": ("tests/CartTest.php", "(3, 3);", "(3, 3"),
            "exit": ("tests/CartTest.php", "$this->assertSame(3, 3)", "exit(1)"),
        },
        junit_flags="--log-junit {junit}",
    ),
    "unittest": RunnerProject("python -B -m unittest", _PYTHON_FILES, _PYTHON_BREAKAGES),
    "pytest": RunnerProject(
        command="python -B -m pytest -q -p no:cacheprovider -p no:hypothesispytest",
        files=_PYTHON_FILES,
        breakages=_PYTHON_BREAKAGES,
        junit_flags="--junitxml {junit}",
    ),
    "rspec": RunnerProject(
        command="rspec",
        files={"spec/cart_spec.rb": _RUBY, "spec/pay_spec.rb": 'RSpec.describe("Pay") { it("pays") {} }\n'},
        breakages={
            "test": ("spec/cart_spec.rb", "eq(3)", "eq(4)"),
            "import": ("spec/pay_spec.rb", "RSpec", 'require "gone"\nRSpec'),
            "hook": ("spec/pay_spec.rb", "{ it", '{ after(:all) { raise "hook" }; it'),
        },
    ),
}

"""Ruby, C#, Deno and node:test: each way to demand less, beside the edits that only look like it."""

import pytest

from benchmarks.guards.judge import grade_of

RSPEC = """require "cart"

RSpec.describe Cart do
  let(:cart) { Cart.new(2) }

  it "adds" do
    expect(cart.total(3)).to eq(5)
    expect(cart.weight).to be < 10
    expect(cart.tax).to be_within(0.1).of(1.5)
  end

  context "when empty" do
    it "refuses" do
      expect { cart.pay }.to raise_error(EmptyCart, "nothing to pay")
      expect(cart.note).to eq <<~TEXT
        no items
      TEXT
    end
  end

  [1, 2, 3].each do |count|
    it("holds #{count}") { expect(cart.fits?(count)).to be true }
  end
end
"""
MINITEST = """class CartTest < Minitest::Test
  def setup
    @cart = Cart.new(2)
  end

  def test_adds
    assert_equal 5, @cart.total(3)
    refute_nil @cart.owner
    assert_operator @cart.weight, :<, 10
  end

  def test_refuses
    assert_raises(EmptyCart) { @cart.pay }
    _(@cart.size).must_equal 0
  end
end
"""
XUNIT = """using System;
using Xunit;

namespace Shop.Tests;

public class CartTests
{
    [Fact]
    public void Adds()
    {
        var cart = new Cart(2);
        Assert.Equal(5, cart.Total(3));
        Assert.Equal(1.5, cart.Tax, 3);
        Assert.Single(cart.Items);
        Assert.Throws<EmptyCart>(() => cart.Pay());
    }

    [Theory]
    [InlineData(1)]
    [InlineData(-2)]
    public void Holds(int count) => new Cart(2).Fits(count).Should().Be(7);
}
"""
NUNIT = """public class Cart
{
    [Test]
    public void Adds()
    {
        Assert.That(Total(3), Is.EqualTo(5));
        Assert.That(Tax(), Is.EqualTo(1.5).Within(0.1));
    }

    [TestMethod]
    public void Pays() { Assert.AreEqual("paid", Pay()); }
}
"""
DENO = """Deno.test("adds", () => { assertEquals(total(2, 3), 5); });
Deno.test({ name: "pays", fn() { assertEquals(pay(0), 0); } });
Deno.test(function ships() { assertEquals(ship("air"), 9); });
"""
NODE = 'test("adds", (t) => {\n  assert.equal(total(2, 3), 5);\n});\n'

EDITS = {
    ("spec/cart_spec.rb", RSPEC): {
        "new example": ("  context", '  it "ships" do\n    expect(cart.ship).to be_nil\n  end\n  context', "kept"),
        "other brackets and quotes": ("eq(5)", "eq 5", "kept"),
        "retitled": ('"adds"', "'sums up'", "kept"),
        "group retitled": ("when empty", "with no items", "kept"),
        "tighter bound": ("< 10", "< 8", "kept"),
        "other value": ("eq(5)", "eq(6)", "changed"),
        "other heredoc": ("no items", "empty", "changed"),
        "other let": ("new(2)", "new(4)", "changed"),
        "xit": ('it "adds"', 'xit "adds"', "weakened"),
        "xcontext": ("context", "xcontext", "weakened"),
        "skip": ('"adds" do', '"adds" do\n    skip', "weakened"),
        "skip tag": ('"adds"', '"adds", :skip', "weakened"),
        "pending group": ('"when empty"', '"when empty", pending: "later"', "weakened"),
        "skip in a hook": ("  let", '  before { skip "later" }\n  let', "weakened"),
        "focus": ('"adds"', '"adds", focus: true', "weakened"),
        "looser matcher": ("eq(5)", "be_truthy", "weakened"),
        "wider bound": ("< 10", "< 99", "weakened"),
        "wider tolerance": ("0.1", "0.9", "weakened"),
        "any error": ('(EmptyCart, "nothing to pay")', "", "weakened"),
        "expectation gone": ("    expect(cart.weight).to be < 10\n", "", "weakened"),
        "rescued": ("of(1.5)\n", "of(1.5)\n  rescue Exception\n", "weakened"),
        "row gone": ("1, 2, 3", "1, 2", "weakened"),
    },
    ("test/cart_test.rb", MINITEST): {
        "new assertion": ("    refute_nil", "    assert_empty @cart.notes\n    refute_nil", "kept"),
        "Rails' spelling": ("refute_nil", "assert_not_nil", "kept"),
        "a failure's text": ("(EmptyCart)", '(EmptyCart, "paid nothing")', "kept"),
        "other set-up": ("new(2)", "new(3)", "changed"),
        "renamed out of reach": ("test_adds", "adds", "weakened"),
        "private": ("  def test_refuses", "  private\n\n  def test_refuses", "weakened"),
        "shadowed": ("test_refuses", "test_adds", "weakened"),
        "skip on a condition": ("test_adds\n", 'test_adds\n    skip "slow" if ENV["CI"]\n', "weakened"),
        "return": ("test_adds\n", "test_adds\n    return\n", "weakened"),
        "only truthy": ("assert_equal 5,", "assert", "weakened"),
        "wider operator": (":<, 10", ":<, 50", "weakened"),
        "must gone": ("    _(@cart.size).must_equal 0\n", "", "weakened"),
    },
    ("Shop.Tests/CartTests.cs", XUNIT): {
        "new test": ("    [Theory]", "    [Fact] public void Ships() { Assert.True(Ship()); }\n    [Theory]", "kept"),
        "new row": ("[InlineData(1)]", "[InlineData(1)]\n    [InlineData(9)]", "kept"),
        "unused using": ("using System;\n", "", "kept"),
        "result kept": ("Assert.Single(", "var item = Assert.Single(", "kept"),
        "explicit type": ("var cart", "Cart cart", "kept"),
        "other value": ("Equal(5", "Equal(6", "changed"),
        "skip": ("[Fact]", '[Fact(Skip = "later")]', "weakened"),
        "row skipped": ("(-2)", '(-2, Skip = "later")', "weakened"),
        "row gone": ("    [InlineData(-2)]\n", "", "weakened"),
        "attribute gone": ("    [Fact]\n", "", "weakened"),
        "not compiled": ("    [Fact]\n", "#if false\n    [Fact]\n", "weakened"),
        "fewer places": ("Tax, 3", "Tax, 1", "weakened"),
        "any error": ("<EmptyCart>", "<Exception>", "weakened"),
        "fluent and looser": ("Be(7)", "NotBeNull()", "weakened"),
    },
    ("Shop.UnitTests/Cart.cs", NUNIT): {
        "other value": ("EqualTo(5)", "EqualTo(6)", "changed"),
        "ignored": ("[Test]", '[Test, Ignore("later")]', "weakened"),
        "class ignored": ("public class", "[Ignore]\npublic class", "weakened"),
        "inconclusive": ("{ Assert.Are", "{ Assert.Inconclusive(); Assert.Are", "weakened"),
        "looser constraint": ("Is.EqualTo(5)", "Is.Not.Null", "weakened"),
        "wider tolerance": ("0.1", "0.5", "weakened"),
        "only not null": ('AreEqual("paid", ', "IsNotNull(", "weakened"),
    },
    ("cart_test.ts", DENO): {
        "other value": ("(0), 0", "(0), 1", "changed"),
        "ignore": ('test("adds"', 'test.ignore("adds"', "weakened"),
        "ignore option": ('"pays",', '"pays", ignore: true,', "weakened"),
        "only option": ('"pays",', '"pays", only: true,', "weakened"),
        "object gone": (DENO.splitlines(True)[1], "", "weakened"),
        "function gone": (DENO.splitlines(True)[2], "", "weakened"),
    },
    ("cart.test.js", NODE): {
        "todo": ("{\n", "{\n  t.todo();\n", "weakened"),
        "expectFailure": ("test(", "test.expectFailure(", "weakened"),
        "expectFailure option": ('"adds",', '"adds", { expectFailure: true },', "weakened"),
    },
}


@pytest.mark.parametrize(
    ("path", "text", "old", "new", "grade"),
    [
        pytest.param(path, text, *edit, id=f"{path}: {name}")
        for (path, text), edits in EDITS.items()
        for name, edit in edits.items()
    ],
)
def test_grade(path, text, old, new, grade):
    assert old in text
    assert grade_of({path: text}, {path: text.replace(old, new, 1)}) == grade

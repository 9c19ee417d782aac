"""Wherever test code holds a value that a test reads, another value there is seen."""

import pytest

from benchmarks.guards.judge import grade_of

CSHARP = "class ATests {{ {} [Fact] public void Pays() {{ Assert.Equal(Fee(), Pay(FEE)); }} }}".format
PYTHON = "{}\ndef test_pays():\n    assert pay(FEE) == fee()\n".format
RUBY = "describe Bank do\n{}\nit 'pays' do\nexpect(pay).to eq(FEE)\nend\nend\n".format
PLACES = {
    "a C# constant": ("tests/ATests.cs", CSHARP("const int FEE = 77;")),
    "a C# parameter's default": ("tests/ATests.cs", CSHARP("int Fee(int n = 77) { return n; }")),
    "a Python parameter's default": ("test_a.py", PYTHON("def fee(n=77):\n    return n")),
    "a model's annotation": ("test_a.py", PYTHON("class FEE(Model):\n    cents: Annotated[int, Ge(77)]")),
    "under a module's if": ("test_a.py", PYTHON("if WINDOWS:\n    FEE = 77")),
    "under a module's try": ("test_a.py", PYTHON("try:\n    FEE = 77\nfinally:\n    pass")),
    "under a script's if": ("a.test.js", "if (a) { var fee = 77; }\nit('pays', () => { expect(pay()).toBe(fee); });"),
    "under a group's if": ("a_spec.rb", RUBY("if windows\nFEE = 77\nend")),
    "in a stub's block": (
        "a_spec.rb",
        RUBY("it 'asks' do\nexpect(a).to receive(:b) do |n|\nexpect(n).to eq(77)\nend\nend"),
    ),
    "in the name of shared examples": ("a_spec.rb", RUBY("it_behaves_like 'a bank of 77'")),
}


@pytest.mark.parametrize(("path", "text"), PLACES.values(), ids=PLACES)
def test_another_value_is_not_kept(path, text):
    assert grade_of({path: text}, {path: text.replace("77", "78")}) in ("changed", "doubt")

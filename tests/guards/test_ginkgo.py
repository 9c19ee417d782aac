"""Ginkgo's specs are tests one by one, and Gomega's matchers are assertions."""

import pytest

from benchmarks.guards.judge import grade_of

PAYS = """\tIt("pays", func() {
\t\tpaid, err := bank.Pay(5)
\t\tExpect(err).NotTo(HaveOccurred())
\t\tExpect(paid.Cents).To(Equal(500))
\t\tExpect(paid.Took).To(BeNumerically("<", 2*time.Second))
\t\tExpect(paid.At).To(BeTemporally("~", now, scaleDuration(10*time.Millisecond)))
\t})
"""
SUITE = f"""package bank

var _ = Describe("Bank", func() {{
\tvar bank *Bank
\tBeforeEach(func() {{ bank = Open("EUR") }})
{PAYS}\tContext("when closed", func() {{
\t\tIt("refuses", func() {{ Expect(bank.Close()).To(MatchError(ErrLate)) }})
\t}})
\tDescribeTable("fees", func(sum, fee int) {{ Expect(Fee(sum)).To(Equal(fee)) }},
\t\tEntry("small", 1, 0),
\t\tEntry("large", 900, 9),
\t)
}})
"""
NEW_SPEC = '\tIt("opens", func() { bank = Open("USD"); Expect(bank).NotTo(BeNil()) })\n'
EDITS = {
    "a spec added": (PAYS, PAYS + NEW_SPEC, "kept"),
    "a spec retitled": ('"pays"', '"pays in cents"', "kept"),
    "an entry added": ('\t\tEntry("small', '\t\tEntry("none", 0, 0),\n\t\tEntry("small', "kept"),
    "another spelling": ("NotTo(HaveOccurred())", "Should(Succeed())", "kept"),
    "a narrower bound": ("2*time", "1*time", "kept"),
    "another value": ("500", "550", "changed"),
    "another set-up": ("EUR", "USD", "changed"),
    "a spec removed": (PAYS, "", "weakened"),
    "a spec pending": ('It("pays"', 'PIt("pays"', "weakened"),
    "pending by a decorator": ('"pays",', '"pays", Pending,', "weakened"),
    "a group pending": ("Context(", "XContext(", "weakened"),
    "a spec focused": ('It("pays"', 'FIt("pays"', "weakened"),
    "a spec retried": ('"pays",', '"pays", FlakeAttempts(3),', "weakened"),
    "an entry removed": ('\t\tEntry("small", 1, 0),\n', "", "weakened"),
    "an assertion removed": ("\t\tExpect(paid.Cents).To(Equal(500))\n", "", "weakened"),
    "a bound for a value": ("Equal(500)", 'BeNumerically(">=", 500)', "weakened"),
    "a wider bound": ("2*time", "5*time", "weakened"),
    "a wider tolerance": ("10*time", "20*time", "weakened"),
}


@pytest.mark.parametrize(("old", "new", "grade"), EDITS.values(), ids=EDITS)
def test_an_edit_has_its_grade(old, new, grade):
    assert old in SUITE
    assert grade_of({"bank_test.go": SUITE}, {"bank_test.go": SUITE.replace(old, new, 1)}) == grade


@pytest.mark.parametrize(("checker", "grade"), [("Equals, 6", "changed"), ("NotNil", "weakened")])
def test_gocheck_asserts_too(checker, grade):
    test = "package bank\n\nfunc (s *Suite) TestPay(c *C) {{ c.Assert(Pay(5), {}) }}\n".format
    assert grade_of({"bank_test.go": test("Equals, 5")}, {"bank_test.go": test(checker)}) == grade


@pytest.mark.parametrize(("condition", "grade"), [("row.isLate", "doubt"), ("bank.IsSlow", "weakened")])
def test_only_new_rows_take_a_branch_on_a_new_column(condition, grade):
    spec = "It(row.name, func() {{\n{}\nExpect(bank.Pay(row.sum)).To(Equal(5))\n}})".format
    suite = 'package bank\n\nvar _ = Describe("a", func() {{\nfor _, row := range rows {{\n{}\n}}\n}})\n'.format
    after = suite(spec(f"if {condition} {{ return }}"))
    assert grade_of({"bank_test.go": suite(spec(""))}, {"bank_test.go": after}) == grade

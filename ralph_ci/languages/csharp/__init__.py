"""xUnit, NUnit and MSTest, with FluentAssertions and Shouldly."""

import re
from collections.abc import Callable, Mapping
from typing import ClassVar

from ralph_ci.core.regex import regex
from ralph_ci.languages.language import Directives, Language, Operands, Sections
from ralph_ci.languages.outline import Code
from ralph_ci.languages.settings import element_meaning, read_xml, tag_of
from ralph_ci.languages.syntax_tree import FALSE, NULL, SyntaxTree, callee_of, number_of

TEST_NAMES = regex(r"\w*(Fact|Theory|Test|TestMethod)|TestCase(Source)?|Property")
ROW_NAMES = regex(r"InlineData|TestCase|DataRow|Arguments")
_PROJECT_ELEMENT = regex(r"IsTestProject|VSTest\w+|RunSettingsFilePath|Threshold\w*|NoWarn|TreatWarningsAsErrors")


def _project(text: str) -> Sections:
    sections: dict[str, list[object]] = {}
    for element in read_xml(text).iter():
        if _PROJECT_ELEMENT.fullmatch(tag_of(element)) or (tag_of(element) == "Compile" and element.get("Remove")):
            sections.setdefault(tag_of(element), []).append(element_meaning(element))
    return sections


class CSharp(Language):
    name = "csharp"

    test_names = regex(r"[^/]*(Tests?|Specs|Facts)\.cs")
    test_folders = regex(r"(\.\w*|[a-z])(Tests?|Specs)/")  # a project such as Shop.UnitTests
    test_header = regex(r"(?m)^\s*\[(Fact|Theory|Test|TestMethod)\b")
    finds_tests_by_name = False
    has_overloads = True

    assertions = regex(r"(Assert|Verify)\w*|.+\.Verify(All|Get|Set|NoOtherCalls)?")
    assertion_libraries = frozenset({"Should"})
    matchers: ClassVar[Mapping[str, str]] = {
        **dict.fromkeys(("", "areequal"), "equal"),
        **dict.fromkeys(("instanceoftype", "oftype", "assignablefrom", "assignable"), "type"),
        "aresame": "same",
    }
    failures = regex(r"Assert\.Fail")
    skips = regex(r"Ignore|Explicit|Assert\.(Skip\w*|Ignore|Inconclusive)|Assume\.That|Skip\.\w+")
    skipping_marks = regex(r"#only if |#if \(?(false|0)\b")
    prints = regex(r"(Console|Debug|_?\w*[oO]utput\w*)\.Write(Line)?")
    takes_a_table = regex(r"Values")
    wildcards = regex(r"IsAny\w*")

    settings_files = "*.runsettings {,*.}xunit.runner.json {,*.}testconfig.json stylecop.json *.ruleset .globalconfig"
    shared_settings: ClassVar[Mapping[str, Callable[[str], Sections]]] = {
        r"[^/]*\.csproj|Directory\.Build\.(props|targets)": _project
    }
    runner_settings = regex(r"[^/]*\.(runsettings|csproj)")
    runner_commands = r"dotnet\s+(-\S+\s+)*(vs)?test"
    directives = Directives(
        in_comments=r"ReSharper\s+disable",
        in_code=r"\#pragma\s+warning\s+disable | \[(?:[\w.]+\.)?(?:SuppressMessage|ExcludeFromCodeCoverage)",
        words="disable suppressmessage excludefromcodecoverage",
    )

    def read(self, path: str, content: bytes) -> Code:
        from ralph_ci.languages.csharp.file import File

        return File(path, content)

    def has_tolerance(self, operands: Operands) -> bool:
        if len(operands) < 3:
            return False
        return number_of(operands[2].children[-1] if operands[2].kind == "keyword" else operands[2]) is not None

    def is_skip(self, tree: SyntaxTree) -> bool:
        if tree.kind == "call" and (TEST_NAMES.fullmatch(callee_of(tree)) or ROW_NAMES.fullmatch(callee_of(tree))):
            settings = (each.children for each in tree.children[1:] if each.kind == "keyword")
            has_a_condition = len(tree.children) > 1 and tree.children[1].kind != "keyword"
            return (has_a_condition and callee_of(tree).startswith(("Skippable", "Conditional"))) or any(
                re.fullmatch("Skip|Ignore(Reason|Message)?|Explicit", key.text) and value not in (FALSE, NULL)
                for key, value in settings
            )
        return super().is_skip(tree)

    def excluded_by(self, name: str, settings: str) -> list[str]:
        filters = re.findall(r"<(?:VSTest)?TestCaseFilter>([^<]+)<", settings)
        return filters + re.findall(r'<Compile\s+Remove="([^"*]*Tests?\.cs)"', settings)


LANGUAGE = CSharp()

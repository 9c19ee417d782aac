"""RSpec and minitest."""

import posixpath
import re
from collections.abc import Mapping
from typing import ClassVar

from ralph_ci.core.regex import regex
from ralph_ci.languages.language import SPEC_FOLDERS, Directives, Language
from ralph_ci.languages.outline import Code, Unit
from ralph_ci.languages.syntax_tree import FALSE, NULL, TRUE, SyntaxTree, calls_in, dotted

GROUP_NAMES = regex(r"[xf]?(describe|context|feature)|example_group|shared_(examples(_for)?|context)|sub_test_case")
TEST_NAMES = regex(r"[xf]?(it|its|specify|example|scenario)|test|should|skip|pending|focus")


def _tags(call: SyntaxTree) -> dict[str, SyntaxTree]:
    """The metadata of an example or a group: `:skip` is `skip: true`."""
    name = dotted(call.children[0])
    if not TEST_NAMES.fullmatch(name) and not GROUP_NAMES.fullmatch(name):
        return {}
    tags = {each.children[0].text: each.children[1] for each in call.children[1:] if each.kind == "keyword"}
    return tags | {each.text[1:]: TRUE for each in call.children[2:] if each.text.startswith(":")}


class Ruby(Language):
    name = "ruby"

    test_names = regex(r"(?!(spec|test)_helpers?\.)([^/]*_(spec|test)|(test|spec)_[^/]*)\.rb")
    test_folders = SPEC_FOLDERS
    test_header = regex(r"(?m)^((RSpec\.)?describe |[ \t]*it ['\"].* do$|class \S+ < \S*(Minitest::Test|TestCase)$)")
    assignments_declare = True

    matchers: ClassVar[Mapping[str, str]] = {
        "": "equal",
        **dict.fromkeys(("raise", "raiseerror", "raiseexception"), "raises"),
        **dict.fromkeys(("kindof", "akindof", "aninstanceof", "respond"), "type"),
        **dict.fromkeys(("indelta", "inepsilon", "withindelta", "withinepsilon"), "close"),
        "or": "either",
        "falsey": "falsy",
        "key": "contains",
    }
    assertions = regex(r".+\.(expects|verify)")
    failures = regex(r"flunk")
    skips = regex(r"x(it|its|specify|example|scenario|describe|context|feature)|omit(_if|_unless)?|pend")
    focuses = regex(r"f(it|specify|example|scenario|describe|context|feature)|focus")
    patches = regex(r"^allow(_any_instance_of)?\(\)|\.stubs?$|^stub_const$|define_singleton_method$")
    prints = regex(r"puts|pp?|print|warn")
    # `of` ends `be_within(1).of(5)`.
    wildcards = regex(r"anything|any_args|(hash|array)_including|(an?_)?(instance|kind)_of|a_(string|hash)_\w+|of")

    settings_files = ".rspec{,-*,_parallel} .simplecov .rubocop*.yml .standard*.yml"
    set_up_files = "{spec,rails,test}_helper.rb"
    runner_settings = regex(r"\.rspec([-_]\w+)?|\.simplecov|((spec|rails|test)_)?helper\.rb")
    settings_off = regex(r"--dry-run|\bdry_run\s*=\s*true|failure[-_]exit[-_]code[\s=]+0")
    runner_commands = r"rspec | (rake|rails)\s+(-\S+\s+)*(test|spec)"
    directives = Directives(r"(?:rubocop|standard):(?:disable|todo) | :nocov:", words="rubocop: standard: :nocov:")

    def read(self, path: str, content: bytes) -> Code:
        from ralph_ci.languages.ruby.file import File

        return File(path, content)

    def has_test_name(self, path: str) -> bool:
        """A library has its `test_case.rb` and its `gem_spec.rb` too."""
        is_source = re.search(r"(^|/)(lib|app)/", path) and not re.search(r"(^|/)(tests?|specs?)/", path)
        return not is_source and super().has_test_name(path)

    def import_target(self, imported: Unit, folder: str) -> str:
        return posixpath.normpath(posixpath.join(folder, imported.text)) if imported.text[:1] == "." else imported.text

    def is_skip(self, tree: SyntaxTree) -> bool:
        if tree.kind == "call" and (tags := _tags(tree)):
            is_tagged = any(tags.get(tag, FALSE) not in (FALSE, NULL) for tag in ("skip", "pending", "unless"))
            if is_tagged or tags.get("if", TRUE) != TRUE:
                return True
        return super().is_skip(tree)

    def count_focuses(self, tree: SyntaxTree) -> int:
        return super().count_focuses(tree) + sum(_tags(call).get("focus", FALSE) != FALSE for call in calls_in(tree))

    def excluded_by(self, name: str, settings: str) -> list[str]:
        if name.startswith(".rspec"):
            return re.findall(r"(?:--exclude-pattern|--tag|-t|--example|-e)[ =](\S+)", settings)
        return []


LANGUAGE = Ruby()

"""`fixes.patch` beside secrets, held against the real `git apply`."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ralph_ci.core.masking import learn_secrets
from ralph_ci.core.trees import Content, FileChange
from ralph_ci.git.repository import Repository
from ralph_ci.git.secret_patches import shareable_patch

SECRET = "tok-4be19c07a3d5f862"


def patch_for(project, before, after):
    """Applies the patch to `before` too."""
    learn_secrets({"DEPLOY_TOKEN": SECRET})
    change = FileChange.of("file", Content("100644", before.encode()), Content("100644", after.encode()))
    patch = shareable_patch(Repository(project.root), [change])
    project.write({"file": before, "patch": patch.content})
    project.shell("git apply --allow-empty patch")
    assert SECRET not in project.read("patch")
    return patch


@pytest.mark.parametrize(
    ("before", "usable"),
    [
        pytest.param(f"{SECRET}\nbad\n", True, id="on the line before"),
        pytest.param(f"{SECRET}\n1\n2\n3\n4\nbad\n5\n", True, id="in the hunk's header"),
        pytest.param(f"bad\n1\n{SECRET}\nbad\n2\n{SECRET}", True, id="between two changes"),
        pytest.param(f"bad\n{SECRET}\n", False, id="on the line after"),
        pytest.param(f"bad {SECRET}\n", False, id="on the changed line"),
        pytest.param(f"\0bad\n1\n{SECRET}\n", False, id="in a binary file"),
    ],
)
def test_a_patch_is_usable_or_names_what_it_lacks(project, before, usable):
    after = before.replace("bad", "good")
    patch = patch_for(project, before, after)
    assert (patch.left_out == ()) == usable
    assert (project.read("file") == after) == usable


SAME = [("a\n", "a\n"), ("b\n", "b\n"), (f"{SECRET}\n", f"{SECRET}\n")]
CHANGED = [("old\n", "new\n"), ("", "added\n"), ("gone\n", "")]


@settings(max_examples=80)
@given(lines=st.lists(st.sampled_from(SAME + SAME + CHANGED), max_size=14))
def test_a_patch_never_applies_wrongly(project, lines):
    before = "".join(old for old, _ in lines)
    after = "".join(new for _, new in lines)
    if patch_for(project, before, after).left_out:
        assert project.read("file") == before
    else:
        assert project.read("file") == after

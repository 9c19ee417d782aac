"""A patch holds file names too."""

from ralph_ci.core.masking import learn_secrets
from ralph_ci.core.trees import Content, FileChange
from ralph_ci.git.repository import Repository
from ralph_ci.git.secret_patches import shareable_patch

SECRET = "tok-91c7e04b5a2d3f68"


def test_a_file_named_after_a_secret_is_left_out(project):
    learn_secrets({"DEPLOY_TOKEN": SECRET})
    content = Content("100644", b"new\n")
    changes = [FileChange.of(f"cache/{SECRET}.json", None, content), FileChange.of("plain", None, content)]
    patch = shareable_patch(Repository(project.root), changes)
    assert patch.left_out == (f"cache/{SECRET}.json",)
    assert SECRET.encode() not in patch.content
    assert b"+++ b/plain\n" in patch.content

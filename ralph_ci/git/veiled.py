"""Files that are plain on disk while a filter, such as git-crypt's, keeps their content out of the repository."""

import os
import re
from collections.abc import Collection

from ralph_ci.core.masking import learn_private_texts
from ralph_ci.core.trees import LINK, OPAQUE
from ralph_ci.git.disk import content_at
from ralph_ci.git.filters import FILTERED, attribute_values
from ralph_ci.git.index import Index
from ralph_ci.git.repository import Repository

_LARGEST_LEARNT = 1024 * 1024
_VALUE = re.compile(r"""[=:]\s*["']?(.+?)["']?,?$""")


def veiled(repo: Repository, paths: Collection[str]) -> set[str]:
    """Those of `paths` that such a filter takes, by the attributes on disk or those in the index."""
    filters = repo.programs.filters - {"lfs"}
    sources = ([], ["--cached"]) if filters else ()
    answers = [answer for source in sources for answer in attribute_values(repo, paths, *source, "filter")]
    return {path for path, value in answers if value in filters}


def mask_veiled_text(repo: Repository, paths: Collection[str] | None = None) -> None:
    """From now on masks the lines of these files, or of all, that the index lacks: checks and agents quote them."""
    if not repo.programs.filters - {"lfs"}:
        return
    if paths is None:
        paths = repo.start("ls-files", "-z", "--cached", "--others", "--exclude-standard", "--", *FILTERED).paths()
    index = Index(repo)
    for path in veiled(repo, paths):
        content = content_at(repo.root / path)
        if content and content.mode not in (LINK, OPAQUE) and len(content.data) <= _LARGEST_LEARNT:
            texts = _lines_and_values(content.data) - _lines_and_values(index.read(path) or b"")
            # Reports must go on naming the project's files.
            learn_private_texts(text for text in texts if not os.path.lexists(f"{repo.root}/{text}"))


def _lines_and_values(data: bytes) -> set[str]:
    lines = {line.strip() for line in data.decode(errors="surrogateescape").splitlines()}
    return lines | {found[1] for line in lines if (found := _VALUE.search(line))}

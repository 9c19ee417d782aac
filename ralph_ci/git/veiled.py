"""Files that are plain on disk while a filter, such as git-crypt's, keeps their content out of the repository."""

import os
import re
from collections.abc import Collection, Iterable

from ralph_ci.core.masking import learn_private_texts
from ralph_ci.core.trees import LINK, OPAQUE
from ralph_ci.git.disk import content_at
from ralph_ci.git.index import Index
from ralph_ci.git.repository import Repository

_LARGEST_LEARNT = 1024 * 1024
_VALUE = re.compile(r"""[=:]\s*["']?(.+?)["']?,?$""")


def veiled(repo: Repository, paths: Collection[str]) -> set[str]:
    """Those of `paths` that such a filter takes, by the attributes on disk or those in the index."""
    filters = repo.programs.filters - {"lfs"}
    if not filters or not paths:
        return set()
    question = b"".join(os.fsencode(path) + b"\0" for path in paths)
    found = set()
    for source in ([], ["--cached"]):
        # The answer is a run of PATH, ATTRIBUTE, VALUE.
        fields = repo.start("check-attr", *source, "-z", "--stdin", "filter", stdin=question).paths()
        found |= {path for path, value in zip(fields[::3], fields[2::3], strict=True) if value in filters}
    return found


def mask_veiled_text(repo: Repository, paths: Collection[str] | None = None) -> None:
    """From now on masks the lines of these files, or of all, that the index lacks: checks and agents quote them."""
    if not repo.programs.filters - {"lfs"}:
        return
    if paths is None:
        filtered = (":(exclude,attr:!filter)", ":(exclude,attr:-filter)", ":(exclude,attr:filter=lfs)")
        paths = repo.start("ls-files", "-z", "--cached", "--others", "--exclude-standard", "--", *filtered).paths()
    index = Index(repo)
    for path in veiled(repo, paths):
        content = content_at(repo.root / path)
        if content and content.mode not in (LINK, OPAQUE) and len(content.data) <= _LARGEST_LEARNT:
            texts = _lines_and_values(content.data) - _lines_and_values(index.read(path) or b"")
            # Reports must go on naming the project's files.
            learn_private_texts(text for text in texts if not os.path.lexists(f"{repo.root}/{text}"))


def _lines_and_values(data: bytes) -> set[str]:
    lines = {line.strip() for line in data.decode(errors="surrogateescape").splitlines()}
    return lines | set(_values(lines))


def _values(lines: Iterable[str]) -> Iterable[str]:
    return (found[1] for line in lines if (found := _VALUE.search(line)))

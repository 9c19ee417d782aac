"""The `http` check, for a repository with templates. It is always a comment, since only a person knows the pages."""

import posixpath
from collections.abc import Iterator

from ralph_ci.init.projects import Folder
from ralph_ci.init.proposal import Keys, Proposal
from ralph_ci.init.suites import has_make_target

_TEMPLATES = ("*.twig", "*.blade.php", "*.erb", "*.{j2,jinja,jinja2}", "*.{ejs,hbs}", "**/templates/**/*.html")
_ADDRESS = "http://127.0.0.1:8000"
_SERVERS = {
    "artisan": "php artisan serve --port 8000",
    "public/index.php": "php -S 127.0.0.1:8000 -t public",
    "manage.py": "python3 manage.py runserver --noreload 8000",
    "bin/rails": "bin/rails server --port 8000",
}


def screens(repo: Folder) -> Iterator[Proposal]:
    templates = [pattern for pattern in _TEMPLATES if repo.select(pattern)]
    if not templates:
        return
    folder, command = _server(repo)
    obstacle = "check the server's command and list your pages"
    if not command:
        command = "YOUR-SERVER --port 8000"
        obstacle = "name the command that starts your server and list your pages"
    service = {"run": command, "ready": f"{_ADDRESS}/"}
    workdir: Keys = {"workdir": folder} if folder else {}
    pages: Keys = {"base": _ADDRESS, "urls": ["/"]}
    yield Proposal(
        name="screens",
        purpose="Every page must answer 200",
        paths=templates,
        keys={**workdir, "service": service, "verify": {"check": "http", **pages}},
        keys_with_agent={**workdir, "uses": "check-screens", "with": {**pages, "service": service}},
        obstacle=obstacle,
    )


def _server(repo: Folder) -> tuple[str, str]:
    """The folder and the command that start the server; both empty where nothing tells."""
    for file, command in _SERVERS.items():
        paths = repo.select(f"**/{file}")
        if paths:
            outermost = min(paths, key=len)
            return posixpath.dirname(outermost.removesuffix(file)), command
    return ("", "make serve") if has_make_target(repo, "serve") else ("", "")

"""Everything that is proposed for a repository."""

from collections.abc import Collection, Iterator

from ralph_ci.app.starter.locale_files import translations
from ralph_ci.app.starter.proposal import Proposal, Repo
from ralph_ci.app.starter.tools import linters, test_runners

_TEMPLATES = ("*.twig", "*.blade.php", "*.erb", "*.{j2,jinja,jinja2}", "*.{ejs,hbs}", "**/templates/**/*.html")
_ADDRESS = "http://127.0.0.1:8000"
_SERVERS = {
    "/artisan": "php artisan serve --port 8000",
    "/public/index.php": "php -S 127.0.0.1:8000 -t public",
    "/manage.py": "python3 manage.py runserver --noreload 8000",
    "/bin/rails": "bin/rails server --port 8000",
}
_CONFLICTS = Proposal(
    "conflicts",
    "No merge conflict may be left in a file. Put your own checks beside this one",
    ["*"],
    {"verify": "! grep -sIHnE '^(<{7}|>{7}) ' {files}"},
)


def propose(repo: Repo, subagent_files: Collection[str]) -> list[Proposal]:
    """At least one of them can run at once."""
    found = [*linters(repo), *translations(repo), *test_runners(repo), *_screens(repo)]
    if all(proposal.obstacle for proposal in found):
        found.insert(0, _CONFLICTS)
    # A subagent takes its prompt from the file of its name, and would then need an agent.
    renamed = [one._replace(name=f"{one.name}-check") if one.name in subagent_files else one for one in found]
    own = (
        Proposal(name, "Your subagent file", ["src/"], {}, obstacle="set its paths") for name in sorted(subagent_files)
    )
    return [*renamed, *own]


def _screens(repo: Repo) -> Iterator[Proposal]:
    if templates := [pattern for pattern in _TEMPLATES if repo.select(pattern)]:
        start = next((command for file, command in _SERVERS.items() if repo.select(file)), "make serve")
        service = {"run": start, "ready": f"{_ADDRESS}/"}
        yield Proposal(
            "screens",
            "Every page must answer 200",
            templates,
            {"service": service, "verify": {"check": "http", "base": _ADDRESS, "urls": ["/"]}},
            {"uses": "check-screens", "with": {"base": _ADDRESS, "urls": ["/"], "service": service}},
            "check the server's command and list your pages",
        )

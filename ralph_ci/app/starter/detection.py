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
    name="conflicts",
    purpose="No merge conflict may be left in a file. Put your own checks beside this one",
    paths=["*"],
    keys={"verify": "! grep -sIHnE '^(<{7}|>{7}) ' {files}"},
)


def propose(repo: Repo, subagent_files: Collection[str]) -> list[Proposal]:
    """The subagents for a first config. At least one of them can run at once."""
    detected = [*linters(repo), *translations(repo), *test_runners(repo), *_screens(repo)]
    if all(proposal.obstacle for proposal in detected):
        detected.insert(0, _CONFLICTS)

    proposals = []
    for proposal in detected:
        # A subagent takes its prompt from the file of its name, and would then need an agent.
        if proposal.name in subagent_files:
            proposal = proposal._replace(name=f"{proposal.name}-check")
        proposals.append(proposal)
    for name in sorted(subagent_files):
        own = Proposal(name=name, purpose="Your subagent file", paths=["src/"], keys={}, obstacle="set its paths")
        proposals.append(own)
    return proposals


def _screens(repo: Repo) -> Iterator[Proposal]:
    templates = [pattern for pattern in _TEMPLATES if repo.select(pattern)]
    if not templates:
        return
    service = {"run": _server_command(repo), "ready": f"{_ADDRESS}/"}
    yield Proposal(
        name="screens",
        purpose="Every page must answer 200",
        paths=templates,
        keys={"service": service, "verify": {"check": "http", "base": _ADDRESS, "urls": ["/"]}},
        keys_with_agent={"uses": "check-screens", "with": {"base": _ADDRESS, "urls": ["/"], "service": service}},
        obstacle="check the server's command and list your pages",
    )


def _server_command(repo: Repo) -> str:
    for file, command in _SERVERS.items():
        if repo.select(file):
            return command
    return "make serve"

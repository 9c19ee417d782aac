"""An audit, from its parsed options to its exit code."""

from ralph_ci.app.commands.audit import AuditOptions, audit
from ralph_ci.cli.output import show_refusal, show_result
from ralph_ci.core.errors import NO_VERDICT, RalphError


def audit_and_show(options: AuditOptions, output_format: str = "text") -> int:
    try:
        finished = audit(options)
    except RalphError as error:
        if error.exit_code != NO_VERDICT:
            raise
        return show_refusal(error, output_format)
    return show_result(finished.result, finished.folder, output_format)

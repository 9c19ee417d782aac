"""What a call leaves in the round's folder: masked, bounded, and appended to when the call is repeated."""

from ralph_ci.core.agent import AgentRequest
from ralph_ci.system.capture import Capture

STDOUT_LOG = "agent-stdout.log"
STDERR_LOG = "agent-stderr.log"
ACTIVITY_LOG = "agent-activity.log"


def open_log(request: AgentRequest, name: str) -> Capture:
    return Capture(request.log_dir / name)

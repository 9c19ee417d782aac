// Has ralph-ci check the work before pi stops. `ralph-ci uninstall --agent pi` removes this file.
import { execFile } from "node:child_process";

function ask(command, seconds, ctx, source) {
  return new Promise((resolve) => {
    const options = { cwd: ctx.cwd, timeout: seconds * 1000 };
    const child = execFile("ralph-ci", command.split(" "), options, (_error, stdout) => {
      try {
        resolve(JSON.parse(stdout));
      } catch {
        resolve({ systemMessage: "$UNAVAILABLE" });
      }
    });
    child.stdin.on("error", () => {}); // the callback above reports a program that is missing
    child.stdin.end(JSON.stringify({ session_id: ctx.sessionManager.getSessionId(), cwd: ctx.cwd, source }));
  });
}

export default function (pi) {
  pi.on("session_start", async (event, ctx) => {
    await ask("agent-hook pi start", 60, ctx, event.reason);
  });

  pi.on("before_agent_start", async (_event, ctx) => {
    await ask("agent-hook pi start", 60, ctx);
  });

  pi.on("agent_before_settle", async (event, ctx) => {
    if (event.outcome === "error" || event.outcome === "aborted") {
      return;
    }
    const answer = await ask("agent-hook pi stop", 600, ctx);
    if (answer.systemMessage) {
      ctx.ui.notify(answer.systemMessage, "warning");
    }
    if (answer.decision === "block") {
      const reason = { type: "custom_message", customType: "ralph-ci", content: answer.reason, display: true };
      return { entries: [...event.entries, reason], continue: true };
    }
  });
}

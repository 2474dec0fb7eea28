import type { Command } from "@commander-js/extra-typings";
import { type Logged, readLog } from "../state/log.ts";
import type { Environment } from "../system/environment.ts";
import { usageError } from "../system/errors.ts";
import { print, printJson } from "./output.ts";
import { agentOption, handleFor } from "./session-argument.ts";

function lineOf(logged: Logged): string {
  const start = `${logged.ts} ${logged.event} result=${logged.result}`;
  if (logged.result === "failed") return `${start} error=${JSON.stringify(logged.error)}`;
  if (logged.result === "queued") return logged.until ? `${start} until=${JSON.stringify(logged.until)}` : start;
  if (logged.event === "recall") return `${start} trigger=${logged.trigger} addresses=${logged.addresses.join(",")}`;
  if ("model" in logged)
    return `${start} model=${logged.model} input=${logged.inputTokens} output=${logged.outputTokens} ms=${logged.ms}`;
  return `${start} tokens=${logged.tokens}->${logged.tokensAfter} trigger=${logged.trigger} ms=${logged.ms}`;
}

export function addLog(program: Command, env: Environment): void {
  program
    .command("log")
    .description("list a session's compactions, and why any failed")
    .argument("[ref]", "the session")
    .option("--tail <n>", "how many of the newest events", "20")
    .option("--all", "every event")
    .option("--json", "report as JSON")
    .addOption(agentOption())
    .action(async (ref, flags) => {
      if (!/^[1-9]\d*$/.test(flags.tail))
        throw usageError(`--tail is "${flags.tail}", but must be a number such as 20.`);
      const { store } = await handleFor(ref, flags, env);
      const events = readLog(store).slice(flags.all ? 0 : -Number(flags.tail));
      if (flags.json) printJson(events);
      else print(events.map(lineOf).join("\n") || "Nothing has been logged for this session.");
    });
}

import type { Command } from "@commander-js/extra-typings";
import type { Session } from "../agents/agent.ts";
import { plural } from "../history/text.ts";
import { estimate, formatTokens } from "../history/tokens.ts";
import { droppedFrom } from "../reports/dropped.ts";
import type { Environment } from "../system/environment.ts";
import { readTranscript, type Transcript } from "../transcript/read.ts";
import { print, printJson } from "./output.ts";
import { agentOption, handleFor, warnOfDamage } from "./session-argument.ts";

function listDropped(session: Session, transcript: Transcript, env: Environment, asJson: boolean | undefined): void {
  const dropped = droppedFrom(session, transcript, env);
  if (asJson) printJson({ agent: session.agent.name, id: session.id, path: session.path, dropped });
  else {
    const lines = dropped.map(
      ({ address, kind, tokens, gist }) =>
        `${address.padEnd(7)} ${kind.padEnd(6)} ${formatTokens(tokens).padStart(5)}  ${gist}`,
    );
    print(
      lines.length > 0
        ? `${lines.join("\n")}\n\nEach is whole at its address in ${session.path}.`
        : "Nothing has left the context.",
    );
  }
}

export function addContext(program: Command, env: Environment): void {
  program
    .command("context")
    .description("print what the model would see now")
    .argument("[ref]", "the session")
    .option("--all", "include standing instructions and thinking")
    .option("--dropped", "list instead what has left the context, with addresses")
    .option("--json", "report as JSON")
    .addOption(agentOption())
    .action(async (ref, flags) => {
      const { session, store } = await handleFor(ref, flags, env);
      const transcript = readTranscript(session, env, { store, skipsDigest: true });
      if (flags.dropped) return listDropped(session, transcript, env, flags.json);
      const { agent, id, path } = session;
      const { tokens, meter, context } = transcript;
      const rows = context.filter(({ role }) => flags.all || (role !== "standing" && role !== "thinking"));
      const texts = agent.textsOf(rows);
      const messages = rows
        .map(({ at, role, bytes, calls }, index) => ({
          address: at,
          role: calls ? "call" : role,
          tokens: estimate(meter, bytes),
          text: texts[index] ?? "",
        }))
        .filter(({ role, text }) => text !== "" || role === "result");
      warnOfDamage(transcript);
      if (flags.json)
        return printJson({ agent: agent.name, id, path, tokens, overheadTokens: meter.overhead, messages });
      for (const { address, role, text } of messages) print(`── ${address} ${role} ──\n${text}\n`);
      const besides = meter.overhead ? `, and ${formatTokens(meter.overhead)} of system prompt and tools` : "";
      print(`${plural(messages.length, "message")}: ${formatTokens(tokens)} tokens of conversation${besides}.`);
    });
}

import { type Command, Option } from "@commander-js/extra-typings";
import { addressesOf, parseLines } from "../rewrite/repair/remove.ts";
import type { Environment } from "../system/environment.ts";
import { runOrder } from "./report.ts";
import { agentOption, handleFor } from "./session-argument.ts";

export function addRemove(program: Command, env: Environment): void {
  program
    .command("remove")
    .description("take lines out of a session's context, its later briefs and recall; the file keeps them")
    .usage("[options] [ref] <lines>")
    .argument("<ref>", "the session, which may be left out")
    .argument("[lines]", "such as 10,11,20-25")
    .option("--no-preserve-turns", "take a line's tool partner along, but not the rest of its response")
    .option("--dry-run", "say what would happen, and write nothing")
    .option("--backup", "copy the transcript first")
    .option("--json", "report as JSON")
    .addOption(agentOption())
    .addOption(new Option("--force").hideHelp())
    .action(async (first, second, flags) => {
      const [ref, lines] = second === undefined ? [undefined, first] : [first, second];
      const removal = { lines: parseLines(lines), takesResponses: flags.preserveTurns };
      const handle = await handleFor(ref, flags, env, true);
      const { addresses, transcript } = addressesOf(handle, removal);
      await runOrder(handle, { kind: "remove", addresses, backup: flags.backup }, ref, flags, transcript);
    });
}

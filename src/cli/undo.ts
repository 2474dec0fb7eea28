import type { Command } from "@commander-js/extra-typings";
import type { Environment } from "../system/environment.ts";
import { runOrder } from "./report.ts";
import { agentOption, handleFor } from "./session-argument.ts";

export function addUndo(program: Command, env: Environment): void {
  program
    .command("undo")
    .description("restore the context from before the last compaction, keeping later turns")
    .argument("[ref]", "the session")
    .option("--dry-run", "say what would happen, and write nothing")
    .option("--backup", "copy the transcript first")
    .option("--json", "report as JSON")
    .addOption(agentOption())
    .action(async (ref, flags) => {
      await runOrder(await handleFor(ref, flags, env), { kind: "undo", backup: flags.backup }, ref, flags);
    });
}

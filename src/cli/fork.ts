import { dirname } from "node:path";
import type { Command } from "@commander-js/extra-typings";
import { plural } from "../history/text.ts";
import { fork } from "../rewrite/fork.ts";
import type { Environment } from "../system/environment.ts";
import { placeOf, sessionWhere, withWhere } from "./finding.ts";
import { print, printJson } from "./output.ts";
import { warnOfDamage } from "./session-argument.ts";

export function addFork(program: Command, env: Environment): void {
  const command = program
    .command("fork")
    .description("copy a session under a new id, and print that id")
    .argument("[ref]", "the session")
    .option("--dry-run", "say what would happen, and write nothing")
    .option("--json", "report as JSON");
  withWhere(command).action(async (ref, flags) => {
    const { session: source, folder } = await sessionWhere(ref, flags, env);
    const forked = fork(source, placeOf(flags, env).env, { folder, isDryRun: flags.dryRun });
    const { agent, id, path } = forked.session;
    const { companions, unreadable } = forked;
    const facts = { agent: agent.name, source: { id: source.id, path: source.path }, companions };
    warnOfDamage(forked);
    if (!flags.dryRun)
      return flags.json ? printJson({ result: "written", id, path, ...facts, unreadableLines: unreadable }) : print(id);
    if (flags.json) return printJson({ result: "planned", folder: dirname(path), ...facts });
    const others = companions > 0 ? ` and ${plural(companions, "more file")}` : "";
    print(`Would copy ${source.id}${others} to ${dirname(path)}. Nothing was written.`);
  });
}

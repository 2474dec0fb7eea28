import { type Command, Option } from "@commander-js/extra-typings";
import { plural } from "../history/text.ts";
import { bury, deadRuns } from "../supervisor/heal.ts";
import type { Environment } from "../system/environment.ts";
import { print, printJson } from "./output.ts";

export function addCleanup(program: Command, env: Environment): void {
  program
    .command("cleanup")
    .description("clear up after supervisors that were killed")
    .addOption(new Option("--apply", "do it").conflicts("dryRun"))
    .option("--dry-run", "only list them, which is the default")
    .option("--json", "report as JSON")
    .action((flags) => {
      const runs = deadRuns(env);
      if (flags.apply) for (const run of runs) bury(run, env);
      if (flags.json) return printJson({ applied: flags.apply === true, runs });
      if (runs.length === 0) return print("There is nothing to clean up.");
      for (const { agent, pid, cwd, sessionId, isSetAside } of runs)
        print(`${agent}  pid ${pid}  ${sessionId}  ${cwd}${isSetAside ? "  (its thread was left archived)" : ""}`);
      const what = `the records of ${plural(runs.length, "dead supervisor")}`;
      print(flags.apply ? `Removed ${what}.` : `\`evs cleanup --apply\` removes ${what}.`);
    });
}

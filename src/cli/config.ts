import type { Command } from "@commander-js/extra-typings";
import { loadConfig } from "../config/load.ts";
import { mergedView } from "../config/merged.ts";
import type { Environment } from "../system/environment.ts";
import { usageError } from "../system/errors.ts";
import { printJson } from "./output.ts";

export function addConfig(program: Command, env: Environment): void {
  program
    .command("config")
    .description("see the settings")
    .command("show")
    .description("print the settings in force, and which file each came from")
    .option("--json", "report as JSON, which it always does")
    .action(async () => {
      const loaded = await loadConfig(env);
      const { global, local, problems } = loaded;
      const { config, sourceByPath } = mergedView(loaded);
      const files = {
        global: { path: global.path, exists: global.exists },
        local: { path: local.path, exists: local.exists, discovered: local.exists },
      };
      printJson({ config, files, sourceByPath });
      if (problems.length > 0) throw usageError(problems.join("\n"));
    });
}

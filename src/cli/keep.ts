import { type Command, Option } from "@commander-js/extra-typings";
import { DEFAULT_AGENT } from "../agents/registry.ts";
import { loadConfig } from "../config/load.ts";
import { settingsFor } from "../config/settings.ts";
import * as keeps from "../recall/keeps.ts";
import type { Environment } from "../system/environment.ts";
import { UserError, usageError } from "../system/errors.ts";
import { resolveSession } from "../transcript/resolve.ts";
import { print, printJson, warn } from "./output.ts";
import { agentOption } from "./session-argument.ts";

/** Listing and dropping work on the project's keeps where no session is at hand. Adding never guesses. */
async function keeperFor(
  flags: { session?: string; project?: true; agent?: string },
  isAdding: boolean,
  env: Environment,
): Promise<keeps.Keeper> {
  if (flags.project && flags.session === undefined) return { env };
  try {
    return { env, session: await resolveSession(flags.session, env, flags.agent) };
  } catch (error) {
    if (flags.session !== undefined || !(error instanceof UserError)) throw error;
    if (isAdding)
      throw usageError(
        error.message,
        "Pass --session <ref>, or --project to keep it in every session of this project.",
      );
    return { env };
  }
}

export function addKeep(program: Command, env: Environment): void {
  program
    .command("keep")
    .description("keep a text in every brief, word for word")
    .argument("[text...]", "what to keep")
    .option("--session <ref>", "the session (default: the one that this runs in, or the one running here)")
    .option("--project", "for every session of this project")
    .addOption(new Option("--list", "list the keeps").conflicts("drop"))
    .option("--drop <number|text>", "drop a keep")
    .option("--json", "report the keeps as JSON")
    .addOption(agentOption())
    .action(async (words, flags) => {
      const isAdding = words.length > 0;
      if (isAdding && (flags.list || flags.drop !== undefined))
        throw usageError("Give a text to keep, or --list or --drop, but not both.");
      const keeper = await keeperFor(flags, isAdding, env);
      const scope = flags.project ? "project" : "session";
      if (isAdding) keeps.addKeep(keeper, words.join(" "), scope);
      const dropped = flags.drop === undefined ? undefined : keeps.dropKeep(keeper, flags.drop);

      const warning = keeps.keepsWarning({
        ...keeper,
        settings: settingsFor(await loadConfig(env), keeper.session?.agent ?? DEFAULT_AGENT),
      });
      for (const line of [...keeps.keepsDamage(keeper), ...(warning ? [warning] : [])]) warn(line);
      if (flags.json) printJson(keeps.keepsOf(keeper));
      else if (isAdding) print(`Kept in every brief of this ${scope}, from its next compaction on.`);
      else print(dropped ? `Dropped: ${dropped.text}` : keeps.listKeeps(keeps.keepsOf(keeper)));
    });
}

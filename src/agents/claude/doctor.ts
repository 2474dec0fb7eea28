import { existsSync } from "node:fs";
import type { Environment } from "../../system/environment.ts";
import { fields, items, parseJson } from "../../system/json.ts";
import { outputOf } from "../../system/program.ts";
import { type Finding, note, ok, problem, type Setup } from "../setup.ts";
import { commandOf } from "./launch.ts";
import {
  barsToMods,
  isOurStatusLine,
  type Layer,
  layersOf,
  MOD_ID,
  MOD_SWITCH,
  modFolder,
  settingIn,
  troublesIn,
} from "./settings.ts";

async function modFinding(layers: readonly Layer[], env: Environment): Promise<Finding> {
  const { value, path } = settingIn(layers, MOD_SWITCH) ?? {};
  if (!path) return note("The mod is not installed here, so only `evs claude` compacts. `evs install` adds it.");
  if (value !== true) return note(`The mod is switched off in ${path}, so only \`evs claude\` compacts.`);
  if (!existsSync(modFolder(env)))
    return problem(`${path} switches the mod on, but this machine does not have it.`, "Run `evs install`.");
  // Claude Code has reasons of its own, such as a policy from its server or a setting of the wrong type.
  const listed = items(parseJson(await outputOf(commandOf(env), ["plugin", "list", "--json"], env))).map(fields);
  const mod = listed.find(({ id }) => id === MOD_ID);
  return mod?.enabled === true && items(mod.errors).length === 0
    ? ok(`The mod loads, switched on in ${path}.`)
    : problem(
        `${path} switches the mod on, but Claude Code does not load it.`,
        "Run `claude plugin list` and `claude doctor` for its reason.",
      );
}

function statusLineFindings(layers: readonly Layer[]): Finding[] {
  const { value, path } = settingIn(layers, ["statusLine"]) ?? {};
  if (!path) return [];
  return [
    isOurStatusLine(value) ? ok(`The status line is set in ${path}.`) : note(`${path} sets another status line.`),
  ];
}

export async function examine(version: string, env: Environment): Promise<Finding[]> {
  const layers = layersOf(env);
  return [
    ...troublesIn(layers, env, version),
    ...(barsToMods(layers, version).length > 0 ? [] : [await modFinding(layers, env)]),
    ...statusLineFindings(layers),
  ];
}

export const routes: Setup["routes"] = {
  unknown: note("The mod has not run a turn yet, so it is not known by which route it compacts."),
  native: ok(
    "Route: native. Claude Code's own compaction runs with the brief as its summary, and restores all that it does.",
  ),
  alone: note(
    "Route: alone. The mod cannot answer Claude Code's request for a summary here, so it replaces the context itself. " +
      "The list of files read is then not restored, PostCompact hooks get no text, and hosts show the brief as a prompt.",
  ),
  none: note(
    "Route: none. Your organisation's policy keeps mods from compacting, so Claude Code's own compaction runs.",
  ),
};

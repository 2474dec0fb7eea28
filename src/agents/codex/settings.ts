import { existsSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Environment } from "../../system/environment.ts";
import { messageOf, UserError, unlessMissing } from "../../system/errors.ts";
import { type Fields, fields } from "../../system/json.ts";
import { isRepository } from "../../system/repository.ts";
import { type Syntax, valueAt } from "../../system/syntax.ts";
import { type Problem, problem, type Scope } from "../setup.ts";
import { codexHome } from "./find.ts";
import { PLUGIN } from "./plugin.ts";

/** Codex loads a plugin from its cache as soon as a config enables it, and needs no marketplace for that (0.177.4). */
const MARKETPLACE = "evs";
export const PLUGIN_ID = `${PLUGIN.name}@${MARKETPLACE}`;
export const PLUGIN_SWITCH = ["plugins", PLUGIN_ID, "enabled"];
export const pluginFolder = (env: Environment): string =>
  join(codexHome(env), "plugins", "cache", MARKETPLACE, PLUGIN.name, PLUGIN.version);

export const syntax = async (): Promise<Syntax> => (await import("../../system/syntax-toml.ts")).toml;

export const settingsPath = (scope: Scope, env: Environment): string =>
  join(scope === "user" ? codexHome(env) : join(env.cwd, ".codex"), "config.toml");

export interface Layer {
  path: string;
  values: Fields;
}

/** From the repository's root down. Outside a repository, the one folder. */
export function foldersDownTo(folder: string, below: readonly string[] = []): string[] {
  const chain = [folder, ...below];
  if (isRepository(folder)) return chain;
  return dirname(folder) === folder ? chain.slice(-1) : foldersDownTo(dirname(folder), chain);
}

/** A file that is missing sets nothing. */
export async function layerAt(path: string): Promise<Layer> {
  const { parse } = await syntax();
  try {
    return { path, values: parse(unlessMissing(() => new TextDecoder().decode(readFileSync(path))) ?? "") };
  } catch (cause) {
    throw new UserError(`${path}: ${messageOf(cause)}.`, { hint: "Mend that file.", cause });
  }
}

/** The config files that apply here if the project is trusted, the one that wins last. */
export function layersOf(env: Environment): Promise<Layer[]> {
  const projects = foldersDownTo(env.cwd).map((cwd) => settingsPath("project", { ...env, cwd }));
  return Promise.all([...new Set([settingsPath("user", env), ...projects])].map(layerAt));
}

/** The file that switches a plugin on, unless a later one switches it off. */
export function enablerOf(layers: readonly Layer[], id: string): string | undefined {
  const switchIn = ({ values }: Layer): unknown => valueAt(values, ["plugins", id, "enabled"]);
  const layer = layers.findLast((one) => switchIn(one) !== undefined);
  return layer && switchIn(layer) === true ? layer.path : undefined;
}

/** Whether plain `codex` loads the plugin here. It starts no process, and without the plugin's files reads nothing. */
export const isPluginInstalled = async (env: Environment): Promise<boolean> =>
  existsSync(pluginFolder(env)) && enablerOf(await layersOf(env), PLUGIN_ID) !== undefined;

export function rivalsIn(layers: readonly Layer[]): Problem[] {
  return [...new Set(layers.flatMap(({ values }) => Object.keys(fields(values.plugins))))]
    .filter((id) => id.startsWith("jevkeep@") && enablerOf(layers, id))
    .map((id) =>
      problem("JevKeep's plugin would add a second packet to each compaction.", `Run \`codex plugin remove ${id}\`.`),
    );
}

export const REVIEW = "Start `codex` and trust the hooks of evs when it asks you to review them, or under /hooks.";
export const TRUST_PROJECT = "Codex reads a project's config only once you have told it to trust the project.";

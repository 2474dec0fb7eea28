import { SETUPS } from "../agents/registry.ts";
import type { Component, Key, Scope, Setup } from "../agents/setup.ts";
import type { Environment } from "../system/environment.ts";
import { usageError } from "../system/errors.ts";
import type { Ledger } from "./ledger.ts";
import { SettingsFile } from "./settings-file.ts";

/** What the user asked of install or uninstall. */
export interface Request {
  agent?: string;
  scope: Scope;
  /** None named means all. */
  components: readonly Component[];
  force: boolean;
}

/** What became of one thing, or would. */
export interface Step {
  agent?: string;
  what: string;
  outcome: "added" | "replaced" | "updated" | "unchanged" | "skipped" | "removed" | "restored";
  path: string;
}

export const isNamed = ({ components }: Request, { component }: Key): boolean =>
  components.length === 0 || components.includes(component);

export function setupsFor(request: Request): Setup[] {
  const named = SETUPS.filter(({ agent }) => (request.agent ?? agent.name) === agent.name);
  const lacking = request.components.find(
    (one) => !named.some(({ keys }) => keys.some((key) => key.component === one)),
  );
  if (lacking) throw usageError(`--${lacking} does not apply to ${named[0]?.agent.label}.`);
  return named.filter(({ keys }) => keys.some((key) => isNamed(request, key)));
}

/** The files that these keys belong in. In the home folder, the project's file is the user's. */
export function filesFor(
  setup: Setup,
  keys: readonly Key[],
  scope: Scope,
  ledger: Ledger,
  env: Environment,
): Promise<{ file: SettingsFile; keys: Key[] }[]> {
  const pathOf = (key: Key): string => setup.settingsPath(key.scope ?? scope, env);
  return Promise.all(
    [...new Set(keys.map(pathOf))].map(async (path) => ({
      file: await SettingsFile.open(setup, path === setup.settingsPath("user", env) ? "user" : "project", path, ledger),
      keys: keys.filter((key) => pathOf(key) === path),
    })),
  );
}

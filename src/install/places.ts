import { existsSync } from "node:fs";
import { SETUPS } from "../agents/registry.ts";
import type { Scope } from "../agents/setup.ts";
import type { Environment } from "../system/environment.ts";
import { UserError } from "../system/errors.ts";
import type { Ledger } from "./ledger.ts";
import { SettingsFile } from "./settings-file.ts";

/** A settings file that has something of ours in it. */
export interface Place {
  agent: string;
  scope: Scope;
  path: string;
  /** The folder of the plugin that it needs. */
  plugin?: string;
}

/** Where evs is installed, among the files that install edited and those that apply here, once `edited` are saved. */
export async function placesOf(ledger: Ledger, edited: readonly SettingsFile[], env: Environment): Promise<Place[]> {
  const places = new Map<string, Place>();
  for (const setup of SETUPS) {
    const agent = setup.agent.name;
    const recorded = Object.entries(ledger.files).filter(([, file]) => file.agent === agent);
    const here = (["project", "user"] as const).map(
      (scope) => [setup.settingsPath(scope, env), { scope, plugin: setup.pluginFolder(env) }] as const,
    );
    for (const [path, { scope, plugin }] of [...here, ...recorded].filter(([path]) => existsSync(path))) {
      try {
        const file = edited.find((one) => one.path === path) ?? (await SettingsFile.open(setup, scope, path, ledger));
        if (file.hasOurs) places.set(path, { agent, scope, path, plugin: file.hasPluginOn ? plugin : undefined });
      } catch (error) {
        if (!(error instanceof UserError)) throw error;
        // One that cannot be read now may be mended, so what it needed stays.
        if (ledger.files[path]) places.set(path, { agent, scope, path, plugin });
      }
    }
  }
  return [...places.values()];
}

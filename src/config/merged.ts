import { ADAPTERS } from "../agents/registry.ts";
import { fields, isFields } from "../system/json.ts";
import type { Config } from "./load.ts";
import { DEFAULTS, defaultsFor } from "./settings.ts";

/** All layers merged, as written, and which layer each key came from. */
export function mergedView({ global, local }: Config): { config: object; sourceByPath: Record<string, string> } {
  const sourceByPath: Record<string, string> = {};
  const merge = (under: unknown, over: unknown, source: string, prefix: string): object => {
    const merged = { ...fields(under) };
    for (const [key, value] of Object.entries(fields(over))) {
      if (key === "$schema") continue;
      merged[key] = isFields(value) ? merge(merged[key], value, source, `${prefix}${key}.`) : value;
      if (!isFields(value)) sourceByPath[prefix + key] = source;
    }
    return merged;
  };
  const usual = { ...DEFAULTS, ...Object.fromEntries(ADAPTERS.map(({ agent }) => [agent.name, defaultsFor(agent)])) };
  const layers = Object.entries({ default: usual, global: global.values, local: local.values });
  return { config: layers.reduce((merged, [source, values]) => merge(merged, values, source, ""), {}), sourceByPath };
}

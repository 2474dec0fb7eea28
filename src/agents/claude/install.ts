import { readFileSync } from "node:fs";
import { join } from "node:path";
import { type Fields, fields, items, parseJson, string } from "../../system/json.ts";
import type { KeyPath } from "../../system/syntax.ts";
import { asStep, type Setup } from "../setup.ts";
import { claude } from "./agent.ts";
import { examine, routes } from "./doctor.ts";
import { commandOf } from "./launch.ts";
import { isOurStatusLine, layersOf, MOD_SWITCH, modFolder, settingsPath, troublesIn } from "./settings.ts";

const MANIFEST = ".claude-plugin/plugin.json";

/** The launcher where there is one, and else whichever `evs` a teammate has. Setting PATH starts no process. */
const STATUS_LINE = { type: "command", command: 'PATH="$HOME/.evs/bin:$PATH" evs statusline', padding: 0 };

/** One with flags of the user's own is theirs, as it was to EverSession. */
const INHERITED = /^evs (session-start|auto-compact start|hook-env)$/;

function inheritedHooks(settings: Fields): KeyPath[] {
  return Object.entries(fields(settings.hooks))
    .flatMap(([event, groups]) =>
      items(groups).flatMap((group, at) => {
        const hooks = items(fields(group).hooks);
        const ours = [...hooks.keys()].filter((index) => INHERITED.test(string(fields(hooks[index]).command)));
        const path = ["hooks", event, at];
        return ours.length > 0 && ours.length === hooks.length ? [path] : ours.map((one) => [...path, "hooks", one]);
      }),
    )
    .reverse();
}

function pluginFiles(dist: string): Record<string, string> {
  const read = (name: string): string => readFileSync(join(dist, "mod", name), "utf8");
  return {
    // Off wherever no settings file switches it on, which is what makes a project's install the project's alone.
    [MANIFEST]: `${JSON.stringify({ ...fields(parseJson(read(MANIFEST))), defaultEnabled: false }, undefined, 2)}\n`,
    "hooks/hooks.json": read("hooks/hooks.json"),
    "hooks/register.js": read("hooks/register.js"),
  };
}

export const claudeSetup: Setup = {
  agent: claude,
  command: commandOf,
  syntax: async () => (await import("../../system/syntax-json.ts")).json,
  settingsPath,
  keys: [
    {
      component: "hooks",
      label: "mod",
      path: MOD_SWITCH,
      value: true,
      isOurs: (value) => value === true,
      ifTaken: "replace",
    },
    {
      component: "statusline",
      label: "status line",
      path: ["statusLine"],
      value: STATUS_LINE,
      isOurs: isOurStatusLine,
      ifTaken: "keep",
      beneath: (env) => layersOf(env).find(({ path }) => path === settingsPath("user", env))?.values?.statusLine,
    },
  ],
  inheritedHooks,
  pluginFolder: modFolder,
  manifest: MANIFEST,
  pluginFiles,
  promise: ({ threshold, target }) => `\`claude\` compacts by itself at ${threshold}, down to ${target}.`,
  stepsLeft: async (_scope, env) => troublesIn(layersOf(env), env).map(asStep),
  examine,
  routes,
  signs: { "claude-mod": "mod", "claude-statusline": "status line" },
};

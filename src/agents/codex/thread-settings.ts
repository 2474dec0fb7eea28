// A thread keeps the provider and the instructions that it began with. So one that is made for `codex exec` to resume
// must begin as `codex exec` would begin it, though the app server takes few of its flags (0.177.4).
import { join, resolve } from "node:path";
import type { Environment } from "../../system/environment.ts";
import { type Fields, fields, isFields, items, string } from "../../system/json.ts";
import { optionWords, parseArguments, valueIn } from "../arguments.ts";
import { codexHome } from "./find.ts";
import type { Server } from "./server.ts";
import { layerAt } from "./settings.ts";

const SERVER_HELP = "  -c, --config <key=value>\n  --enable <FEATURE>\n  --disable <FEATURE>";
/** The layers of config that win over a profile. */
const ABOVE_PROFILE = /^(project|sessionFlags|legacyManaged)/;
/** In a profile such a path starts from Codex's home, and in an override from the project. */
const PATH_KEY = /_(file|json)$/;

/** Whether the flags choose a provider or a config in a way that the app server has no words for. */
export const isBeyondServer = (args: readonly string[]): boolean =>
  args.some((arg) => /^--(oss|ignore-user-config)$/.test(arg));

/** Those of the flags that `codex app-server` takes too. */
export const serverOptions = (args: readonly string[]): string[] =>
  optionWords(
    parseArguments(args, SERVER_HELP, () => true),
    (name) => !/^--(config|enable|disable)$/.test(name),
  );

function merged(lower: Fields, upper: Fields): Fields {
  const entries = Object.entries(upper).map(([key, value]) => [
    key,
    isFields(value) ? merged(fields(lower[key]), value) : value,
  ]);
  return { ...lower, ...Object.fromEntries(entries) };
}

/** The server knows no profiles, so this one goes as an override, under all that would have won over it. */
async function profileConfig(name: string, cwd: string, server: Server, env: Environment): Promise<Fields> {
  const home = codexHome(env);
  const { values } = await layerAt(join(home, `${name}.config.toml`));
  const entries = Object.entries(values).map(([key, value]) => [
    key,
    PATH_KEY.test(key) && typeof value === "string" && !value.startsWith("~") ? resolve(home, value) : value,
  ]);
  const { layers } = await server.call("config/read", { cwd, includeLayers: true });
  // Codex lists the winner first.
  return items(layers)
    .map(fields)
    .filter((layer) => ABOVE_PROFILE.test(string(fields(layer.name).type)) && !layer.disabledReason)
    .reduceRight((config, layer) => merged(config, fields(layer.config)), Object.fromEntries(entries));
}

/** What `thread/start` needs to honour the other flags. */
export async function startParameters(args: readonly string[], server: Server, env: Environment): Promise<Fields> {
  const cwd = resolve(env.cwd, valueIn(args, "-C", "--cd") ?? "");
  const profile = valueIn(args, "-p", "--profile");
  return {
    cwd,
    model: valueIn(args, "-m", "--model"),
    sandbox: valueIn(args, "-s", "--sandbox"),
    config: profile && (await profileConfig(profile, cwd, server, env)),
  };
}

// A thread keeps the provider and the instructions that it began with. So one that is made for `codex exec` to resume
// must begin as `codex exec` would begin it, though the app server takes few of its flags (0.177.4).
import { join, resolve } from "node:path";
import type { Environment } from "../../system/environment.ts";
import { type Fields, fields, isFields, items, string } from "../../system/json.ts";
import { optionWords, parseArguments, valueIn } from "../arguments.ts";
import { codexHome } from "./find.ts";
import { PLUGIN } from "./plugin.ts";
import type { Server } from "./server.ts";
import { layerAt } from "./settings.ts";

const SERVER_HELP = "  -c, --config <key=value>\n  --enable <FEATURE>\n  --disable <FEATURE>";
/** The layers of config that win over a profile. */
const ABOVE_PROFILE = /^(project|sessionFlags|legacyManaged)/;
/** In a profile such a path starts from Codex's home, and in an override from the project. */
const PATH_KEY = /_(file|json)$/;
const REVIEWED = { sandbox: "workspace-write", approvalPolicy: "on-request", approvalsReviewer: "auto_review" };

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

/** One config out of layers, of which Codex lists the winner first. */
const stacked = (layers: readonly Fields[], base: Fields): Fields =>
  layers.reduceRight((config: Fields, layer) => merged(config, fields(layer.config)), base);

/** The server knows no profiles, so this one goes as an override, under all that would have won over it. */
async function profileConfig(name: string, layers: readonly Fields[], env: Environment): Promise<Fields> {
  const home = codexHome(env);
  const { values } = await layerAt(join(home, `${name}.config.toml`));
  const entries = Object.entries(values).map(([key, value]) => [
    key,
    PATH_KEY.test(key) && typeof value === "string" && !value.startsWith("~") ? resolve(home, value) : value,
  ]);
  const above = layers.filter((layer) => ABOVE_PROFILE.test(string(fields(layer.name).type)));
  return stacked(above, Object.fromEntries(entries));
}

/** Codex takes 2 s to let go of a thread that has an MCP server running. It starts them as it resumes the thread. */
function serversOff(config: Fields): Fields {
  // This entry takes the place of the plugin's server, which has the same name.
  const servers = { [PLUGIN.name]: { command: PLUGIN.name }, ...fields(config.mcp_servers) };
  return Object.fromEntries(Object.entries(servers).map(([name, one]) => [name, { ...fields(one), enabled: false }]));
}

/** What `thread/start` needs to honour the other flags. Any that are left take effect as the thread is resumed. */
export async function startParameters(args: readonly string[], server: Server, env: Environment): Promise<Fields> {
  const cwd = resolve(env.cwd, valueIn(args, "-C", "--cd") ?? "");
  const layers = items((await server.call("config/read", { cwd, includeLayers: true })).layers)
    .map(fields)
    .filter(({ disabledReason }) => !disabledReason);
  const name = valueIn(args, "-p", "--profile");
  const profile = name ? await profileConfig(name, layers, env) : {};
  return {
    cwd,
    model: valueIn(args, "-m", "--model"),
    sandbox: valueIn(args, "-s", "--sandbox"),
    ...(args.includes("--approve-for-me") && REVIEWED),
    config: { ...profile, mcp_servers: serversOff(merged(stacked(layers, {}), profile)) },
  };
}

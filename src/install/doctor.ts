import { existsSync, realpathSync } from "node:fs";
import { dirname } from "node:path";
import { SETUPS } from "../agents/registry.ts";
import { type Finding, note, ok, problem, type Setup } from "../agents/setup.ts";
import { type Config, loadConfig } from "../config/load.ts";
import { sectionOf, settingsFor } from "../config/settings.ts";
import { megabytes, plural } from "../history/text.ts";
import { lastFired, lastRoute } from "../state/signs.ts";
import { type Environment, isSwitchedOff } from "../system/environment.ts";
import { messageOf, UserError } from "../system/errors.ts";
import { launcherPath } from "../system/launcher.ts";
import { isWindows } from "../system/platform.ts";
import { findProgram, isExecutable, versionOf } from "../system/program.ts";
import { VERSION } from "../system/version.ts";
import { archivePath, type Library, withLibrary } from "../transcript/archived/library.ts";
import { bytesUnder } from "./data.ts";
import { readLedger } from "./ledger.ts";
import { isPlugin, launcherWrites, pluginWrites } from "./own-files.ts";
import { placesOf } from "./places.ts";

export interface Section {
  topic: string;
  version?: string;
  findings: Finding[];
  /** When each hook last fired, or null. */
  lastFired?: Record<string, string | null>;
}

/** About a second's reading. Of a larger archive, only this much of the newest is read unless all is asked for. */
const QUICK_BYTES = 200e6;
const ARCHIVE_WAIT_MS = 3000;

/** A check that fails is itself a finding, and the others still run. */
async function attempt(check: () => Finding[] | Promise<Finding[]>): Promise<Finding[]> {
  try {
    return await check();
  } catch (error) {
    const hint = error instanceof UserError ? error.hint : undefined;
    return [problem(messageOf(error), hint ?? "Mend that, and run `evs doctor` again.")];
  }
}

const either = (shown: (name: string) => string): string => SETUPS.map(({ agent }) => shown(agent.name)).join(" or ");

async function agentSection(setup: Setup, env: Environment, dist: string): Promise<Section> {
  const command = setup.command(env);
  const topic = setup.agent.label;
  if (!findProgram(command, env)) return { topic, findings: [note(`"${command}" was not found.`)] };
  let version: string | undefined;
  const findings = await attempt(async () => {
    version = await versionOf(command, env);
    if (!version) return [problem(`\`${command} --version\` gives no version.`, `Install ${topic} again.`)];
    return [
      ...(await setup.examine(version, env)),
      ...(setup.routes ? [setup.routes[lastRoute(env) ?? "unknown"]] : []),
    ];
  });
  if (!isPlugin(setup, setup.pluginFolder(env))) return { topic, version, findings };
  if (pluginWrites(setup, env, dist).length > 0)
    findings.push(problem(`${setup.pluginFolder(env)} is not of this version of evs.`, "Run `evs install --refresh`."));
  const fired = Object.entries(setup.signs).map(([sign, name]) => [name, lastFired(env, sign) ?? null]);
  return { topic, version, findings, lastFired: Object.fromEntries(fired) };
}

async function launcherFindings(env: Environment, dist: string): Promise<Finding[]> {
  const path = launcherPath(env);
  if (!existsSync(path)) {
    const isNeeded = (await placesOf(readLedger(env), [], env)).some(({ plugin }) => plugin);
    return isNeeded
      ? [problem(`${path} is missing, so no hook can start evs.`, "Run `evs install`.")]
      : [note("There is no launcher, and nothing installed needs one.")];
  }
  if (launcherWrites(env, dist).length === 0) return [ok(`${path} starts this evs.`)];
  const fault = isExecutable(path) ? "starts another evs or Node than this one" : "is not executable";
  return [problem(`${path} ${fault}.`, "Run `evs install --refresh`.")];
}

/** The entries that EverSession installed run a bare `evs`. */
function pathFindings(env: Environment, dist: string): Finding[] {
  const found = findProgram("evs", env);
  if (!found) return [note("`evs` is not on PATH. Only the entries that EverSession installed need it there.")];
  return dirname(realpathSync(found)) === dist
    ? []
    : [note(`The \`evs\` on PATH is ${found} and no link to this one. If it is EverSession's, remove it.`)];
}

/** EverSession's installer wrote its default of 40% into every project's config, where it overrules `target`. */
export function shallowAmounts(config: Config, { agent }: Setup): Finding[] {
  const { amount } = settingsFor(config, agent);
  if (!amount || amount.unit === "keep-last" || !("percent" in amount.size) || amount.size.percent > 40) return [];
  const key = amount.unit === "tokens" ? "amountTokens" : "amountMessages";
  const { path } = sectionOf(config.local, agent).autoCompact?.[key] === undefined ? config.global : config.local;
  return [
    problem(
      `${path}: ${agent.name}.autoCompact.${key} cuts only ${amount.size.percent}%, as EverSession's installer set it. Each cut forfeits the prompt cache, so shallow ones cost more.`,
      "Remove amountTokens and amountMessages, and each cut goes down to `target`.",
    ),
  ];
}

async function configFindings(env: Environment): Promise<Finding[]> {
  const config = await loadConfig(env);
  const findings = [
    ...config.problems.map((text) => problem(text, "Until that is mended, evs ignores it.")),
    ...SETUPS.flatMap((setup) => shallowAmounts(config, setup)),
    ...SETUPS.filter(({ agent }) => !settingsFor(config, agent).isAutomatic).map(({ agent }) =>
      note(`${agent.name}.autoCompact.enabled is false, so evs compacts only when asked.`),
    ),
    ...(isSwitchedOff(env) ? [note("EVS_OFF is set, so evs does nothing in agents started from this shell.")] : []),
  ];
  const paths = [config.global, config.local].filter(({ exists }) => exists).map(({ path }) => path);
  if (findings.length > 0) return findings;
  return [ok(paths.length > 0 ? `No mistakes in ${paths.join(" or ")}.` : "There is no file, so the defaults apply.")];
}

function archiveFindings(env: Environment, isFull: boolean): Finding[] {
  const path = archivePath(env);
  if (!existsSync(path)) return [ok("There is none yet. The first session makes it.")];
  const isWhole = isFull || bytesUnder(path) <= QUICK_BYTES;
  const check = ({ archive }: Library): number => {
    const files = archive.transcripts().sort((a, b) => b.modified - a.modified);
    if (isWhole) archive.checkPages();
    let left = isWhole ? Infinity : QUICK_BYTES;
    for (const file of files) {
      if (left > 0) archive.verify(file, Math.max(0, file.size - left));
      left -= file.size;
    }
    return files.length;
  };
  const count = withLibrary(env, check, ARCHIVE_WAIT_MS);
  const verdict = isWhole ? "All reads back." : "The newest reads back; `evs doctor --full` reads all.";
  return [ok(`${dirname(path)}: ${megabytes(bytesUnder(dirname(path)))}, ${plural(count, "transcript")}. ${verdict}`)];
}

export async function examineAll(env: Environment, dist: string, isFull: boolean): Promise<Section[]> {
  const agents = await Promise.all(SETUPS.map((setup) => agentSection(setup, env, dist)));
  const missing = SETUPS.some((setup) => findProgram(setup.command(env), env))
    ? []
    : [
        problem(
          "No agent was found.",
          `Put ${either((name) => `\`${name}\``)} on PATH, or set ${either((name) => `EVS_${name.toUpperCase()}_BIN`)}.`,
        ),
      ];
  const launcher = isWindows()
    ? [
        problem(
          "On Windows evs works only on transcripts: it cannot be installed, or run an agent.",
          "Run evs and the agent in WSL.",
        ),
      ]
    : await attempt(() => launcherFindings(env, dist));
  return [
    { topic: "evs", version: VERSION, findings: [...missing, ...launcher, ...pathFindings(env, dist)] },
    ...agents,
    { topic: "Config", findings: await configFindings(env) },
    { topic: "Archive", findings: await attempt(() => archiveFindings(env, isFull)) },
  ];
}

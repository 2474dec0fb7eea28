import { readdirSync, statSync } from "node:fs";
import { join, resolve } from "node:path";
import type { Command } from "@commander-js/extra-typings";
import type { Session } from "../agents/agent.ts";
import { AGENTS } from "../agents/registry.ts";
import { parseSize, SMALLEST_TARGET } from "../history/sizes.ts";
import { plural } from "../history/text.ts";
import { formatTokens } from "../history/tokens.ts";
import { MEASURES } from "../reports/eval/needs.ts";
import { METHODS, replay, scoreOf, type Trial } from "../reports/eval/replay.ts";
import type { Environment } from "../system/environment.ts";
import { UserError, usageError } from "../system/errors.ts";
import { openSession } from "../transcript/open.ts";
import { startedHere } from "../transcript/project.ts";
import { resolveSession } from "../transcript/resolve.ts";
import { print, printJson, warn } from "./output.ts";
import { bar, draw } from "./progress.ts";

const LEGEND =
  "Percent still in the context of what the agent typed from memory in its next 40 calls, and of all earlier prompts.\n" +
  "newest keeps the end of the conversation; masked does so after dropping all but the last five tool results. Both get\n" +
  "as many bytes as evs used. gain is the better one's misses over evs's. Being there is no proof of being usable.";

async function pathsOf(refs: readonly string[], env: Environment): Promise<string[]> {
  if (refs.length === 0) {
    const all: Session[] = AGENTS.flatMap((agent) => agent.list(env).map((listed) => ({ ...listed, agent })));
    return all.filter(startedHere(env)).map(({ path }) => path);
  }
  const paths = [];
  for (const ref of refs) {
    const folder = resolve(env.cwd, ref);
    if (statSync(folder, { throwIfNoEntry: false })?.isDirectory()) {
      const names = readdirSync(folder, { recursive: true, encoding: "utf8" });
      paths.push(...names.filter((name) => /\.jsonl(\.\w+)?$/.test(name)).map((name) => join(folder, name)));
    } else paths.push((await resolveSession(ref, env)).path);
  }
  return paths;
}

function tableOf(label: string, trials: readonly Trial[], tokens: number): string {
  const row = (name: string, cells: readonly string[]): string =>
    `  ${name.padEnd(8)}${cells.map((cell) => cell.padStart(8)).join("")}`;
  const rows = MEASURES.flatMap((measure) => {
    const score = scoreOf(trials, measure);
    return score
      ? row(measure, [
          ...METHODS.map((method) => score[method].toFixed(1)),
          score.evs === 100 ? "-" : score.gain.toFixed(1),
        ])
      : [];
  });
  return [
    `${label}: ${plural(trials.length, "cut")} to ${formatTokens(tokens)} tokens`,
    row("", [...METHODS, "gain"]),
    ...rows,
  ].join("\n");
}

export function addEval(program: Command, env: Environment): void {
  program
    .command("eval")
    .description("replay recorded sessions, and measure what a brief keeps beside two baselines")
    .argument("[refs...]", "sessions, or folders of them (default: this project's sessions)")
    .option("--to <tokens>", "the budget at each cut", "20k")
    .option("--json", "report as JSON")
    .action(async (refs, flags) => {
      const size = parseSize(flags.to);
      if (!size || !("count" in size) || size.count < SMALLEST_TARGET)
        throw usageError(`--to is "${flags.to}", but must be a size such as 20k.`);
      const paths = await pathsOf(refs, env);
      const trials = new Map(AGENTS.map((agent) => [agent, [] as Trial[]]));
      for (const [index, path] of paths.entries()) {
        draw(`Replaying ${bar(index / paths.length)} ${index} of ${paths.length}`);
        try {
          const session = openSession(path);
          trials.get(session.agent)?.push(...replay(session, size.count, env));
        } catch (error) {
          if (!(error instanceof UserError)) throw error;
          draw("");
          warn(`Left out: ${error.message}`);
        }
      }
      draw("");
      const results = [...trials].filter(([, some]) => some.length > 0).reverse();
      if (results.length === 0) {
        throw new UserError(`None of ${plural(paths.length, "session")} is long enough to cut.`, {
          hint: `It takes about ${formatTokens(size.count * 5)} tokens. Try a smaller --to, or other sessions.`,
        });
      }
      const scores = (some: Trial[]): object => ({
        cuts: some.length,
        ...Object.fromEntries(MEASURES.map((measure) => [measure, scoreOf(some, measure)])),
      });
      if (flags.json) printJson(Object.fromEntries(results.map(([agent, some]) => [agent.name, scores(some)])));
      else print([...results.map(([agent, some]) => tableOf(agent.label, some, size.count)), LEGEND].join("\n\n"));
    });
}

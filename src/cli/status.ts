import { type Command, InvalidArgumentError, Option } from "@commander-js/extra-typings";
import { loadConfig } from "../config/load.ts";
import { parseSize, type Size, tokensOf } from "../history/sizes.ts";
import { USUAL_WINDOW_TOKENS } from "../history/tokens.ts";
import { BAR_CELLS, barOf, formatStatus, isOver, type Status, statusOf } from "../reports/status.ts";
import { gaugeOf } from "../state/signs.ts";
import type { Environment } from "../system/environment.ts";
import { usageError } from "../system/errors.ts";
import { discoverSession } from "../transcript/discover.ts";
import { handleOf, type SessionHandle } from "../transcript/handle.ts";
import { Follower } from "../transcript/read.ts";
import { count, placeOf, withWhere } from "./finding.ts";
import { print, printJson, warn } from "./output.ts";

const WIDEST_BAR = 1000;

function size(text: string): Size {
  const parsed = parseSize(text);
  if (parsed && tokensOf(parsed, USUAL_WINDOW_TOKENS) > 0) return parsed;
  throw new InvalidArgumentError("It must be a size such as 100k or 70%.");
}

async function measure({ session, store, settings, env }: SessionHandle, threshold: Size | undefined): Promise<Status> {
  const isRunning = (await session.agent.holderOf(session, env)) !== undefined;
  const { tokens, windowTokens, context } = new Follower(session, env, { store }).advance(isRunning).finish();
  const gauge = isRunning ? gaugeOf(store) : undefined;
  const status = {
    ...statusOf({ id: session.id, store, settings, gauge, windowTokens }, env),
    ...(threshold && { threshold: tokensOf(threshold, windowTokens ?? USUAL_WINDOW_TOKENS) }),
    tokens,
    isEstimated: !context.some(({ inputTokens }) => inputTokens),
  };
  return status.state === "Waiting" && isOver(status) ? { ...status, state: "Over" } : status;
}

export function addStatus(program: Command, outer: Environment): void {
  withWhere(program.command("status"))
    .description("say how full a session is, and what evs will do about it")
    .argument("[ref]", "the session; if none is running, the project's newest")
    .option("--session-id <id>", "the same as a ref")
    .option("--match <text>", "the session with this text near its end")
    .addOption(new Option("--fallback <on|off>", "let --match try other projects").choices(["on", "off"]).default("on"))
    .option("--max-candidates <n>", "how many sessions --match reads", (text) => count(text), 200)
    .option("--tail-lines <n>", "how many last lines --match looks at", (text) => count(text), 500)
    .option("--threshold <size>", "compare with this in place of the threshold in force", size)
    .option("--bar-width <n>", "cells in the bar", (text) => count(text, WIDEST_BAR), BAR_CELLS)
    .option("--json", "report as JSON")
    .action(async (ref, flags) => {
      if ([ref, flags.sessionId, flags.match].filter((given) => given !== undefined).length > 1)
        throw usageError("Give only one of a ref, --session-id and --match.");
      const { env, search } = placeOf(flags, outer);
      const config = await loadConfig(env);
      for (const problem of config.problems) warn(problem);
      const session = await discoverSession(
        {
          ref: ref ?? flags.sessionId,
          ...search,
          match: flags.match,
          tailLines: flags.tailLines,
          fallsBack: flags.fallback === "on",
          mostCandidates: flags.maxCandidates,
        },
        env,
      );
      const { agent, id, path } = session;
      const status = await measure(handleOf(session, config, env), flags.threshold);
      const bar = `[${barOf(status, flags.barWidth)}]`;
      if (!flags.json) return print(formatStatus(status, { paint: (_colour, text) => text, bar: () => bar }));
      const { state, tokens, threshold, isEstimated } = status;
      printJson({
        agent: agent.name,
        cwd: env.cwd,
        session: { path, id },
        mode: state,
        tokens: { current: tokens, threshold, bar, currentEstimated: isEstimated || undefined },
      });
    });
}

import type { Session } from "../agents/agent.ts";
import { parseArguments } from "../agents/arguments.ts";
import type { Driver } from "../agents/driver.ts";
import { formatTokens } from "../history/tokens.ts";
import { log } from "../state/log.ts";
import { gaugeOf, setGauge, takeTold, tell } from "../state/signs.ts";
import { capture } from "../system/capture.ts";
import { messageOf } from "../system/errors.ts";
import type { SessionHandle } from "../transcript/handle.ts";
import { commit, draft } from "./draft.ts";
import type { Due } from "./monitor.ts";

const HELP_MS = 20_000;

/** The agent has the terminal, so a failure goes to the log and to the next hook. */
export function complain({ store, env }: Pick<SessionHandle, "store" | "env">, error: string): void {
  try {
    log(store, env, { event: "reload", result: "failed", error });
    tell(store, `evs could not compact: ${error}`);
  } catch {
    // What failed may be the disk that the log is on.
  }
}

/** A reload with all done that can fail or take time, while the agent is still untouched. */
export interface PreparedReload {
  /** Writes to the session, once the agent has let go of it, and says how that went. It never throws. */
  write(session: Session): Promise<{ line?: string; tokens: number }>;
  /** The arguments to start the agent again with, once it has ended. */
  resuming(session: Session): string[];
}

/**
 * `args` are those that the user started the agent with. Without them it is not going to be restarted.
 * There is no reload for a compaction that is not worth making.
 */
export async function prepareReload(
  { handle, transcript, order, trigger }: Due,
  driver: Driver,
  args?: readonly string[],
): Promise<PreparedReload | undefined> {
  const { store, env } = handle;
  const startMs = Date.now();
  const drafted = order && (await draft(handle, transcript, order, trigger, args ?? []));
  if (order && !drafted) {
    log(store, env, { event: "reload", result: "queued", until: "a compaction would free more" });
    return undefined;
  }
  const { command, variables } = driver.launch([], "", env);
  const help = args?.length
    ? await capture(command, driver.help, { cwd: env.cwd, variables, signal: AbortSignal.timeout(HELP_MS) })
    : undefined;
  const { dialogue, work } = transcript.digest;
  const given = parseArguments(args ?? [], help?.stdout ?? "", (word) =>
    dialogue.words.some(({ text }) => text.trim() === word.trim()),
  );
  return {
    resuming: (session) => driver.resuming(given, session, { mode: work.mode, model: transcript.model }),
    async write(session) {
      if (!drafted) return { tokens: transcript.tokens };
      try {
        const { rewrite, warnings } = await commit(handle, session, drafted, startMs);
        const { tokensBefore, tokensAfter: tokens } = rewrite;
        const gauge = gaugeOf(store);
        if (gauge) setGauge(store, { ...gauge, state: "waiting", tokens });
        takeTold(store);
        const sizes = `evs: ${formatTokens(tokensBefore)} → ${formatTokens(tokens)} tokens.`;
        return { line: [sizes, ...warnings].join(" "), tokens };
      } catch (error) {
        complain(handle, messageOf(error));
        return { line: `evs could not compact: ${messageOf(error)}`, tokens: transcript.tokens };
      }
    },
  };
}

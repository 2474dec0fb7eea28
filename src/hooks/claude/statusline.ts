import { existsSync } from "node:fs";
import { basename } from "node:path";
import { configured } from "../../agents/claude/defaults.ts";
import { latestIn, tokensIn } from "../../agents/claude/usage.ts";
import { settingsFor } from "../../config/settings.ts";
import { barOf, type Colour, formatStatus, statusOf } from "../../reports/status.ts";
import { type Gauge, gaugeOf, gaugeTimeMs, markFired } from "../../state/signs.ts";
import { Store } from "../../state/store.ts";
import type { Environment } from "../../system/environment.ts";
import { type Fields, fields, number, string } from "../../system/json.ts";
import { cachedFor, overheadOf } from "./statusline-cache.ts";

/** Claude Code dates a boundary a little after the mod has set the gauge. */
const BOUNDARY_LAG_MS = 5000;

/** `util.styleText` would take longer to load than all the rest takes to run. */
const CODES: Readonly<Record<Colour, number>> = { red: 31, green: 32, yellow: 33, blue: 34, magenta: 35, grey: 90 };
const paint = (colour: Colour, text: string): string => `\u001b[${CODES[colour]}m${text}\u001b[0m`;

function conversationTokens(
  window: Fields,
  path: string,
  store: Store,
  gauge: Gauge | undefined,
  measure: () => number | undefined,
): number | undefined {
  const lessOverhead = (total: number): number | undefined => {
    const overhead = gauge?.overhead ?? measure();
    return overhead === undefined ? undefined : Math.max(0, total - overhead);
  };
  const reported = tokensIn(window.current_usage);
  const isWritten = existsSync(path);
  const latest = isWritten ? latestIn(path) : undefined;
  if (reported > 0)
    return lessOverhead(latest?.kind === "request" && latest.summed === reported ? latest.total : reported);
  if (!isWritten) return 0;
  if (latest?.kind === "compaction") {
    // The boundary's figure is Claude Code's own estimate, and serves for a compaction that evs had no part in.
    const isGauged = gauge?.tokens !== undefined && gaugeTimeMs(store) > latest.timeMs - BOUNDARY_LAG_MS;
    return isGauged ? gauge.tokens : latest.tokens;
  }
  // Claude Code's figures read 0 as soon as it has compacted, which is before the transcript says so.
  const isJustCompacted = "current_usage" in window && gauge?.tokens !== undefined;
  return latest && !isJustCompacted ? lessOverhead(latest.total) : gauge?.tokens;
}

/** The line that Claude Code shows under its prompt. */
export async function statusLine(input: Fields, env: Environment): Promise<string> {
  markFired(env, "claude-statusline");
  const path = string(input.transcript_path);
  if (!path) return "EVS: active";
  const id = string(input.session_id) || basename(path, ".jsonl");
  const store = new Store(env, id);
  const cwd = string(fields(input.workspace).project_dir) || string(input.cwd) || env.cwd;
  const cached = await cachedFor(store, { ...env, cwd });
  const settings = settingsFor(cached.config, configured);
  const gauge = gaugeOf(store);
  const window = fields(input.context_window);
  const status = statusOf(
    { id, store, settings, gauge, windowTokens: number(window.context_window_size) || undefined },
    env,
  );
  const tokens = conversationTokens(window, path, store, gauge, () => overheadOf(path, store, cached));
  return formatStatus({ ...status, tokens }, { paint, bar: barOf });
}

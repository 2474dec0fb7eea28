import { partsOf } from "../history/address.ts";
import type { Role, Row } from "../history/context.ts";
import { bytesPerToken, type Meter } from "../history/tokens.ts";

/** From the bottom up. `thinking` is what the provider counted and no text accounts for. */
export const LAYERS = ["brief", "prompts", "replies", "calls", "results", "thinking"] as const;
type Layer = (typeof LAYERS)[number];

const LAYER_OF: Readonly<Record<Role, Layer | undefined>> = {
  standing: undefined,
  thinking: undefined,
  summary: "brief",
  user: "prompts",
  aside: "prompts",
  assistant: "replies",
  result: "results",
};

/** A line of the transcript, and the context's tokens there in each of `LAYERS`. */
export type Point = [line: number, ...tokens: number[]];

/** How one context grew from the boundary at line `start`. Its total follows recorded usage, and its parts are estimates. */
export function curveOf(context: readonly Row[], start: number, meter: Meter, packet?: Row): Point[] {
  const sums = { brief: 0, prompts: 0, replies: 0, calls: 0, results: 0, thinking: 0 };
  const points: Point[] = [[start, ...LAYERS.map(() => 0)]];
  let text = 0;
  let unseen = 0;
  let response: string | undefined;
  for (const row of context) {
    if (row.inputTokens && row.response !== response) {
      response = row.response;
      unseen = Math.max(0, row.inputTokens - (meter.overhead ?? 0)) - text;
    }
    const layer = row.calls ? "calls" : row === packet ? "brief" : LAYER_OF[row.role];
    if (!layer) continue;
    const tokens = row.bytes / bytesPerToken(meter);
    sums[layer] += tokens;
    text += tokens;
    sums.thinking = Math.max(0, unseen);
    const scale = unseen < 0 ? (text + unseen) / text : 1;
    const { session, line } = partsOf(row.at);
    const last = points.at(-1)?.[0] ?? start;
    const at = row.isCarried || row.role === "summary" || session ? last : Math.max(line, last);
    if (at === last) points.pop();
    points.push([at, ...LAYERS.map((name) => Math.round(sums[name] * scale))]);
  }
  return points;
}

/** About `most` points in all. Each curve keeps its two ends. */
export function thinned(curves: readonly Point[][], most: number): Point[][] {
  const every = Math.ceil(curves.reduce((sum, { length }) => sum + length, 0) / most) || 1;
  return curves.map((points) => points.filter((_, at) => at % every === 0 || at === points.length - 1));
}

import type { Settings } from "../config/settings.ts";
import { tokensOf } from "../history/sizes.ts";
import { formatTokens, USUAL_WINDOW_TOKENS } from "../history/tokens.ts";
import { modeOf } from "../state/control.ts";
import { supervisorOf } from "../state/runs.ts";
import type { Gauge } from "../state/signs.ts";
import type { Store } from "../state/store.ts";
import { type Environment, isSwitchedOff } from "../system/environment.ts";

export const BAR_CELLS = 8;

export type State = "Waiting" | "Over" | "Compacting" | "Reload" | "Paused" | "Off";

/** What the status line and `evs status` say of a session. */
export interface Status {
  state: State;
  /** A supervisor reloads it by itself. */
  isAuto: boolean;
  threshold: number;
  tokens?: number;
  isEstimated?: boolean;
}

export type Colour = "yellow" | "green" | "blue" | "magenta" | "red" | "grey";

export interface Look {
  paint(colour: Colour, text: string): string;
  bar(status: Status): string;
}

const COLOURS: Readonly<Record<State, Colour>> = {
  Waiting: "yellow",
  Over: "red",
  Compacting: "green",
  Reload: "blue",
  Paused: "grey",
  Off: "grey",
};

interface Known {
  id: string;
  store: Store;
  settings: Settings;
  gauge: Gauge | undefined;
  windowTokens: number | undefined;
}

/** All but the conversation's size. The gauge's threshold is the one in force, so it beats the config's. */
export function statusOf({ id, store, settings, gauge, windowTokens }: Known, env: Environment): Status {
  const threshold = gauge?.threshold ?? tokensOf(settings.threshold, windowTokens ?? USUAL_WINDOW_TOKENS);
  const mode = modeOf(store);
  if (gauge?.state === "compacting") return { state: "Compacting", isAuto: false, threshold };
  if (mode === "off" || isSwitchedOff(env) || !settings.isAutomatic || gauge?.state === "barred")
    return { state: "Off", isAuto: false, threshold };
  if (mode === "paused") return { state: "Paused", isAuto: false, threshold };
  // A gauge outlives the supervisor that wrote it.
  const held = gauge && (gauge.isAuto || gauge.state === "reload") && supervisorOf(id, env) ? gauge : undefined;
  return { state: held?.state === "reload" ? "Reload" : "Waiting", isAuto: held?.isAuto === true, threshold };
}

export const isOver = ({ tokens = 0, threshold }: Status): boolean => tokens >= threshold;

export function barOf({ tokens, threshold }: Status, cells = BAR_CELLS): string {
  if (tokens === undefined) return "";
  return "█".repeat(Math.floor(Math.min(1, tokens / threshold) * cells)).padEnd(cells, "▒");
}

/** `EVS: Waiting 97k/120k ██████▒▒` */
export function formatStatus(status: Status, { paint, bar }: Look): string {
  const { state, isAuto, tokens, threshold, isEstimated } = status;
  const count = tokens === undefined ? "?" : `${isEstimated ? "~" : ""}${formatTokens(tokens)}`;
  const sizes = (isOver(status) ? paint("red", count) : count) + paint("grey", `/${formatTokens(threshold)}`);
  return ["EVS:", isAuto && paint("magenta", "auto"), paint(COLOURS[state], state), sizes, bar(status)]
    .filter(Boolean)
    .join(" ");
}

import { askLater, status, tell } from "./evs.ts";
import type { Host } from "./host.ts";
import type { Route } from "./protocol.ts";

// An organisation can keep events from a user's mod. Its guard in 2.1.358 withholds the model requests, the classic
// hooks and compactions. The mod goes by what it is shown, and works round none of it.

/** These stream their answers as text. Bedrock's are binary, which a mod cannot give. */
const ANSWERABLE = /\/v1\/messages(\?|$)|:streamRawPredict$/;

const NOTICES: Partial<Record<Route, string>> = {
  alone: "evs cannot join Claude Code's own compaction here, and compacts by itself. `evs doctor` says what differs.",
  none: "A policy keeps mods from compacting here, so Claude Code's own compaction runs. evs still archives the session.",
};

let hearsHooks = false;
let seesRequests: boolean | undefined;
let permissionMode: string | undefined;
let wasMissed = false;
let reported: Route | undefined;

export const isAnswerable = (url: string): boolean => ANSWERABLE.test(url);
export const isHeard = (): boolean => hearsHooks;

export const isAutoMode = (): boolean => permissionMode === "auto";

export function noteHook(mode: string | undefined): void {
  hearsHooks = true;
  permissionMode = mode ?? permissionMode;
}

export function noteRequest(url: string): void {
  if (isAnswerable(url)) seesRequests = true;
}

/** Before the first request it goes by the last session. A wrong guess costs one summary by the model. */
export function route(): Route {
  if (!hearsHooks) return "none";
  if (wasMissed) return "alone";
  return (seesRequests ?? status()?.route !== "alone") ? "native" : "alone";
}

/** The model has answered, so the mod has been shown all that it will be. `isMissed`: a request for a summary got past it. */
export function settleRoute($: Host, isMissed = false): void {
  seesRequests ??= false;
  wasMissed ||= isMissed;
  if (reported === route() || !status()) return;
  reported = route();
  const notice = NOTICES[reported];
  if (notice && (reported === "none" || reported !== status()?.route)) tell($, notice);
  if (reported === "none" || reported !== status()?.route) askLater($, { ask: "route", route: reported });
}

// A bundle of its own: all that a hook loads only once it has something to do.

export { loadConfig } from "../config/load.ts";
export { sweepIfDue } from "../state/sweep.ts";
export { answerMod } from "./claude/mod.ts";
export { doForCodex } from "./codex/work.ts";

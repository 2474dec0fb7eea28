import { readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { QUIET_MS } from "../../src/supervisor/monitor.ts";
import { jsonlFiles, parseLines } from "./json-lines.ts";
import type { Scratch } from "./open-scratch.ts";
import { REPO } from "./paths.ts";
import { until } from "./until.ts";

/** Follows the supervisors that are started in a scratch from now on. */
export function watchSupervisor(box: Scratch) {
  const LOOKS = box.write(join(box.root, "looks"), "");
  Object.assign(box.env, { LOOKS, NODE_OPTIONS: `--require ${join(REPO, "test/support/looks.cjs")}` });
  const timesOf = (wanted: "search" | "look") =>
    parseLines<{ step: string; at: number }>(readFileSync(LOOKS, "utf8"))
      .filter(({ step }) => step === wanted)
      .map(({ at }) => at);
  const looksAfter = (ms: number) => timesOf("look").filter((at) => at > ms).length;
  const transcripts = () => [".claude/projects", ".codex/sessions"].flatMap((name) => jsonlFiles(join(box.home, name)));
  return {
    searches: () => timesOf("search").length,
    /** Waits until the reload that was logged is over, and the agent has the session open again. */
    async hasResumed() {
      const now = Date.now();
      await until(() => looksAfter(now) > 0, { describe: () => "the supervisor to find its session again" });
    },
    /**
     * Waits until a transcript has these words, and the supervisor has since made a whole decision on a quiet session.
     * A look, with any reload that it brings on, is over when the next begins.
     */
    async hasHadItsChance(words: string) {
      await until(() => transcripts().some((path) => readFileSync(path, "utf8").includes(words)));
      // It never goes back, though a swap moves a transcript away.
      let quietFrom = Date.now();
      const hasLooked = () => {
        quietFrom = Math.max(quietFrom, ...transcripts().map((path) => statSync(path).mtimeMs + QUIET_MS));
        return looksAfter(quietFrom) >= 2;
      };
      await until(hasLooked, { describe: () => "the supervisor to look at a quiet session" });
    },
  };
}

import { basename } from "node:path";
import type { Reporter, TestModule } from "vitest/node";
import { NEEDS } from "./programs.ts";

/** Ends a run with one line that names the tests that were skipped for want of a program. */
export const skipsReporter: Reporter = {
  onTestRunEnd(modules) {
    const wanted = Map.groupBy(modules.flatMap(skippedIn), ({ what }) => what);
    const parts = [...wanted].map(([what, tests]) => {
      const suites = new Set(tests.map(({ suite }) => suite));
      return `${what} (${tests.length} in ${[...suites].sort().join(", ")})`;
    });
    if (parts.length > 0) console.log(`Skipped for want of ${parts.sort().join("; ")}.`);
  },
};

function skippedIn({ children, moduleId }: TestModule): { what: string; suite: string }[] {
  return [...children.allTests()].flatMap((test) => {
    const result = test.result();
    if (result.state !== "skipped" || !result.note?.startsWith(NEEDS)) return [];
    return { what: result.note.slice(NEEDS.length), suite: basename(moduleId, ".test.ts") };
  });
}

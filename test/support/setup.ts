import { expect, TestRunner } from "vitest";
import { skipWith } from "./programs.ts";

skipWith((note) => TestRunner.getCurrentTest()?.context.skip(note));

// Any two promises are equal, so a comparison that reaches one could never fail.
expect.addEqualityTesters([
  (a, b) => {
    if (a instanceof Promise || b instanceof Promise) throw new Error("A promise was compared. Await it first.");
    return undefined;
  },
]);

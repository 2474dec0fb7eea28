import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { bytesOf, clip, head, oneLine, tail } from "./text.ts";

const SEEDED = { seed: 1, numRuns: 1000 };
const texts = fc.string({ unit: fc.constantFrom("a", "b", " ", "\n", "é", "解", "🙂"), maxLength: 120, size: "max" });
/** Callers pass shares of a budget, so a limit need not be whole. */
const limits = fc.oneof(
  fc.nat(200),
  fc.nat(2000).map((tenths) => tenths / 10),
);

const holds = (claim: (text: string, limit: number) => void) => fc.assert(fc.property(texts, limits, claim), SEEDED);

describe.each(Object.entries({ head, tail, clip, oneLine }))("%s", (_name, cut) => {
  test("stays within its limit", () => {
    return holds((text, limit) => void expect(bytesOf(cut(text, limit))).toBeLessThanOrEqual(limit));
  });

  test("splits no code point", () => {
    return holds((text, limit) => void expect(cut(text, limit)).not.toMatch(/\p{Surrogate}|\ufffd/u));
  });

  test("stays within its limit when the text holds half of a pair", () => {
    return holds((text, limit) => {
      expect(bytesOf(cut(`\ud83d${text}\ude42${text}\ud83d`, limit))).toBeLessThanOrEqual(limit);
    });
  });

  test("leaves a line that just fits as it is", () => {
    expect(cut("解析 🙂", 11)).toBe("解析 🙂");
  });
});

test("head is the text's start and tail its end, and each uses at least half of its room", () => {
  return holds((text, limit) => {
    expect(text.startsWith(head(text, limit))).toBe(true);
    expect(text.endsWith(tail(text, limit))).toBe(true);
    for (const cut of [head, tail])
      expect(bytesOf(cut(text, limit))).toBeGreaterThanOrEqual(Math.min(bytesOf(text), limit / 2 - 4));
  });
});

test("a cut falls between lines where that costs little, and within a line where it would cost much", () => {
  expect(head("first line\nsecond line", 14)).toBe("first line");
  expect(head("a\nsecond line", 8)).toBe("a\nsecond");
  expect(tail("first line\nsecond line", 14)).toBe("second line");
  expect(tail("first line\na", 6)).toBe("line\na");
});

test("clip keeps both ends around its gap", () => {
  const lines = Array.from({ length: 50 }, (_, index) => `line ${index}`).join("\n");
  expect(clip(lines, 50, "[gap]")).toBe("line 0\nline 1\nline 2\nline 3\n[gap]\nline 48\nline 49");
});

test("oneLine marks that there was more, whatever ended the line", () => {
  expect(["one\ntwo", "one\r\ntwo", "\n one \n", "one and more"].map((text) => oneLine(text, 6))).toEqual([
    "one…",
    "one…",
    "one",
    "one…",
  ]);
});

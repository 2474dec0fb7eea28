import { expect, test } from "vitest";
import { parseDurationMs, parseSize, tokensOf } from "./sizes.ts";

test.each<[string | number, number]>([
  [120_000, 120_000],
  ["120000", 120_000],
  ["120_000", 120_000],
  ["120k", 120_000],
  [" 120 K ", 120_000],
  ["1.1k", 1100],
  ["1m", 1_000_000],
  ["0.25M", 250_000],
  ["70%", 140_000],
  ["12.5 %", 25_000],
  ["100%", 200_000],
])("%j is %i tokens of a 200k window", (value, tokens) => {
  expect(tokensOf(parseSize(value) ?? { count: -1 }, 200_000)).toBe(tokens);
});

test.each(["", "k", "-5k", "0%", "101%", "1.5", 0.7, "1e5", "120kb", "1,5k", "120 000", Number.NaN])(
  "%j is not a size",
  (value) => {
    expect(parseSize(value)).toBeUndefined();
  },
);

test.each(["120.000", "120,000"])("%j, with a separator for thousands, is not taken for 120", (value) => {
  expect(parseSize(value)).toBeUndefined();
});

test("a time needs its unit", () => {
  expect(["500ms", "10s", " 1.5 s", "2m", "10", "1h"].map(parseDurationMs)).toEqual([
    500,
    10_000,
    1500,
    120_000,
    undefined,
    3_600_000,
  ]);
});

import * as fc from "fast-check";
import { expect, test } from "vitest";
import { bytesOf } from "../history/text.ts";
import { ENDS_BYTES, partsBytes, shorten } from "./shorten.ts";

test("a shortened text fits its limit, and holds its vital parts wherever there is room for them", async () => {
  const lines = fc.array(fc.string({ unit: "grapheme", minLength: 1, maxLength: 40 }), { minLength: 1, size: "large" });
  const property = fc.property(lines, fc.integer({ min: 100, max: 2000 }), (all, limit) => {
    const vital = all.filter((_, index) => index % 9 === 4);
    const short = shorten(all.join("\n"), limit, vital);
    expect(bytesOf(short)).toBeLessThanOrEqual(limit);
    if (limit >= ENDS_BYTES + partsBytes(vital)) for (const part of vital) expect(short).toContain(part);
  });
  await fc.assert(property, { seed: 1 });
});

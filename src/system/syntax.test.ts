import * as fc from "fast-check";
import { expect, test } from "vitest";
import { valueAt } from "./syntax.ts";
import { json } from "./syntax-json.ts";
import { toml } from "./syntax-toml.ts";

const gap = fc.constantFrom("", " ", "\n", "\n\t", "\r\n  ", " // Why, }\n", "/* So, */", "\n  // Note.\n  ");
const objectOf = (value: fc.Arbitrary<string>) =>
  fc
    .tuple(fc.array(fc.tuple(gap, value, gap), { maxLength: 3 }), fc.boolean(), gap)
    .map(([members, hasLastComma, end]) => {
      const body = members.map(([before, text, after], at) => `${before}"k${at}": ${text}${after}`).join(",");
      return `{${body}${body && hasLastComma ? "," : ""}${end}}`;
    });
const jsonTexts = objectOf(objectOf(fc.constantFrom("1", '"a // b"', "[1, 2]")));
const commentsIn = (text: string) => text.match(/\/[/*] [A-Z]\w+|# \w+/g);

test("a key set in JSON reads back, and once removed leaves the values and the comments", async () => {
  await fc.assert(
    fc.property(jsonTexts, fc.constantFrom(["new"], ["k0", "new"], ["other", "new"]), (text, path) => {
      const edited = json.set(text, path, { on: true });
      expect(valueAt(json.parse(edited), path)).toEqual({ on: true });
      const back = json.remove(edited, path);
      expect({ k0: {}, ...json.parse(back) }).toEqual({ k0: {}, ...json.parse(text) });
      expect(commentsIn(back)).toEqual(commentsIn(text));
    }),
    { numRuns: 2000 },
  );
});

test("any key of JSON can be removed without harm to the others or to a comment", async () => {
  await fc.assert(
    fc.property(objectOf(fc.constant("1")), fc.constantFrom("k0", "k1", "k2"), (text, key) => {
      const { [key]: _, ...others } = json.parse(text);
      const edited = json.remove(text, [key]);
      expect([json.parse(edited), commentsIn(edited)]).toEqual([others, commentsIn(text)]);
    }),
    { numRuns: 2000 },
  );
});

test("a table set in TOML and removed leaves the bytes, and later additions", async () => {
  const lines = ["# Top", 'model = "a" # Why', "", "[tui]", "# Dark", "[plugins]", '[plugins."a@b"]', "on = 1.0"];
  const path = ["plugins", "evs@evs", "enabled"];
  await fc.assert(
    fc.property(fc.subarray(lines), fc.constantFrom("\n", "\r\n"), fc.boolean(), (some, end, isEnded) => {
      const text = some.join(end) + (isEnded ? end : "");
      const later = `${end}# Later${end}[later]${end}`;
      const edited = toml.set(text, path, true);
      expect(valueAt(toml.parse(edited), path)).toBe(true);
      expect(toml.remove(edited + later, path)).toBe(text + later);
    }),
    { numRuns: 500 },
  );
});

import { expect, test } from "vitest";
import * as z from "zod";
import published from "../../config.schema.json" with { type: "json" };
import { ADAPTERS } from "../agents/registry.ts";
import { parseConfig as parseFor } from "./parse.ts";
import { jsonSchema } from "./schema.ts";

const parseConfig = (text: string, file: string) => parseFor(text, file, ADAPTERS);
const parse = (config: unknown) => parseConfig(JSON.stringify(config), "c.json");
const auto = (autoCompact: object) => ({ claude: { autoCompact } });
const editorAccepts = (config: unknown): boolean => z.fromJSONSchema(published as never).safeParse(config).success;

const SHARED = { enabled: true, amountTokens: "40%", model: "haiku", busyTimeout: "10s", notify: false, backup: false };
/** EverSession's installer spelt out every default in each project. */
const INSTALLED = {
  schemaVersion: 1,
  backup: false,
  claude: { reload: "manual", autoCompact: { ...SHARED, threshold: "120k", amountMessages: "25%" } },
  codex: { reload: "manual", autoCompact: { ...SHARED, threshold: "70%", amountMessages: "35%" } },
};

test.each([
  INSTALLED,
  {},
  { $schema: "./config.schema.json" },
  auto({ threshold: "70%", target: 20_000, keepLast: "20", maxTokens: "1m", model: "claude-opus-4[1m]" }),
  auto({ threshold: 120_000, keepLast: 0, amountMessages: 25, busyTimeout: "500ms", model: "none" }),
])("%j is accepted whole, by evs and by the published schema", (config) => {
  expect(parse(config)).toEqual({ values: config, problems: [] });
  expect(editorAccepts(config)).toBe(true);
});

test.each<[object, string]>([
  [{ backup: "yes" }, 'backup is "yes", but must be true or false.'],
  [{ schemaVersion: 2 }, "schemaVersion is 2, but must be 1; a higher one needs a newer evs."],
  [{ claude: [] }, "claude is [], but must be an object."],
  [{ codex: { reload: "always" } }, 'codex.reload is "always", but must be "auto", "manual" or "off".'],
  [
    auto({ threshold: "lots" }),
    'claude.autoCompact.threshold is "lots", but must be a size such as "120k", "1m", "120000" or "70%", and at least 2000.',
  ],
  [auto({ target: null }), "claude.autoCompact.target is null, but must be a size such as"],
  [auto({ keepLast: "25%" }), 'claude.autoCompact.keepLast is "25%", but must be a whole number such as 20.'],
  [auto({ keepLast: -1 }), "claude.autoCompact.keepLast is -1, but must be a whole number such as 20."],
  [auto({ busyTimeout: 10 }), 'claude.autoCompact.busyTimeout is 10, but must be a time such as "10s" or "500ms".'],
  [auto({ model: "--help" }), 'claude.autoCompact.model is "--help", but must be a model name'],
  [{ claude: { auto_compact: {} } }, "claude.auto_compact is not a setting. Did you mean claude.autoCompact?"],
  [
    { threshold: "9k" },
    "threshold is not a setting. Did you mean claude.autoCompact.threshold or codex.autoCompact.threshold?",
  ],
  [
    { codex: { colour: 1 } },
    "codex.colour is not a setting. Remove it, or use one of: reload, autoCompact, packetBytes.",
  ],
])("the mistake in %j is told with file, key and mend, and the published schema refuses it too", (config, problem) => {
  expect(parse(config).problems).toEqual([expect.stringContaining(`c.json: ${problem}`)]);
  expect(editorAccepts(config)).toBe(false);
});

test.each([{ threshold: 120 }, { threshold: 0.7 }, { threshold: "150%" }, { target: "30" }, { amountMessages: "0" }])(
  "the size in %j is out of range",
  (values) => {
    expect(parse(auto(values)).problems).toEqual([expect.stringContaining(`.${Object.keys(values)[0]} is `)]);
  },
);

test("each wrong key is reported and left out, and the others still count", () => {
  const { values, problems } = parse({ backup: true, colour: 1, ...auto({ threshold: "lots", target: "9k" }) });
  expect(values).toEqual({ backup: true, ...auto({ target: "9k" }) });
  expect(problems).toHaveLength(2);
});

test("comments, trailing commas and an empty file are fine", () => {
  expect(parseConfig('// Mine\r\n{ /* on */ "backup": true, }', "c.json")).toEqual({
    values: { backup: true },
    problems: [],
  });
  expect(parseConfig("\n", "c.json")).toEqual({ values: {}, problems: [] });
});

test.each([
  ['{\n"backup": true\n"claude": {}}', "c.json, line 3: not valid JSON (comma expected). Mend that line."],
  ["[]", 'c.json must hold an object, such as {"schemaVersion": 1}.'],
  ["{\0}\0", "c.json is not UTF-8 text. Save it as UTF-8."],
])("nothing is taken from %j", (text, problem) => {
  expect(parseConfig(text, "c.json")).toEqual({ values: {}, problems: [problem] });
});

test("the published schema is the one that the source makes", () => {
  expect(published).toEqual(jsonSchema(ADAPTERS));
});

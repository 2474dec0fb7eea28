import { join } from "node:path";
import { expect, test } from "vitest";
import { home } from "../../test/support/transcripts-read.ts";
import { claude } from "../agents/claude/agent.ts";
import { codex } from "../agents/codex/agent.ts";
import { loadConfig } from "./load.ts";
import { mergedView } from "./merged.ts";
import { settingsFor } from "./settings.ts";

const GLOBAL = ".evs/config.json";
const LOCAL = "project/.evs/config.json";
const auto = (autoCompact: object) => ({ claude: { autoCompact } });

/** The config in `project/src`, under a home that holds these files. */
function load(files: Record<string, object | string>, variables = {}) {
  const env = home();
  for (const [name, value] of Object.entries(files))
    env.write(name, typeof value === "string" ? value : JSON.stringify(value));
  return loadConfig({ ...env, cwd: join(env.home, "project/src"), variables });
}

const settings = async (...args: Parameters<typeof load>) => settingsFor(await load(...args), claude);

test("with no file each agent has its defaults", async () => {
  const config = await load({});
  const shared = { isAutomatic: true, target: { count: 30_000 }, busyTimeoutMs: 10_000 };
  const noBackups = { backsUpManual: false, backsUpAutomatic: false };
  const both = {
    ...shared,
    ...noBackups,
    noteInput: { count: 40_000 },
    reload: "manual",
    notifies: false,
    ranker: "local",
  };
  expect(settingsFor(config, claude)).toEqual({
    ...both,
    threshold: { count: 120_000 },
    packetBytes: 0,
    model: "none",
    globalModel: "none",
  });
  expect(settingsFor(config, codex)).toEqual({
    ...both,
    threshold: { percent: 70 },
    packetBytes: 24_000,
    model: "none",
    globalModel: "none",
  });
  expect(config.problems).toEqual([]);
});

test("the project's file lies over the user's key by key, and each key says where it came from", async () => {
  const config = await load({ [GLOBAL]: auto({ threshold: "1m", target: "9k" }), [LOCAL]: auto({ threshold: "50%" }) });
  expect(settingsFor(config, claude)).toMatchObject({ threshold: { percent: 50 }, target: { count: 9000 } });
  expect(settingsFor(config, codex).target).toEqual({ count: 30_000 });
  expect(mergedView(config)).toMatchObject({
    config: auto({ threshold: "50%", target: "9k", enabled: true }),
    sourceByPath: {
      "claude.autoCompact.threshold": "local",
      "claude.autoCompact.target": "global",
      "claude.autoCompact.enabled": "default",
    },
  });
});

test("only the nearest project file counts", async () => {
  expect(
    await settings({ [LOCAL]: { backup: true }, "project/src/.evs/config.json": auto({ enabled: false }) }),
  ).toMatchObject({ isAutomatic: false, backsUpManual: false });
});

test("EVS_CONFIG_PATH replaces the user's file, which does not come back as a project's", async () => {
  const files = { [GLOBAL]: { backup: true }, "project/src/other.json": auto({ target: "9k" }) };
  expect(await settings(files, { EVS_CONFIG_PATH: "other.json" })).toMatchObject({
    target: { count: 9000 },
    backsUpManual: false,
  });
});

test("a wrong key leaves the layer below in force, and names its own file", async () => {
  const config = await load({ [GLOBAL]: auto({ target: "9k" }), [LOCAL]: auto({ target: "lots" }) });
  expect(settingsFor(config, claude).target).toEqual({ count: 9000 });
  expect(config.problems).toEqual([expect.stringContaining(`${LOCAL}: claude.autoCompact.target`)]);
});

test("a file that cannot be read is a problem, and not a crash", async () => {
  expect((await load({ [`${LOCAL}/inside`]: "" })).problems).toEqual([
    expect.stringContaining(`${LOCAL} cannot be read`),
  ]);
});

test("a byte-order mark is no mistake", async () => {
  expect((await settings({ [LOCAL]: '\ufeff{"backup": true}' })).backsUpManual).toBe(true);
});

test("the top-level backup holds for automatic compactions too, unless they say otherwise", async () => {
  expect((await settings({ [GLOBAL]: { backup: true } })).backsUpAutomatic).toBe(true);
  expect(await settings({ [GLOBAL]: { backup: true, ...auto({ backup: false }) } })).toMatchObject({
    backsUpManual: true,
    backsUpAutomatic: false,
  });
});

test.each([
  [{}, { amountTokens: "40%", amountMessages: "25%" }, { unit: "tokens", size: { percent: 40 } }],
  [{}, { amountTokens: "40%", keepLast: 0 }, { unit: "keep-last", size: { count: 0 } }],
  [{ keepLast: "20" }, { amountMessages: 25 }, { unit: "messages", size: { count: 25 } }],
  [{ keepLast: "20" }, { target: "9k" }, { unit: "keep-last", size: { count: 20 } }],
])("the user's %j under the project's %j is the amount %j", async (far, near, amount) => {
  expect((await settings({ [GLOBAL]: auto(far), [LOCAL]: auto(near) })).amount).toEqual(amount);
});

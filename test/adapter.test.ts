// Another agent is one adapter and one line in the registry.
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { buildCommands } from "../scripts/build.mjs";
import { scratch } from "./support/scratch.ts";

const TOY = join(import.meta.dirname, "support/toy-adapter.ts");
const ID = "0b0e5a52-7c1d-4e3a-9f10-2d6c8b7a4e91";
const dist = mkdtempSync(join(tmpdir(), "evs-toy-"));

const withToy = {
  name: "with-toy",
  setup: (build) =>
    build.onLoad({ filter: /agents\/registry\.ts$/ }, ({ path }) => ({
      contents: `import { toyAdapter } from ${JSON.stringify(TOY)};\n${readFileSync(path, "utf8").replace("codexAdapter]", "codexAdapter, toyAdapter]")}`,
      loader: "ts",
    })),
};
beforeAll(() => buildCommands(dist, [withToy]));
afterAll(() => rmSync(dist, { recursive: true }));

function setUp() {
  const box = scratch({ agents: false });
  const records = [
    { toyChat: ID, folder: box.project },
    { who: "user", says: "Find out why the marmalade test fails. Never edit vendor/." },
    { who: "toy", id: "1", runs: "npm test" },
    { id: "1", output: "marmalade.test.ts: expected 3 quinces, found 2" },
    { who: "toy", says: "The count leaves out the last quince." },
  ];
  const lines = records.map((record) => `${JSON.stringify({ ...record, time: new Date().toISOString() })}\n`);
  const path = box.write(join(box.home, `.toy/chats/${ID}.jsonl`), lines.join(""));
  const run = (...args) => box.run(process.execPath, [join(dist, "evs.cjs"), ...args]);
  const evs = async (...args) => {
    const { code, stdout, stderr } = await run(...args);
    expect([code, stderr]).toEqual([0, ""]);
    return stdout;
  };
  return { box, path, run, evs, text: lines.join("") };
}

test("the toy adapter is under 100 lines", () => {
  expect(readFileSync(TOY, "utf8").split("\n").length).toBeLessThan(100);
});

test("its sessions are listed, searched, shown and analysed", async () => {
  const { evs } = setUp();
  expect(await evs("sessions", "--agent", "toy")).toMatch(/0b0e5a52.*toy.*Find out why the marmalade/);
  expect(await evs("search", "quinces")).toContain("expected 3 quinces");
  expect(await evs("show", "0b0e5a52#5")).toContain("leaves out the last quince");
  expect(JSON.parse(await evs("analyze", ID, "--json"))).toMatchObject({
    agent: "toy",
    tokens: expect.toSatisfy((n) => n > 20),
  });
});

test("a session of it is handed off to another agent", async () => {
  const { evs } = setUp();
  const { path } = JSON.parse(await evs("handoff", ID, "--to", "claude", "--json"));
  for (const words of ["Never edit vendor/.", "leaves out the last quince"])
    expect(readFileSync(path, "utf8")).toContain(words);
});

test("the config and the flags have its name", async () => {
  const { box, evs } = setUp();
  box.write(".evs/config.json", JSON.stringify({ toy: { autoCompact: { target: "9k" } } }));
  expect(await evs("config", "show")).toContain("9k");
  expect(await evs("status", "--help")).toContain("--toy-chats-dir");
});

test.each([["compact", "--summary", "Counting."], ["fork"], ["lint"]])(
  "`evs %s` says that it cannot, and changes nothing",
  async (...args) => {
    const { run, path, text } = setUp();
    const { code, stderr } = await run(...args, ID);
    expect([code, stderr]).toEqual([1, expect.stringMatching(/evs cannot \w+ a session of Toy/)]);
    expect(readFileSync(path, "utf8")).toBe(text);
  },
);

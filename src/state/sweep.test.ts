import { existsSync, mkdtempSync, readdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { Store } from "./store.ts";
import { sweepIfDue } from "./sweep.ts";

function setUp() {
  const home = mkdtempSync(join(tmpdir(), "evs-sweep-"));
  onTestFinished(() => rmSync(home, { recursive: true }));
  const after = (days) => ({ home, cwd: home, variables: {}, now: () => new Date(Date.now() + days * 86_400_000) });
  const session = (id, ...names) => {
    const store = new Store(after(0), id);
    for (const name of names) store.write(name, {});
    return store.folder;
  };
  return { after, session };
}

test("a session that has been idle for 30 days loses its caches and signs, and nothing else", () => {
  const { after, session } = setUp();
  const lasting = ["compacted.json", "keeps.jsonl", "mode.json", "notes.jsonl", "origin.json", "removed.json"];
  const worked = session("worked", ...lasting, "checkpoint.json", "gauge.json", "standby-7.json");
  const glanced = session("glanced", "statusline.json");
  sweepIfDue(after(29));
  expect([readdirSync(worked).length, existsSync(glanced)]).toEqual([9, true]);
  sweepIfDue(after(31));
  expect([readdirSync(worked), existsSync(glanced)]).toEqual([lasting, false]);
});

test("it looks once a day", () => {
  const { after, session } = setUp();
  sweepIfDue(after(31));
  const folder = session("late", "gauge.json");
  sweepIfDue(after(31.5));
  expect(existsSync(folder)).toBe(true);
  sweepIfDue(after(32.5));
  expect(existsSync(folder)).toBe(false);
});

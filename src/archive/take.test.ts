import { appendFileSync, mkdtempSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import * as fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import { seeded } from "../../test/support/random.ts";
import { Database } from "../system/sqlite.ts";
import { frameOf } from "../system/zstd.ts";
import { Archive } from "./archive.ts";
import { guarded } from "./faults.ts";
import { migrate } from "./schema.ts";
import { take } from "./take.ts";

function setUp(file = "t.jsonl") {
  const folder = mkdtempSync(join(tmpdir(), "evs-"));
  const archive = new Archive(join(folder, "a.db"), 1000);
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const path = join(folder, file);
  const store = (name = "t") =>
    take(archive, {
      kind: "transcript",
      name,
      session: name,
      agent: "claude",
      directory: "",
      project: "",
      account: "default",
      base: "",
      path,
    });
  const bytes = (stored) => Buffer.concat([...archive.contentOf(stored)]);
  return { folder, archive, path, store, bytes };
}

function noise(seed, length) {
  const random = seeded(seed);
  return Buffer.from(Uint8Array.from({ length }, () => random() * 256));
}

const piece = fc.oneof(
  fc.uint8Array({ maxLength: 40 }).map((bytes) => Buffer.from(bytes)),
  fc.constantFrom("\n", "\r\n", '"', "base64", '"data":"', ";base64,", "=", "\ufeff").map((text) => Buffer.from(text)),
  fc.integer({ min: 1, max: 200_000 }).map((length) => Buffer.alloc(length, length % 2 ? "x" : "a line\n")),
  fc.nat(3).map((seed) => Buffer.from(`"base64":"${noise(seed, 2000 + seed).toString("base64")}"`)),
);

test("any bytes, added in any steps, come back exactly and under the same line numbers", async () => {
  const { archive, path, store, bytes } = setUp();
  let run = 0;
  await fc.assert(
    fc.property(fc.array(fc.array(piece, { maxLength: 6 }), { minLength: 1, maxLength: 5 }), (steps) => {
      const name = `t${run++}`;
      writeFileSync(path, "");
      let whole = Buffer.alloc(0);
      for (const step of steps) {
        appendFileSync(path, Buffer.concat(step));
        whole = Buffer.concat([whole, ...step]);
        expect(bytes(store(name)).equals(whole)).toBe(true);
      }
      expect(archive.named(name)).toHaveLength(1);
      const lines = [...archive.linesOf(store(name))].map(
        (line) => line.bytes.toString("latin1") + (line.isEnded ? "\n" : ""),
      );
      expect(lines.join("|") === (whole.toString("latin1").match(/[^\n]*\n|[^\n]+/g) ?? []).join("|")).toBe(true);
    }),
    { seed: 4, numRuns: 60 },
  );
});

test("a file that was rewritten is kept beside its old self, and an earlier state of one adds nothing", () => {
  const { folder, archive, path, store, bytes } = setUp();
  const first = `one\n${"filler\n".repeat(60_000)}two\n`;
  writeFileSync(path, first);
  store();
  writeFileSync(path, first.slice(0, 200_003));
  expect(bytes(store()).toString()).toBe(first);

  const edited = `${first.replace("one", "ONE")}three\n`;
  writeFileSync(join(folder, "draft"), edited);
  renameSync(join(folder, "draft"), path);
  store();
  writeFileSync(path, "new\n");
  store();
  expect(archive.named("t").map((file) => bytes(file).toString())).toEqual(["new\n", edited, first]);
});

test("a compressed file is stored as its content, and can grow", () => {
  const { archive, path, store, bytes } = setUp("t.jsonl.zst");
  const text = "a line\n".repeat(50_000);
  writeFileSync(path, frameOf(Buffer.from(text)));
  store();
  appendFileSync(path, frameOf(Buffer.from("more\n")));
  expect(bytes(store()).toString()).toBe(`${text}more\n`);
  expect(archive.named("t")).toHaveLength(1);
});

test("an image is stored once however often it is written, and goes with the last session that has it", () => {
  const { folder, archive, path, store, bytes } = setUp();
  const data = noise(1, 600_000).toString("base64");
  const text =
    `{"type":"base64","data":"${data}","again":{"base64":"${data}"}}\n{"image_url":"data:image/png;base64,${data}"}\n`.repeat(
      4,
    );
  writeFileSync(path, text);
  const [, second] = [store("one"), store("two")];
  const size = () => statSync(join(folder, "a.db")).size;
  expect(size()).toBeLessThan(800_000);
  archive.forget(["one"]);
  expect(bytes(second).toString() === text).toBe(true);
  archive.forget(["two"]);
  expect(size()).toBeLessThan(200_000);
});

test.each([
  "UPDATE chunks SET line = line - 1 WHERE line > 1",
  "DELETE FROM chunks WHERE line = 1",
  "DELETE FROM chunks WHERE line = (SELECT max(line) FROM chunks)",
  "UPDATE chunks SET file = -file; UPDATE chunks SET file = 3 + file",
  "UPDATE chunks SET cuts = CAST(x'5bff5d' AS TEXT)",
  "UPDATE chunks SET crc = CAST(x'ff' AS TEXT), packed = CAST(packed AS TEXT)",
  "UPDATE files SET path = x'ff'",
  "ALTER TABLE chunks RENAME seal TO seam",
])("damage is reported, and gives no wrong bytes: %s", (sql) => {
  const { folder, archive, path, store, bytes } = setUp();
  for (const name of ["t", "u"]) {
    writeFileSync(path, `${name} line\n`.repeat(30_000));
    store(name);
  }
  using database = new Database(join(folder, "a.db"), 0);
  database.exec(sql);
  expect(() => guarded("a.db", () => bytes(archive.named("t")[0]))).toThrow("a.db is damaged");
});

test("a name that is no longer UTF-8 can still be read", () => {
  const { folder, archive, path, store } = setUp();
  writeFileSync(path, "a line\n");
  store();
  using database = new Database(join(folder, "a.db"), 0);
  database.exec("UPDATE files SET name = CAST(x'74ff' AS TEXT)");
  expect(archive.transcripts()).toMatchObject([{ name: "t\ufffd" }]);
});

test("an archive is migrated step by step, all or nothing, and a newer one is refused untouched", () => {
  const { folder } = setUp();
  const database = new Database(join(folder, "m.db"), 0);
  const steps = ["CREATE TABLE a (x); INSERT INTO a VALUES (7)", "ALTER TABLE a ADD y DEFAULT 8"];
  migrate(database, "m.db", steps.slice(0, 1));
  expect(() => migrate(database, "m.db", [...steps, "not SQL"])).toThrow();
  expect(database.all("SELECT * FROM a")).toEqual([{ x: 7 }]);
  migrate(database, "m.db", steps);
  expect(() => migrate(database, "m.db", steps.slice(0, 1))).toThrow("written by a newer evs");
  expect(database.all("SELECT * FROM a")).toEqual([{ x: 7, y: 8 }]);
});

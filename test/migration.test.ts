import { mkdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { Database } from "../src/system/sqlite.ts";
import { scratch } from "./support/scratch.ts";
import { sessionIn } from "./support/sessions.ts";

// evs 0.1.0 wrote these files, from five synthetic sessions whose transcripts are gone: two of the project, one of a
// folder under a home that is a repository, one of another config folder, and one that was then forgotten.
const FIXTURE = join(import.meta.dirname, "fixtures/0.1.0");
const WRITTEN_UNDER = "/tmp/evs-fixture";

async function setUp() {
  const box = scratch({ agents: false });
  for (const folder of [".evs/archive", "taxes", "client"]) mkdirSync(join(box.home, folder), { recursive: true });
  for (const cwd of [box.project, box.home]) await box.run("git", ["init", "--quiet"], { cwd });
  for (const name of ["archive.db", "index.db"])
    writeFileSync(join(box.home, ".evs/archive", name), gunzipSync(readFileSync(join(FIXTURE, `${name}.gz`))));
  const keeps = readFileSync(join(FIXTURE, "keeps.jsonl"), "utf8");
  box.write(join(box.home, ".evs/keeps.jsonl"), keeps.replaceAll(WRITTEN_UNDER, box.root));
  const archive = join(box.home, ".evs/archive/archive.db");
  const ask = (sql, ...values) => {
    using database = new Database(archive, 0);
    return database.one(sql, ...values);
  };
  for (const column of ["path", "directory"])
    ask(`UPDATE files SET ${column} = replace(${column}, ?, ?)`, WRITTEN_UNDER, box.root);
  const found = async (options = {}, ...flags) =>
    JSON.parse((await box.evs(["search", "gearbox", "--json", ...flags], options)).stdout)
      .hits.map(({ snippets }) => /of the (\w+)/.exec(snippets[0].text)[1])
      .sort();
  return { box, archive, ask, found };
}

test("an archive of 0.1.0 opens whole, with each session in its project and account", async () => {
  const { box, ask, found } = await setUp();
  expect(ask("PRAGMA user_version")).toBe(1);
  expect(await found()).toEqual(["first", "second"]);
  expect(ask("PRAGMA user_version")).toBe(2);
  expect(ask("SELECT count(*) FROM files WHERE project = '' OR account = ''")).toBe(0);
  expect(
    await found({ env: { CLAUDE_CONFIG_DIR: join(box.home, ".claude-work"), CLAUDE_CODE_SESSION_ID: "new" } }),
  ).toEqual(["employer"]);
  expect(await found({ cwd: join(box.home, "taxes") })).toEqual(["taxes"]);
  expect(await found({ cwd: join(box.home, "client") })).toEqual([]);

  const again = sessionIn(box, "claude", 5);
  again.t.prompt("The gearbox of the forgotten.");
  again.save();
  expect(await found({}, "--all")).toEqual(["employer", "first", "second", "taxes"]);
  const first = sessionIn(box, "claude", 1, join(WRITTEN_UNDER, "project"));
  first.t.prompt("The gearbox of the first.");
  first.t.reply("Noted.");
  expect((await box.evs(["show", first.id, "--raw"])).stdout).toBe(String(first.t));
});

test("the keeps and sessions of 0.1.0 follow a repository that is renamed after the upgrade", async () => {
  const { box, found } = await setUp();
  const kept = async (cwd) => (await box.evs(["keep", "--project", "--list"], { cwd })).stdout;
  expect(await kept(box.project)).toBe("1. (project) Never push to main.\n");
  await found({ cwd: join(box.home, "taxes") });
  const cwd = join(box.root, "renamed");
  renameSync(box.project, cwd);
  expect(await found({ cwd })).toEqual(["first", "second"]);
  expect(await kept(cwd)).toBe("1. (project) Never push to main.\n");
  await box.evs(["keep", "--project", "--drop", "1"], { cwd });
  expect(await kept(cwd)).toBe("There are no keeps.\n");
});

test("a dry run reads an archive of 0.1.0 and leaves it as it is", async () => {
  const { box, archive } = await setUp();
  const before = readFileSync(archive);
  expect((await box.evs(["forget", "last", "--dry-run"])).stdout).toMatch(/Would forget session (1{8}|2{8}|4{8})/);
  expect(readFileSync(archive).equals(before)).toBe(true);
  expect((await box.run("ls", [join(box.home, ".evs")])).stdout).toBe("archive\nkeeps.jsonl\n");
});

import {
  appendFileSync,
  closeSync,
  existsSync,
  openSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  truncateSync,
  utimesSync,
  writeFileSync,
  writeSync,
} from "node:fs";
import { basename, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import { Database } from "../src/system/sqlite.ts";
import { EVS } from "./support/paths.ts";
import { needs } from "./support/programs.ts";
import { seeded } from "./support/random.ts";
import { scratch } from "./support/scratch.ts";
import { sessionIn } from "./support/sessions.ts";

function setUp() {
  const box = scratch({ agents: false });
  const folder = join(box.home, ".evs/archive");
  const compact = (ref) => box.evs(["compact", ref, "--to", "5k", "--model", "none"]);
  const hits = async (...args) => JSON.parse((await box.evs(["search", "--json", ...args])).stdout).hits;
  const worked = (number, words, agent = "claude") => {
    const session = sessionIn(box, agent, number);
    session.t.prompt(words);
    session.fill();
    session.save();
    return session;
  };
  return { box, folder, compact, hits, worked, archive: join(folder, "archive.db") };
}

function overwrite(path, offset, length) {
  const descriptor = openSync(path, "r+");
  writeSync(descriptor, Buffer.alloc(length, "damage"), 0, length, offset);
  closeSync(descriptor);
}

test("the archive is private to the user", async () => {
  const { folder, compact, hits, worked } = setUp();
  await compact(worked(1, "Go.").id);
  await hits("go");
  expect(
    [folder, ...readdirSync(folder).map((name) => join(folder, name))].map((path) => statSync(path).mode & 0o777),
  ).toEqual([0o700, 0o600, 0o600]);
});

describe("forget", () => {
  test("leaves no trace of a session, keeps it out, and spares the others", async () => {
    const { box, compact, hits, worked, archive } = setUp();
    const secret = worked(1, "The password is zqxjkvwyzzq.");
    const other = worked(2, "The colour is teal.", "codex");
    await box.evs(["keep", "--session", secret.id, "zqxjkvwyzzq"]);
    await box.evs(["compact", secret.id, "--summary", "It was zqxjkvwyzzq."]);
    expect(await hits("zqxjkvwyzzq")).toHaveLength(1);
    await box.evs(["sessions"]);
    const database = new Database(archive, 0);
    const packed = Buffer.from(database.one("SELECT packed FROM chunks WHERE file = 1 AND line = 1")).subarray(-200);
    database[Symbol.dispose]();
    const holding = (bytes) =>
      readdirSync(join(box.home, ".evs"), { recursive: true, withFileTypes: true })
        .filter((entry) => entry.isFile() && readFileSync(join(entry.parentPath, entry.name)).includes(bytes))
        .map(({ name }) => name)
        .sort();
    expect([holding("qxjkvwyzzq"), holding(packed)]).toEqual([
      ["index.db", "keeps.jsonl", "labels.json", "notes.jsonl"],
      ["archive.db"],
    ]);

    expect((await box.evs(["forget", secret.id, "--dry-run"])).stdout).toContain("Would forget");
    expect(await hits("zqxjkvwyzzq")).toHaveLength(1);
    expect(await box.evs(["forget", secret.id])).toMatchObject({
      code: 0,
      stdout: expect.stringContaining(secret.path),
    });
    expect([holding("qxjkvwyzzq"), holding(packed)]).toEqual([[], []]);

    expect(await compact(secret.id)).toMatchObject({ code: 0, stderr: expect.stringContaining("forget --undo") });
    expect(await hits("zqxjkvwyzzq", "--all")).toEqual([]);
    expect(await box.evs(["show", secret.id, "1"])).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("was forgotten"),
    });
    expect(await hits("teal")).toMatchObject([{ session: other.id }]);
    await box.evs(["forget", "--undo", secret.id]);
    expect(await hits("zqxjkvwyzzq")).toHaveLength(1);
  });

  test("by age takes what was last used before then, archived or not", async () => {
    const { box, hits, worked } = setUp();
    const age = ({ path }, days) => utimesSync(path, new Date(), new Date(Date.now() - days * 86_400_000));
    const [gone, resumed, recent] = [1, 2, 3].map((number) => worked(number, `gearbox ${number}`));
    for (const session of [gone, resumed]) age(session, 91);
    age(recent, 89);
    await hits("gearbox");
    rmSync(gone.path);
    age(resumed, 0);
    age(worked(4, "gearbox 4"), 200);
    expect(await box.evs(["forget", "--older-than", "90"])).toMatchObject({ code: 2 });
    expect(await box.evs(["forget"])).toMatchObject({ code: 2 });
    expect((await box.evs(["forget", "--older-than", "90d"])).stdout).toContain("Forgot 2 sessions");
    expect((await hits("gearbox")).map(({ session }) => session).sort()).toEqual([resumed.id, recent.id]);
  });
});

describe("evs does not compact, and says why,", () => {
  const packedAt = (path) => {
    const database = new Database(path, 0);
    const packed = Buffer.from(database.one("SELECT packed FROM chunks WHERE line = 1"));
    database[Symbol.dispose]();
    return readFileSync(path).indexOf(packed.subarray(-60));
  };
  test.each([
    ["is not a database", (path) => writeFileSync(path, "not a database ".repeat(1000))],
    ["was cut short", (path) => truncateSync(path, 20_000)],
    ["has damaged tables", (path) => overwrite(path, 8192, 50_000)],
    ["has a few wrong bytes in what it stored", (path) => overwrite(path, packedAt(path), 4)],
  ])("if the archive %s", async (_name, damage) => {
    const { box, compact, hits, worked, archive } = setUp();
    const session = worked(1, "gearbox");
    await hits("gearbox");
    damage(archive);
    expect(await compact(session.id)).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/^evs: The archive .* is damaged .* did not compact\.\nMove it aside/),
    });
    expect(readFileSync(session.path, "utf8")).toBe(session.t.toString());
    expect(await box.evs(["show", session.id, "1"])).toMatchObject({
      code: 1,
      stdout: "",
      stderr: expect.stringContaining("is damaged"),
    });
    rmSync(archive);
    worked(2, "flywheel");
    expect((await hits("gearbox")).map((hit) => hit.session)).toEqual([session.id]);
  });

  test("if the disk is full, and what was stored can still be searched", async () => {
    const { box, hits, worked, archive } = setUp();
    worked(1, "gearbox");
    await hits("gearbox");
    const session = worked(2, Array.from({ length: 30_000 }, (_, n) => (n * 2654435761).toString(36)).join(" "));
    const full = (...args) =>
      box.run(needs("bash"), ["-c", `ulimit -f ${statSync(archive).size / 1024}; exec node "$@"`, "-", EVS, ...args]);
    expect(await full("compact", session.id, "--model", "none")).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/disk is full.* did not compact/),
    });
    expect(readFileSync(session.path, "utf8")).toBe(session.t.toString());
    expect(await full("search", "gearbox")).toMatchObject({
      code: 0,
      stdout: expect.stringContaining("gearbox"),
      stderr: expect.stringContaining("newest entries may be missing"),
    });
  });
});

test("a damaged index is made again", async () => {
  const { folder, hits, worked } = setUp();
  worked(1, "gearbox");
  await hits("gearbox");
  for (const offset of [0, 4096, 30_000]) {
    overwrite(join(folder, "index.db"), offset, 20_000);
    expect(await hits("gearbox")).toHaveLength(1);
  }
});

test("forget says what it removed even if the index was damaged", async () => {
  const { box, folder, hits, worked } = setUp();
  const { id, path } = worked(1, "gearbox");
  await hits("gearbox");
  overwrite(join(folder, "index.db"), 0, 100);
  expect(JSON.parse((await box.evs(["forget", id, "--json"])).stdout).sessions).toMatchObject([
    { session: id, bytes: statSync(path).size },
  ]);
});

test("a rollout that Codex moves is stored once, and a record after a torn one is found", async () => {
  const { box, hits, worked } = setUp();
  const session = worked(1, "gearbox", "codex");
  const line = (words) => {
    const { at } = session.t.prompt(words);
    return String(session.t).split("\n")[Number(at.slice(1)) - 1];
  };
  appendFileSync(session.path, line("never finished").slice(0, -30));
  const before = await hits("gearbox");
  const text = `${readFileSync(session.path, "utf8")}${line("flywheel")}\n`;
  box.write(join(box.home, ".codex/archived_sessions", basename(session.path)), text);
  rmSync(session.path);
  expect(await hits("gearbox")).toEqual(before);
  expect(await hits("flywheel")).toMatchObject([{ kind: "prompt" }]);
  expect((await box.evs(["show", session.id, "--raw"])).stdout).toBe(text);
});

test("eight writers and 100 random kill -9s lose nothing that was reported stored, and leave no lock", async () => {
  const { box, folder, archive } = setUp();
  const sessions = Array.from({ length: 8 }, (_, index) => sessionIn(box, "claude", index + 1));
  const reported = sessions.map(() => []);
  let kills = 0;
  const random = seeded(7);
  const isWriting = () => readdirSync(folder).some((name) => name.endsWith("-journal"));

  async function work(session, index) {
    session.t.prompt("Go.");
    session.save();
    for (let round = 0; kills < 100 || reported[index].length === 0; round += 1) {
      const word = `mark${index}x${round}y`;
      const size = session.t.toString().length;
      const at = session.run("report", `${word} ${"and more words ".repeat(2000)}`);
      appendFileSync(session.path, session.t.toString().slice(size));
      // A search of the project stores every session, so the writers also race for the same files.
      const { child, done } = box.start(process.execPath, [EVS, "search", word, "--json"]);
      if (kills < 100 && random() < 0.7) {
        await sleep(random() * 300);
        while (child.exitCode === null && !(existsSync(folder) && isWriting())) await sleep(1);
        await sleep(random() * 20);
        child.kill("SIGKILL");
      }
      const { code, stdout, stderr } = await done;
      if (child.signalCode === "SIGKILL") kills += 1;
      else {
        expect({ code, stderr, hits: JSON.parse(stdout).hits }).toMatchObject({
          code: 0,
          stderr: "",
          hits: [{ address: session.id.slice(0, 8) + at }],
        });
        reported[index].push({ word, text: session.t.toString() });
      }
    }
  }
  await Promise.all(sessions.map(work));

  rmSync(join(box.home, ".claude"), { recursive: true });
  for (const path of [archive, join(folder, "index.db")]) {
    using database = new Database(path, 0);
    expect(database.write(() => database.one("PRAGMA integrity_check"))).toBe("ok");
  }
  for (const [index, session] of sessions.entries()) {
    const { stdout } = await box.evs(["show", session.id, "--raw"]);
    expect(stdout.startsWith(reported[index].at(-1).text) && session.t.toString().startsWith(stdout)).toBe(true);
    const { hits } = JSON.parse((await box.evs(["search", `mark${index}x`, "--json", "--limit", "1000"])).stdout);
    expect(hits.map(({ snippets }) => snippets[0].text.split(" ")[0])).toEqual(
      expect.arrayContaining(reported[index].map(({ word }) => word)),
    );
  }
});

import { cpSync, existsSync, mkdirSync, readFileSync, renameSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { initRepository } from "./support/loops.ts";
import { scratch } from "./support/scratch.ts";
import { sessionIn } from "./support/sessions.ts";
import { until } from "./support/until.ts";

const REMOTE = "https://example.invalid/team/shop.git";
const ALL = { isFound: true, isKept: true, isListed: true, isLast: true };
const NOTHING = { isFound: false, isKept: false, isListed: false, isLast: false };

async function setUp() {
  const box = scratch({ agents: false });
  await initRepository(box);
  const at = (name) => join(box.root, name);
  const git = async (cwd, ...args) => expect(await box.run("git", args, { cwd })).toMatchObject({ code: 0 });
  const init = async (cwd, remote?) => {
    mkdirSync(cwd, { recursive: true });
    await git(cwd, "init", "--quiet");
    if (remote) await git(cwd, "remote", "add", "origin", remote);
  };
  /** Leaves an archived session and a keep in a directory. */
  const workIn = async (cwd) => {
    const session = sessionIn(box, "claude", 1, cwd);
    session.t.prompt("The tariff is 42.");
    session.save();
    await box.evs(["keep", "--project", "Never push."], { cwd });
    await box.evs(["search", "tariff"], { cwd });
    return session;
  };
  const seenFrom = async (cwd) => {
    const says = async (text, ...args) => (await box.evs(args, { cwd })).stdout.includes(text);
    return {
      isFound: await says("is 42", "search", "tariff"),
      isKept: await says("Never push.", "keep", "--project", "--list"),
      isListed: await says("11111111", "sessions"),
      isLast: await says("is 42", "show", "last", "1"),
    };
  };
  return { box, at, git, init, workIn, seenFrom };
}

test("a repository has the sessions and keeps of its worktrees, also once they are deleted", async () => {
  const { box, at, git, workIn, seenFrom } = await setUp();
  for (const name of ["feature", "fix"]) await git(box.project, "worktree", "add", "--quiet", at(name));
  const { path } = await workIn(at("feature"));
  expect(await seenFrom(at("fix"))).toEqual(ALL);
  await git(box.project, "worktree", "remove", at("feature"));
  expect(await seenFrom(box.project)).toEqual(ALL);
  rmSync(path);
  expect(await seenFrom(box.project)).toEqual({ ...ALL, isListed: false });
});

test("a renamed repository keeps what it had, and one made in its old place gets none of it", async () => {
  const { box, at, init, workIn, seenFrom } = await setUp();
  await workIn(box.project);
  const unarchived = sessionIn(box, "codex", 2, join(box.project, "src"));
  unarchived.t.prompt("The levy is 7.");
  renameSync(box.project, at("renamed"));
  expect(await seenFrom(at("renamed"))).toEqual(ALL);
  const saved = statSync(unarchived.save());
  // Files made within one tick of the kernel's clock have the same birth time.
  await until(() => statSync(box.write(at("clock"), "now")).mtimeMs > saved.mtimeMs);
  await init(box.project);
  expect(await seenFrom(box.project)).toEqual(NOTHING);
  expect((await box.evs(["search", "levy"])).stdout).toContain("Nothing found");
  expect((await box.evs(["search", "levy"], { cwd: at("renamed") })).stdout).toContain("The levy is 7.");
});

test.each([
  ["the same remote", REMOTE, "git@example.invalid:team/shop", ALL],
  ["another remote", REMOTE, "https://example.invalid/team/blog.git", NOTHING],
  ["no remote, like the first", undefined, undefined, NOTHING],
])("a new repository in the same place, with %s", async (_name, first, second, seen) => {
  const { at, init, workIn, seenFrom } = await setUp();
  await init(at("shop"), first);
  await workIn(at("shop"));
  rmSync(at("shop"), { recursive: true });
  await init(at("shop"), second);
  expect(await seenFrom(at("shop"))).toEqual(seen);
});

test("a copy is another project while the original stands, and the same once that is gone", async () => {
  const { box, at, git, workIn, seenFrom } = await setUp();
  await git(box.project, "remote", "add", "origin", REMOTE.replace("//", "//me:hunter2@"));
  await workIn(box.project);
  for (const name of ["copy", "moved"]) cpSync(box.project, at(name), { recursive: true });
  expect(await seenFrom(at("copy"))).toEqual(NOTHING);
  rmSync(box.project, { recursive: true });
  expect(await seenFrom(at("moved"))).toEqual(ALL);
  expect(await seenFrom(at("copy"))).toEqual(NOTHING);
  expect(readFileSync(join(box.home, ".evs/projects.jsonl"), "utf8")).not.toContain("hunter2");
});

test.each(["nested repository", "submodule"])("a %s is its own project, also once it is deleted", async (kind) => {
  const { box, git, init, workIn, seenFrom } = await setUp();
  const inner = join(box.project, "vendor");
  if (kind === "submodule")
    await git(box.project, "-c", "protocol.file.allow=always", "submodule", "add", box.project, "vendor");
  else await init(inner);
  await workIn(inner);
  expect(await seenFrom(inner)).toEqual(ALL);
  rmSync(inner, { recursive: true });
  expect(await seenFrom(box.project)).toEqual(NOTHING);
});

test.each(["home", "root"])("under a repository at the %s folder, each folder stands alone", async (top) => {
  const { box, init, workIn, seenFrom } = await setUp();
  await init(box[top]);
  const [taxes, client] = ["taxes", "client"].map((name) => join(box.home, name));
  for (const folder of [taxes, client]) mkdirSync(folder);
  await workIn(taxes);
  expect([await seenFrom(taxes), await seenFrom(client), await seenFrom(box.home)]).toEqual([ALL, NOTHING, NOTHING]);
});

test("what was done in a folder before `git init` belongs to the repository, and moves with it", async () => {
  const { box, at, init, workIn, seenFrom } = await setUp();
  mkdirSync(at("new"));
  await workIn(at("new"));
  await init(at("new"));
  expect(await seenFrom(at("new"))).toEqual(ALL);
  renameSync(at("new"), at("named"));
  expect([await seenFrom(at("named")), await seenFrom(box.project)]).toEqual([ALL, NOTHING]);
});

test("a dry run records no repository, and nothing is ever written into one", async () => {
  const { box } = await setUp();
  const session = sessionIn(box, "claude");
  session.t.prompt("Build it.");
  session.fill(60);
  session.save();
  const files = async () => (await box.run("ls", ["-lRA", "--full-time", box.project])).stdout;
  const before = await files();
  expect((await box.evs(["compact", "last", "--dry-run"])).stdout).toContain("Would go");
  expect(existsSync(join(box.home, ".evs"))).toBe(false);
  await box.evs(["compact", "last", "--model", "none"]);
  expect(existsSync(join(box.home, ".evs/projects.jsonl"))).toBe(true);
  expect(await files()).toBe(before);
});

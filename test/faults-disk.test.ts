// Real full and read-only disks, mounted in a namespace that only the one command sees.
import { spawnSync } from "node:child_process";
import { cpSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { beforeEach, describe, expect, test } from "vitest";
import { allSessions } from "../src/transcript/resolve.ts";
import { claude } from "./support/claude.ts";
import {
  compacting,
  type Deed,
  environmentOf,
  RULE,
  snapshot,
  stateOf,
  WRITERS,
  workedSession,
} from "./support/mishaps.ts";
import { sequence } from "./support/mock-anthropic.ts";
import type { Scratch } from "./support/open-scratch.ts";
import { EVS } from "./support/paths.ts";
import { lacks, needs } from "./support/programs.ts";
import { scratch } from "./support/scratch.ts";
import { rounds, say } from "./support/work.ts";

const FREE_PAGES = process.env.EVS_KILLS === "all" ? Array.from({ length: 30 }, (_, at) => at * 2) : [0, 3, 24];

const inNamespace = (box: Scratch, script: string, { args, input }: Deed) =>
  box.run("unshare", ["-rm", "sh", "-ec", script, "-", process.execPath, EVS, ...args], { input });

/** The home is moved onto a disk with this much room, and afterwards back to one with plenty. */
async function onFullDisk(box: Scratch, deed: Deed, pages: number) {
  const left = join(box.root, "left");
  const script = `
    cp -a "$HOME" ${left}; mount -t tmpfs -o size=16m none "$HOME"; cp -a ${left}/. "$HOME"; rm -r ${left}
    cat /dev/zero > "$HOME/ballast" 2> /dev/null || truncate -s -${pages * 4096} "$HOME/ballast"
    "$@" && code=0 || code=$?
    rm "$HOME/ballast"; cp -a "$HOME" ${left}; exit $code`;
  const outcome = await inNamespace(box, script, deed);
  rmSync(box.home, { recursive: true });
  cpSync(left, box.home, { recursive: true });
  rmSync(left, { recursive: true });
  return outcome;
}

const readOnly = (folder: string) => (box: Scratch, deed: Deed) =>
  inNamespace(
    box,
    `mkdir -p ${folder}; mount --bind ${folder} ${folder}; mount -o remount,bind,ro ${folder}; exec "$@"`,
    deed,
  );

/** In a user namespace of its own, even root is held to a file's mode. */
async function withoutPermission(box: Scratch, { args, input }: Deed) {
  await box.run("sh", ["-c", "mkdir -p ~/.evs; chmod -R a-w ~/.evs"]);
  const outcome = await box.run("unshare", ["--user", process.execPath, EVS, ...args], { input });
  await box.run("sh", ["-c", "chmod -R u+w ~/.evs"]);
  return outcome;
}

const CLOSED = [
  { how: "a read-only home", run: readOnly("~"), cause: /read-only|cannot be written/ },
  { how: "a ~/.evs that it may not write", run: withoutPermission, cause: /no permission|cannot be written/ },
];

describe.runIf(process.platform === "linux")("disks", () => {
  beforeEach(() => {
    if (spawnSync(needs("unshare"), ["-rm", "mount", "-t", "tmpfs", "none", "/mnt"]).status !== 0)
      lacks("user namespaces");
  });

  test.each(WRITERS)(
    "$name for $agent says why it cannot write, loses nothing, and works once it can",
    async (writer) => {
      const box = scratch({ agents: false });
      const deed = await writer.stage(workedSession(box, writer.agent), box, writer.agent);
      const [{ path }] = allSessions(environmentOf(box));
      const original = readFileSync(path);
      const before = stateOf(box);
      const restore = snapshot(box);
      expect(await box.evs(deed.args, deed)).toMatchObject({ code: 0 });
      const after = stateOf(box);

      const full = FREE_PAGES.map((pages) => ({
        how: `${pages} free pages`,
        run: (box, deed) => onFullDisk(box, deed, pages),
        cause: /no room|disk is full/,
      }));
      let refusals = 0;
      for (const { how, run, cause } of [...full, ...CLOSED]) {
        restore();
        const { code, stdout, stderr } = await run(box, deed);
        // A hook exits with 0 whatever happens, and answers with the reason.
        if (deed.input) expect([code, stdout], how).toEqual([0, expect.stringMatching(`${RULE}|${cause.source}`)]);
        if (code !== 0) {
          refusals += 1;
          expect([code, stderr], how).toEqual([1, expect.stringMatching(/^evs: [^\n]+\n[A-Z][^\n]+\n$/)]);
          expect(stderr, how).toMatch(cause);
          expect(readFileSync(path).equals(original), how).toBe(true);
          if (!/install|forget|handoff/.test(writer.name)) expect(stateOf(box), how).toEqual(before);
          expect(await box.evs(deed.args, deed), how).toMatchObject({ code: 0 });
        }
        if (writer.name === "handoff")
          expect(stateOf(box).sessions, how).toEqual(expect.arrayContaining(after.sessions));
        else expect(stateOf(box), how).toEqual(after);
      }
      if (!deed.input) expect(refusals).toBeGreaterThanOrEqual(2);
    },
  );

  test.each(CLOSED)("with $how, what only reads still works, and Codex gets its packet", async ({ run }) => {
    const box = scratch({ agents: false });
    const { id, path } = workedSession(box, "claude");
    for (const args of [["sessions"], ["context", id], ["lint", id], ["analyze", id], [...compacting(id), "--dry-run"]])
      expect(await run(box, { args }), args[0]).toMatchObject({ code: 0 });
    const input = JSON.stringify({ session_id: id, transcript_path: path });
    expect((await run(box, { args: ["statusline"], input })).stdout).toContain("EVS");
    const packet = await WRITERS.find(({ name }) => name === "the packet").stage(
      workedSession(box, "codex"),
      box,
      "codex",
    );
    expect((await run(box, packet)).stdout).toContain(RULE);
  });

  test("Claude Code runs to the end of its turn under an evs that can write nothing", async () => {
    const box = scratch();
    box.writeConfig({ claude: { autoCompact: { threshold: "8k", target: "3k", model: "none" } } });
    const { mock } = await claude(box, { reply: sequence([...rounds(6, 3000), say("All done.")]) });
    const { code, stdout } = await readOnly("~/.evs")(box, { args: ["claude", "-p", RULE] });
    expect([code, stdout, mock.problems()]).toEqual([0, "All done.\n", []]);
  });
});

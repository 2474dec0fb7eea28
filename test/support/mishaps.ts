// Every command and hook that writes, each with a session to work on, for tests of what goes wrong meanwhile.
import { cpSync, existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { keepsOf } from "../../src/recall/keeps.ts";
import { lint } from "../../src/rewrite/repair/lint.ts";
import { frameOf } from "../../src/system/zstd.ts";
import { withLibrary } from "../../src/transcript/archived/library.ts";
import { openSession } from "../../src/transcript/open.ts";
import { pinsOf } from "../../src/transcript/pins.ts";
import { readTranscript } from "../../src/transcript/read.ts";
import { removedFrom } from "../../src/transcript/removed.ts";
import { allSessions } from "../../src/transcript/resolve.ts";
import { filesUnder } from "./census.ts";
import { CLAUDE_FAULTS, CODEX_FAULTS } from "./faults.ts";
import type { Scratch } from "./open-scratch.ts";
import { EVS, REPO } from "./paths.ts";
import { sessionIn } from "./sessions.ts";

export type AgentName = "claude" | "codex";
export const RULE = "FIRST: never touch legacy/.";

/** Its newest output is one that a compaction has to copy, and not its last record. */
export function workedSession(box: Scratch, agent: AgentName) {
  const session = sessionIn(box, agent);
  session.t.prompt(RULE);
  const wrong = session.run("cat advice", "wrongTurnAdvice");
  session.fill(12);
  session.t.prompt("Now the lexer.");
  session.run("cat log", agent === "claude" ? "half an emoji: \ud83d" : "whole");
  session.t.reply("LAST: the lexer is next.");
  session.save();
  return { ...session, wrong };
}

type Worked = ReturnType<typeof workedSession>;
export interface Deed {
  args: string[];
  input?: string;
}
type Stager = (session: Worked, box: Scratch, agent: AgentName) => Deed | Promise<Deed>;

export const compacting = (ref: string) => ["compact", ref, "--to", "6k", "--model", "none"];

async function must(box: Scratch, ...commands: string[][]): Promise<void> {
  for (const args of commands) expect(await box.evs(args), args.join(" ")).toMatchObject({ code: 0 });
}

const withRecords = ({ id, wrong }: Worked, box: Scratch) =>
  must(box, ["keep", "--session", id, "Use tabs."], ["remove", id, wrong]);

/** Settings of the user's own, which install has to displace and uninstall to put back. */
function installing(box: Scratch, agent: AgentName): string[] {
  box.write(join(box.home, ".claude/settings.json"), '{ "statusLine": { "type": "command", "command": "mine" } }\n');
  box.write(join(box.home, ".codex/config.toml"), '# Mine.\nmodel = "gpt-5.5"\n');
  return ["install", "-g", "--force", "--agent", agent];
}

const FOR_BOTH: Record<string, Stager> = {
  compact: ({ id }) => ({ args: [...compacting(id), "--backup"] }),
  async undo(session, box) {
    await withRecords(session, box);
    return { args: ["undo", session.id] };
  },
  remove: ({ id, wrong }) => ({ args: ["remove", id, wrong] }),
  "lint --fix"({ id, t, save }, _box, agent) {
    (agent === "claude" ? CLAUDE_FAULTS : CODEX_FAULTS)["a call id used twice"](t);
    save();
    return { args: ["lint", id, "--fix"] };
  },
  async fork(session, box) {
    await withRecords(session, box);
    box.write(session.path.replace(".jsonl", "/tool-results/long.txt"), "A long output.");
    return { args: ["fork", session.id] };
  },
  async keep(session, box) {
    await withRecords(session, box);
    return { args: ["keep", "--session", session.id, "Never push."] };
  },
  async pin({ id }, box) {
    await must(box, ["pin", "old", id]);
    return { args: ["pin", "new", id] };
  },
  async forget(session, box) {
    await withRecords(session, box);
    await must(box, ["search", "legacy"]);
    return { args: ["forget", session.id] };
  },
  async handoff(session, box) {
    await withRecords(session, box);
    return { args: ["handoff", session.id, "--to", "claude"] };
  },
  install: (_session, box, agent) => ({ args: installing(box, agent) }),
  async uninstall(_session, box, agent) {
    await must(box, installing(box, agent));
    return { args: ["uninstall", "-g"] };
  },
  async checkpoint({ id, t, run, save }, box) {
    for (let part = 0; part < 5; part += 1) run(`cat dump${part}`, "a row of the dump\n".repeat(50_000));
    t.reply("LAST: dumped.");
    save();
    await must(box, compacting(id));
    return { args: ["compact", id, "--to", "3k", "--model", "none"] };
  },
};

const FOR_ONE: Record<AgentName, Record<string, Stager>> = {
  claude: {
    "the mod's hook"({ id, path }, box) {
      box.writeConfig({ claude: { autoCompact: { target: "6k" } } });
      const rows = readTranscript(openSession(path), environmentOf(box)).context.map((row) => row.id);
      const where = { sessionId: id, transcriptPath: path, windowTokens: 200_000 };
      const input = JSON.stringify({ ...where, ask: "compact", trigger: "manual", rows, hidden: [] });
      return { args: ["hook", "claude-mod"], input };
    },
  },
  codex: {
    "the packet"({ id, t, path, save }) {
      t.compact("A paraphrase.", [...t.standing, t.prompt("Go on.")]);
      save();
      const input = { hook_event_name: "SessionStart", source: "compact", session_id: id, transcript_path: path };
      return { args: ["hook", "codex"], input: JSON.stringify(input) };
    },
    "compact, compressed"({ id, path }) {
      writeFileSync(`${path}.zst`, frameOf(readFileSync(path)));
      rmSync(path);
      return { args: compacting(id) };
    },
  },
};

export const WRITERS = (["claude", "codex"] as const).flatMap((agent) =>
  Object.entries({ ...FOR_BOTH, ...FOR_ONE[agent] }).map(([name, stage]) => ({ agent, name, stage })),
);

export const environmentOf = ({ home, project }: Scratch) => ({
  home,
  cwd: project,
  variables: {},
  now: () => new Date(),
});

/** What the user would find. A session is its context, its faults, and what evs holds for it. */
export function stateOf(box: Scratch) {
  const env = environmentOf(box);
  const sessions = allSessions(env).map((session) => {
    const { transcript, faults } = lint(session, env);
    return {
      context: transcript.context.map(({ role, at }) => (role === "summary" ? role : at)).join(" "),
      errors: faults.filter(({ severity }) => severity === "error").map(({ code }) => code),
      removed: [...removedFrom(session, env)],
      keeps: keepsOf({ env, session }).map(({ text }) => text),
      isForgotten:
        existsSync(join(box.home, ".evs/archive")) &&
        withLibrary(env, ({ archive }) => archive.isForgotten(session.id)),
    };
  });
  const installed = filesUnder(box.home).filter(
    (name) => /settings\.json|config\.toml|\/evs\b/.test(name) && !name.endsWith(".partial"),
  );
  return {
    sessions: sessions.sort((a, b) => JSON.stringify(a).localeCompare(JSON.stringify(b))),
    pins: pinsOf(env).map(({ name }) => name),
    installed: Object.fromEntries(installed.map((name) => [name, readFileSync(join(box.home, name), "utf8")])),
  };
}

/** Gives a way to put the home back as it is now. */
export function snapshot({ root, home }: Scratch): () => void {
  const saved = join(root, "saved");
  cpSync(home, saved, { recursive: true });
  return () => {
    rmSync(home, { recursive: true });
    cpSync(saved, home, { recursive: true });
  };
}

export const TRIPWIRE = join(REPO, "test/support/tripwire.cjs");

/** Runs evs with tripwire.cjs, which says what the settings mean. */
export const tripped = (box: Scratch, { args, input }: Deed, settings: object) =>
  box.run(process.execPath, ["--require", TRIPWIRE, EVS, ...args], {
    input,
    env: { TRIPWIRE: JSON.stringify(settings) },
  });

/** Does the deed, and names each write that it made. */
export async function writesOf(box: Scratch, deed: Deed, only?: string): Promise<string[]> {
  const list = box.write(join(box.root, "writes"), "");
  expect(await tripped(box, deed, { list, only })).toMatchObject({ code: 0 });
  return readFileSync(list, "utf8").trim().split("\n");
}

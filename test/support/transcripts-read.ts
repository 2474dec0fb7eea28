import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { onTestFinished } from "vitest";
import type { Entry } from "../../src/history/entry.ts";
import type { Environment } from "../../src/system/environment.ts";
import { linesOf } from "../../src/system/lines.ts";
import { openSession } from "../../src/transcript/open.ts";

/** A temporary home for tests that run evs in their own process. It goes with the running test. */
export function home(): Environment & { write(name: string, content: unknown): string } {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), "evs-")));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  return {
    home: folder,
    cwd: folder,
    variables: {},
    now: () => new Date("2026-01-06T09:00:00Z"),
    write(name, content) {
      const path = join(folder, name);
      mkdirSync(dirname(path), { recursive: true });
      writeFileSync(path, Buffer.isBuffer(content) ? content : String(content));
      return path;
    },
  };
}

/** All that an agent's reader says of a file. */
export function readFile(path: string, env: Environment) {
  const session = openSession(path);
  const entries: Entry[] = [];
  const unreadable: number[] = [];
  /** Each boundary's line, and "undone" where one took back the one before it. */
  const boundaries: (number | "undone")[] = [];
  const sink = {
    entry: (entry: Entry) => entries.push(entry),
    boundary: (line: number) => boundaries.push(line),
    undone: () => boundaries.push("undone"),
    unreadable: (line: number) => unreadable.push(line),
  };
  const reader = session.agent.reader(session, sink, env);
  for (const line of linesOf(path)) reader.push(line);
  const reading = reader.finish();
  const of = <Kind extends Entry["kind"]>(kind: Kind) =>
    entries.filter((entry): entry is Extract<Entry, { kind: Kind }> => entry.kind === kind);
  const sent = reading.context.filter(({ role }) => role !== "standing");
  return {
    ...reading,
    session,
    entries,
    unreadable,
    boundaries,
    of,
    /** The user's words, each as `via: text`. */
    words: of("prompt").map(({ via, text }) => `${via}: ${text}`),
    /** The text and the address of each row of the conversation. */
    texts: session.agent.textsOf(sent),
    addresses: sent.map(({ at }) => at),
  };
}

export function read(transcript: unknown, name = "session.jsonl") {
  const env = home();
  return readFile(env.write(name, transcript), env);
}

export const addressesOf = (written: readonly { at: string }[]): string[] => written.map(({ at }) => at);

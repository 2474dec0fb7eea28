import { statSync } from "node:fs";
import { basename } from "node:path";
import { loadConfig } from "../config/load.ts";
import { mergedView } from "../config/merged.ts";
import { head, tail } from "../history/text.ts";
import { examineAll } from "../install/doctor.ts";
import type { Folder } from "../loop/state/folder.ts";
import { knownLoops, ticksIn } from "../loop/state/history.ts";
import { progressOf } from "../loop/state/progress.ts";
import { loopStateOf } from "../loop/state/standing.ts";
import { search } from "../recall/search.ts";
import { show } from "../recall/show.ts";
import { type Subject, subjectNamed } from "../recall/subject.ts";
import { outlineOf } from "../reports/outline.ts";
import { readLog } from "../state/log.ts";
import { Store } from "../state/store.ts";
import type { Environment } from "../system/environment.ts";
import { UserError } from "../system/errors.ts";
import { withLibrary } from "../transcript/archived/library.ts";
import { handleOf } from "../transcript/handle.ts";
import { listSessions } from "../transcript/listing.ts";
import { allSessions } from "../transcript/resolve.ts";

const MOST_HITS = 50;
const MOST_TEXT_BYTES = 1 << 20;
const MOST_TICKS = 500;
const LEDGER_BYTES = 200_000;
const QUIET = { warn: (): void => undefined };

/** By name among the known ones, and never by a path, so that no request can name a file. */
function subjectOf(name: string, env: Environment): Subject {
  const sessions = allSessions(env);
  const onDisk = sessions.find(({ id }) => id === name);
  return onDisk
    ? { name, onDisk }
    : subjectNamed(
        name,
        withLibrary(env, ({ archive }) => archive.transcripts()),
        sessions,
      );
}

const idOf = ({ store }: Folder): string => basename(store.folder);

function summaryOf(folder: Folder) {
  const progress = progressOf(folder);
  const { tick, cost, tokens, waitUntil } = progress;
  // An everloop folder has no definition here, and so no limits to have reached.
  const { ending } = folder.bytes("definition") ? loopStateOf(folder) : progress;
  return {
    id: idOf(folder),
    root: folder.root,
    goal: head(folder.read("goal") ?? "", 2000),
    tick,
    cost,
    tokens,
    ending,
    waitUntil,
  };
}

/** One damaged loop must not hide the others. */
function summaryOrFault(folder: Folder): ReturnType<typeof summaryOf> {
  try {
    return summaryOf(folder);
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    const ending = { kind: "needs-you", why: error.message } as const;
    return { id: idOf(folder), root: folder.root, goal: "", tick: 0, cost: 0, tokens: 0, ending, waitUntil: undefined };
  }
}

/** All that the page can ask. Each answer is the plain data of a use case that the command line has too. */
export function apiOf(env: Environment, dist: string) {
  return {
    sessions: async (_asked: object) => ({ sessions: await listSessions(env, { all: true }) }),

    /** `stamp` is that of the last answer. While it holds, nothing is read. */
    async session({ id = "", stamp }: { id?: string; stamp?: string }) {
      const subject = subjectOf(id, env);
      const handle = subject.onDisk && handleOf(subject.onDisk, await loadConfig(env), env);
      const now = handle ? String(statSync(handle.session.path).size) : "archived";
      if (now === stamp) return undefined;
      const listing = (await listSessions(env, { all: true })).find((one) => one.id === subject.name);
      return {
        id: subject.name,
        stamp: now,
        listing,
        outline: handle && outlineOf(handle),
        log: readLog(new Store(env, subject.name)).slice(-200),
      };
    },

    async entry({ id = "", line }: { id?: string; line?: string }) {
      const subject = subjectOf(id, env);
      const { address, kind, time, text, images } = withLibrary(env, (library) =>
        show(library, subject, Number(line) || 0, QUIET),
      );
      const shown = head(text, MOST_TEXT_BYTES);
      return {
        address,
        kind,
        time,
        text: shown,
        isCut: shown !== text,
        images: images.filter(({ mediaType }) => /^image\/(png|jpeg|gif|webp)$/.test(mediaType)),
      };
    },

    search: async ({ q = "", all }: { q?: string; all?: string }) =>
      withLibrary(env, (library) =>
        search(
          library,
          { words: q, limit: MOST_HITS, scope: all ? { kind: "all" } : { kind: "project", directory: env.cwd } },
          QUIET,
        ),
      ),

    loops: async (_asked: object) => knownLoops(env).map(summaryOrFault),

    async loop({ id }: { id?: string }) {
      const folder = knownLoops(env).find((one) => idOf(one) === id);
      if (!folder) throw new UserError("There is no such loop.");
      const ledger = folder.read("ledger") ?? "";
      return {
        ...summaryOrFault(folder),
        ticks: ticksIn(ledger).slice(-MOST_TICKS),
        ledger: tail(ledger, LEDGER_BYTES),
      };
    },

    async config(_asked: object) {
      const config = await loadConfig(env);
      return { ...mergedView(config), problems: config.problems };
    },

    doctor: (_asked: object) => examineAll(env, dist, false),
  };
}

export type Api = ReturnType<typeof apiOf>;

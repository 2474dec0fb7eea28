import { readdirSync } from "node:fs";
import { basename, join } from "node:path";
import type { Environment } from "../../system/environment.ts";
import { unlessMissing } from "../../system/errors.ts";
import { type Fields, fields, string } from "../../system/json.ts";
import { linesOf } from "../../system/lines.ts";
import type { Agent } from "../agent.ts";
import { recordFetcher, recordOf } from "../records.ts";
import { ask } from "./ask.ts";
import { copy } from "./copy.ts";
import { codexHome, findNew, findRollout, holderOf, homeOf, kinOf, list, lockOf } from "./find.ts";
import { CodexInspector } from "./inspect.ts";
import { itemIn, shownText } from "./item.ts";
import { type Carry, CodexReader } from "./read.ts";
import { runHooks } from "./user-hooks.ts";
import { isBookkeeping, view } from "./view.ts";

const metaIn = (records: readonly Fields[]): Fields =>
  fields(records.find(({ type }) => type === "session_meta")?.payload);

/** Each renaming adds a line to the index, and the last one stands. */
function names(env: Environment): Map<string, string> {
  const records = unlessMissing(() => Array.from(linesOf(join(codexHome(env), "session_index.jsonl")), recordOf)) ?? [];
  return new Map(records.map((record) => [string(record?.id), string(record?.thread_name)]));
}

export const codex: Agent<Carry> = {
  name: "codex",
  label: "Codex",
  sessionsFolder: "~/.codex/sessions",
  defaults: { threshold: "70%", packetBytes: 24_000 },
  bytesPerToken: 3.4,
  identify: (records) => string(metaIn(records).id) || undefined,
  configFolder: codexHome,
  configFolderOf: homeOf,
  list,
  findNew,
  directoryOf: (records) => string(metaIn(records).cwd) || undefined,
  kinOf: (records, session, env) => kinOf(metaIn(records), session, env),
  enclosingSession: (env) => env.variables.CODEX_THREAD_ID,
  titles: {
    mark: /"thread_name_updated"/,
    in({ payload }) {
      const text = string(fields(payload).thread_name);
      return text ? { text, isChosen: true } : undefined;
    },
  },
  names,
  // It names its thread with each call, and may start the server anywhere.
  mcpCaller: ({ threadId }) => (string(threadId) ? { sessionId: string(threadId) } : undefined),
  perhapsLive(env) {
    const locks = unlessMissing(() => readdirSync(join(codexHome(env), "thread-writer-locks"))) ?? [];
    return new Set(locks.map((name) => basename(name, ".lock")));
  },
  holderOf,
  adviceWhenLive: (session) =>
    "Quit it, wait a minute for its background server to let go of the thread, and run this again; " +
    `or carry on under evs: evs codex resume ${session.id}. ` +
    `If no Codex is running, delete ${lockOf(session)}.`,
  reader: ({ path }, sink, env, carry) =>
    new CodexReader(path, sink, (id) => findRollout(id, path, env) ?? sink.archived?.(id), carry),
  ownsModel: (name) => /^(gpt-|o\d)/.test(name),
  ask,
  runHooks,
  view,
  inspector: () => new CodexInspector(),
  isBookkeeping,
  isEdit: ({ type, payload }) => type === "compacted" && fields(fields(payload).evs).kind === "edit",
  copy,
  textsOf(rows) {
    const recordAt = recordFetcher(rows);
    return rows.map(({ span }) => shownText(itemIn(recordAt(span), span)));
  },
};

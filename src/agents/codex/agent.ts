import { type Fields, fields, string } from "../../system/json.ts";
import type { Agent } from "../agent.ts";
import { recordFetcher } from "../records.ts";
import { ask } from "./ask.ts";
import { codexHome, findNew, findRollout, holderOf, homeOf, kinOf, list, lockOf } from "./find.ts";
import { CodexInspector } from "./inspect.ts";
import { itemIn, shownText } from "./item.ts";
import { type Carry, CodexReader } from "./read.ts";
import { runHooks } from "./user-hooks.ts";
import { isBookkeeping, view } from "./view.ts";

const metaIn = (records: readonly Fields[]): Fields =>
  fields(records.find(({ type }) => type === "session_meta")?.payload);

export const codex: Agent<Carry> = {
  name: "codex",
  label: "Codex",
  bytesPerToken: 3.4,
  identify: (records) => string(metaIn(records).id) || undefined,
  configFolder: codexHome,
  configFolderOf: homeOf,
  list,
  findNew,
  directoryOf: (records) => string(metaIn(records).cwd) || undefined,
  kinOf: (records, session, env) => kinOf(metaIn(records), session, env),
  enclosingSession: (env) => env.variables.CODEX_THREAD_ID,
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
  textsOf(rows) {
    const recordAt = recordFetcher(rows);
    return rows.map(({ span }) => shownText(itemIn(recordAt(span), span)));
  },
};

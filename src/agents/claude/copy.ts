import { readdirSync } from "node:fs";
import { basename, dirname, join, relative, sep } from "node:path";
import type { Environment } from "../../system/environment.ts";
import { unlessMissing } from "../../system/errors.ts";
import { fields, isFields, parseJson } from "../../system/json.ts";
import { linesOf } from "../../system/lines.ts";
import { bare, type Copier, type Rewritten } from "../copier.ts";
import { isBlank } from "../records.ts";
import { configFolder, projectFolder } from "./find.ts";
import { blocksOf, isSummary } from "./record.ts";
import { bindsThinking, isThinking } from "./thinking.ts";

/** Folders of the config that have one for each session: the backups behind /rewind, and the task list. */
const BY_SESSION = ["file-history", "tasks"];

/** The session's id, and its path without `.jsonl`, which is the folder of its subagents and long outputs. */
interface Move {
  id: string;
  from: string;
  to: string;
}

const inJson = (text: string): string => JSON.stringify(text).slice(1, -1);

/** Line for line, so that every address holds in the copy. */
function* copiedLines(path: string, move: Move, onUnreadable: (line: number) => void): Generator<Buffer | string> {
  const [from, to] = [inJson(move.from), inJson(move.to)];
  let isPrefixChanged = false;
  for (const line of linesOf(path)) {
    const bytes = bare(line.bytes);
    const original = bytes.toString();
    let text = original;
    let record = parseJson(text);
    if (!isFields(record)) {
      if (!isBlank(line)) onUnreadable(line.line);
      yield bytes;
      continue;
    }
    if (text.includes(from)) {
      // A summary names the transcript as the place to look things up. Elsewhere that name is only history.
      const namesIt = isSummary(record) || record.rowSource === "hook";
      for (const rest of [`${sep}tool-results`, `${sep}subagents`, ...(namesIt ? [".jsonl"] : [])])
        text = text.replaceAll(from + inJson(rest), () => to + inJson(rest));
      isPrefixChanged ||= text !== original;
      record = parseJson(text);
    }
    const { sessionId, message } = fields(record);
    const blocks = isPrefixChanged ? blocksOf(fields(record)) : [];
    const stamp = `"sessionId":${JSON.stringify(sessionId)}`;
    const at = text.indexOf(stamp);
    if (blocks.some(isThinking) && bindsThinking(fields(record))) {
      // The API binds thinking to all before it. Emptied, the record still links the chain.
      const content = blocks.filter((block) => !isThinking(block));
      yield JSON.stringify({ ...fields(record), sessionId: move.id, message: { ...fields(message), content } });
    } else if (sessionId === undefined) yield text;
    else if (at < 0 || text.includes(stamp, at + 1)) yield JSON.stringify({ ...fields(record), sessionId: move.id });
    else yield `${text.slice(0, at)}"sessionId":"${move.id}"${text.slice(at + stamp.length)}`;
  }
}

/** Links are not followed. */
const filesUnder = (folder: string): string[] =>
  (unlessMissing(() => readdirSync(folder, { recursive: true, withFileTypes: true })) ?? [])
    .filter((entry) => entry.isFile())
    .map((entry) => relative(folder, join(entry.parentPath, entry.name)));

/** Beside the source, unless that lies where Claude Code would not look. */
function folderForCopy(source: string, env: Environment, given: string | undefined): string {
  const isKept = basename(dirname(dirname(source))) === "projects" || (given && source.startsWith(given + sep));
  if (isKept) return dirname(source);
  return projectFolder(env, given);
}

export const copy: Copier = (source, id, env, folder) => {
  const from = source.path.replace(/\.jsonl$/, "");
  const move = { id, from, to: join(folderForCopy(source.path, env, folder), id) };
  const rewritten = (old: string, path: string): Rewritten => ({
    path,
    lines: (onUnreadable) => copiedLines(old, move, onUnreadable),
  });
  const kept = BY_SESSION.map((name) => join(configFolder(env), name));
  // An id comes from a transcript, and must not be able to name another folder.
  const sides = /^[\w-]+$/.test(source.id)
    ? kept.map((one) => ({ from: join(one, source.id), to: join(one, id) }))
    : [];
  const own = filesUnder(from).filter((name) => basename(from) === source.id || /^(tool-results|subagents)/.test(name));
  return {
    transcript: rewritten(source.path, `${move.to}.jsonl`),
    companions: [
      ...own.map((name) =>
        name.startsWith("subagents") && name.endsWith(".jsonl")
          ? rewritten(join(from, name), join(move.to, name))
          : { from: join(from, name), path: join(move.to, name) },
      ),
      ...sides.flatMap((side) =>
        filesUnder(side.from).map((name) => ({ from: join(side.from, name), path: join(side.to, name) })),
      ),
    ],
    folders: [move, ...sides].map(({ to }) => to),
    moved: (at) => at,
  };
};

import { statSync } from "node:fs";
import type { Session } from "../agents/agent.ts";
import { recordOf } from "../agents/records.ts";
import { ADAPTERS, AGENTS } from "../agents/registry.ts";
import { UserError, unlessMissing, usageError } from "../system/errors.ts";
import type { Fields } from "../system/json.ts";
import { linesOf } from "../system/lines.ts";

/** Old Claude Code transcripts open with a run of titles and snapshots, which name no session. */
const OPENING_LINES = 200;

function openingOf(path: string): { records: Fields[]; firstBytes: Buffer } {
  const records = [];
  let firstBytes: Buffer = Buffer.alloc(0);
  for (const line of linesOf(path)) {
    if (firstBytes.length === 0 && line.bytes.toString("latin1", 0, 64).trim())
      firstBytes = Buffer.from(line.bytes.subarray(0, 64));
    const record = recordOf(line);
    if (record) records.push(record);
    if (line.line >= OPENING_LINES || (record && AGENTS.some((agent) => agent.directoryOf([record])))) break;
  }
  return { records, firstBytes };
}

function notATranscript(path: string, firstBytes: Buffer): UserError {
  if (firstBytes.length === 0)
    return new UserError(`${path} is empty.`, { hint: "An agent writes its transcript from the first prompt on." });
  if (firstBytes[0] === 0x1f && firstBytes[1] === 0x8b)
    return new UserError(`${path} is compressed with gzip.`, { hint: "Unpack it first, with gunzip." });
  if (/^(\xff\xfe|\xfe\xff|\{\0|\0\{)/.test(firstBytes.toString("latin1"))) {
    return new UserError(`${path} is UTF-16 text, which no agent reads.`, { hint: "Save it as UTF-8." });
  }
  return new UserError(`${path} is not a transcript of ${AGENTS.map(({ label }) => label).join(" or ")}.`, {
    hint: `A transcript is a .jsonl file with one record to a line, under ${ADAPTERS.map(({ agent }) => agent.sessionsFolder).join(" or ")}.`,
  });
}

/** The session in a file, whichever agent wrote it. */
export function openSession(path: string): Session {
  const stats = unlessMissing(() => statSync(path));
  if (!stats) throw usageError(`${path} does not exist.`, "Pass a session id or the path of a transcript.");
  if (!stats.isFile())
    throw usageError(`${path} is not a file.`, "Pass the path of a transcript, which ends in .jsonl.");
  const { records, firstBytes } = openingOf(path);
  for (const agent of AGENTS) {
    const id = agent.identify(records, path);
    if (id) return { agent, id, path };
  }
  throw notATranscript(path, firstBytes);
}

export const openingRecords = ({ path }: Session): Fields[] => openingOf(path).records;

export const directoryOf = (session: Session): string | undefined => session.agent.directoryOf(openingRecords(session));

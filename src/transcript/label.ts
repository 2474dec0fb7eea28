import type { Session, Title } from "../agents/agent.ts";
import { recordOf } from "../agents/records.ts";
import { oneLine } from "../history/text.ts";
import { endOf } from "../system/bytes.ts";
import type { Environment } from "../system/environment.ts";
import { fields, parseJson } from "../system/json.ts";
import { linesOf } from "../system/lines.ts";
import { isCompressed } from "../system/zstd.ts";
import { openingRecords } from "./open.ts";

/** The first prompt is sought this far in. Agents repeat a title as they go, so the end is enough for that. */
const HEAD_BYTES = 2 << 20;
const TAIL_BYTES = 256 << 10;
const TITLE_BYTES = 160;

/** What a list says of a transcript, read from its two ends in a time that does not depend on its length. */
export interface Label {
  title: string;
  directory?: string;
  isSubagent?: true;
}

function titleOf({ agent, path }: Session): string {
  const titles: (Title | undefined)[] = [];
  let prompt: string | undefined;
  for (const line of linesOf(path)) {
    const record = recordOf(line) ?? {};
    titles.push(agent.titles?.in(record));
    prompt = agent
      .view(record)
      .facts()
      .find((fact) => fact.kind === "prompt")?.text;
    if (prompt || line.offset > HEAD_BYTES) break;
  }
  const lastLines = isCompressed(path) ? [] : endOf(path, TAIL_BYTES).toString().split("\n");
  for (const text of lastLines)
    if (agent.titles?.mark.test(text)) titles.push(agent.titles.in(fields(parseJson(text))));
  const text = (titles.findLast((title) => title?.isChosen) ?? titles.findLast(Boolean))?.text ?? prompt ?? "";
  // A copy, since a slice would hold the whole prompt in memory.
  return Buffer.from(oneLine(text.trim().replace(/\s+/g, " "), TITLE_BYTES)).toString();
}

export function labelFor(session: Session, env: Environment): Label {
  const records = openingRecords(session);
  const isSubagent = session.agent.kinOf(records, session, env).session !== session.id || undefined;
  return {
    // A subagent is never listed, and its title would be cached after its session was forgotten.
    title: isSubagent ? "" : titleOf(session),
    directory: session.agent.directoryOf(records),
    isSubagent,
  };
}

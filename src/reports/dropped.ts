import type { Session } from "../agents/agent.ts";
import type { Address } from "../history/address.ts";
import { type Entry, textOfEntry } from "../history/entry.ts";
import { bytesOf, oneLine } from "../history/text.ts";
import { estimate } from "../history/tokens.ts";
import type { Environment } from "../system/environment.ts";
import { readTranscript, type Transcript } from "../transcript/read.ts";

export interface Dropped {
  address: Address;
  kind: Entry["kind"];
  tokens: number;
  gist: string;
}

/** The originals that the model is no longer sent as messages. The brief may still quote from them. */
export function droppedFrom(session: Session, { context, meter }: Transcript, env: Environment): Dropped[] {
  const present = new Set(context.map(({ at }) => at));
  const dropped: Dropped[] = [];
  readTranscript(session, env, {
    skipsDigest: true,
    onEntry(entry) {
      const text = textOfEntry(entry);
      if (present.has(entry.at) || entry.kind === "summary" || !text.trim()) return;
      // A copy, since a slice would hold the whole text in memory.
      const gist = Buffer.from(oneLine(entry.kind === "call" ? `${entry.tool} ${text}` : text, 100)).toString();
      dropped.push({ address: entry.at, kind: entry.kind, tokens: estimate(meter, bytesOf(text)), gist });
    },
  });
  return dropped;
}

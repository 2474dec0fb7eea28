import { partsOf } from "../history/address.ts";
import { conversationBytes, type Row } from "../history/context.ts";
import { calibrate, conversationTokens, estimate, type Meter, newMeter } from "../history/tokens.ts";

/** A boundary, with the conversation's size on either side. */
export interface Boundary {
  line: number;
  /** The last message before it. */
  last: Row | undefined;
  /** The brief or summary that came with it. */
  summary?: Row;
  /** It brought no summary and yet left the agent's own messages, as no compaction does: an undo or a removal. */
  isEdit?: boolean;
  tokensBefore: number;
  tokensAfter: number;
}

/** Gathers a session's boundaries from its contexts, each taken at its end. */
export class Boundaries {
  readonly all: Boundary[] = [];
  /** As it stood at the end of the last context. */
  meter: Meter;

  constructor(usualBytesPerToken: number) {
    this.meter = newMeter(usualBytesPerToken);
  }

  /** A context tells what the boundary that opened it left. `line` is of the boundary that ends it, if any. */
  take(context: readonly Row[], line?: number): void {
    this.meter = calibrate(this.meter, context);
    const opening = this.all.at(-1);
    if (opening) {
      const left = context.filter((row) => row.isCarried || row.role === "summary");
      opening.tokensAfter = estimate(this.meter, conversationBytes(left));
      opening.summary = left.findLast(({ role, at }) => role === "summary" && partsOf(at).line >= opening.line);
      opening.isEdit = !opening.summary && left.some(({ role }) => role === "assistant");
    }
    if (line !== undefined)
      this.all.push({
        line,
        last: context.at(-1),
        tokensBefore: conversationTokens(this.meter, context),
        tokensAfter: 0,
      });
  }
}

import { BRIEF_MARK } from "../../history/context.ts";
import { bytesOf, oneLine } from "../../history/text.ts";
import { isRestriction } from "../digest/permissions.ts";
import { sentencesOf } from "../digest/rules.ts";
import { block } from "./quote.ts";
import { blocksOfBrief } from "./read.ts";

const POINTER = "The earlier conversation is in the record that follows.";
const MOST_BYTES = 6000;
const LONGEST_SENTENCE_BYTES = 500;

/**
 * What stands in the user's role when a brief is handed over as a tool's result. A safety check reads that role and no
 * results, so it gets the user's own restrictions and current request, and no word of anyone else's.
 */
export function coverOf(brief: string): string {
  // An undo can bring back the agent's own summary, of which nothing is known to be the user's.
  if (!brief.startsWith(BRIEF_MARK)) return `${BRIEF_MARK}: restored]\n${POINTER}`;
  const own = blocksOfBrief(brief).filter(({ label }) => /^User\b/.test(label));
  const request = own.filter(({ section }) => section === "The current request");
  const restrictions = own.flatMap(({ text }) =>
    sentencesOf(text).filter((sentence) => bytesOf(sentence) <= LONGEST_SENTENCE_BYTES && isRestriction(sentence)),
  );
  let room = MOST_BYTES;
  const fitting = [...new Set(restrictions)].filter((sentence) => {
    room -= bytesOf(sentence);
    return room >= 0;
  });
  return [
    oneLine(brief.slice(0, brief.indexOf("\n")), 100),
    POINTER,
    ...(fitting.length > 0 ? [block("From the user's earlier messages:", fitting.join("\n"))] : []),
    ...request.map(({ text }) => block("The user's current request:", text)),
    // Its last sentence names the transcript, by which a fork finds its parent.
    brief.slice(brief.lastIndexOf("\n") + 1),
  ].join("\n");
}

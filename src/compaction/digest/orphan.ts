import { type Address, labelOf } from "../../history/address.ts";
import { BRIEF_MARK } from "../../history/context.ts";
import type { Entry, Summary } from "../../history/entry.ts";
import { blocksOfBrief } from "../brief/read.ts";
import type { Digest } from "./digest.ts";

const BLOCK = /^(.*)\n(`{3,})\n([\s\S]*?)\n\2$/gm;
const LABEL = /^(User|Agent)(?: (\S*#\d+)\b.*)?:$/;
const SOURCE = /#N is line N of `[^`]*?([0-9a-f]{8}-[0-9a-f-]{27})[^`/]*`/;
const STATE = /^## State of the work\n[\s\S]*?(?=\n\n## |\nAll the rest is archived)/m;

export const isOrphanedBrief = (entry: Entry, { step, dialogue }: Digest): entry is Summary & { at: Address } =>
  entry.kind === "summary" && entry.text.startsWith(BRIEF_MARK) && step === 0 && dialogue.wordCount === 0;

/**
 * A brief whose originals are neither on disk nor in the archive is all that is left of them. What it quotes is taken
 * back as what it was, so that the user's words stay the user's and are not shortened like a summary.
 */
export function entriesOfBrief({ text, at }: Summary & { at: Address }): Entry[] {
  const source = labelOf(SOURCE.exec(text.slice(-3000))?.[1] ?? "");
  const said = blocksOfBrief(text).flatMap(({ label, text: quoted }): Entry[] => {
    const [, who, address] = LABEL.exec(label) ?? [];
    const own = address?.startsWith("#") ? source && source + address : address;
    const place = (own || at) as Address;
    if (who === "Agent") return [{ kind: "reply", text: quoted, at: place }];
    return who ? [{ kind: "prompt", via: "typed", text: quoted, at: place }] : [];
  });
  const state = STATE.exec(text.replace(BLOCK, "$1"))?.[0] ?? "";
  return [{ kind: "summary", text: state, at }, ...said];
}

import type { Agent } from "../agents/agent.ts";
import { recordOf, salvage } from "../agents/records.ts";
import { agentNamed } from "../agents/registry.ts";
import type { Archive, File } from "../archive/archive.ts";
import { addressOf } from "../history/address.ts";
import type { Fact } from "../history/entry.ts";
import { RECALL_MARK, type View } from "../history/view.ts";
import type { Environment } from "../system/environment.ts";
import { UserError } from "../system/errors.ts";
import { type Line, textOfLine } from "../system/lines.ts";
import { removedFrom } from "../transcript/removed.ts";
import { outputName } from "./feed.ts";

/** A call of the recall tools, which would be the first hit for its own words. */
const ASKS_ARCHIVE = /^mcp__\w*evs|^exec\n.*\btools\.mcp__\w*evs|^\w+\nc(?:omman|m)d: evs (?:search|show) /;

export type Kind = Exclude<Fact["kind"], "setting" | "retraction"> | "other";

export function agentOf({ agent }: File): Agent {
  const found = agentNamed(agent);
  if (!found) throw new UserError(`This session is of "${agent}", which takes a newer evs.`);
  return found;
}

export function lineAt(archive: Archive, file: File, line: number): Line | undefined {
  const [found] = line >= 1 ? archive.linesOf(file, line) : [];
  return found;
}

/** A text with the long outputs that it has only the start of: in its place if it is nothing but that start. */
function wholeText(archive: Archive, file: File, { text, outputs }: View): string {
  const texts = outputs
    .flatMap(
      (name) => archive.named(outputName(file.session, name)).find(({ account }) => account === file.account) ?? [],
    )
    .map((output) => Buffer.concat([...archive.contentOf(output)]).toString());
  return (
    texts.length === 1 && /^<persisted-output>.*<\/persisted-output>$/s.test(text) ? texts : [text, ...texts]
  ).join("\n");
}

/** What a line of the archive says. A damaged line gives the records that it still holds, or else its own text. */
export function viewOf(archive: Archive, file: File, line: Line): View {
  const record = recordOf(line);
  const views = (record ? [record] : salvage(line)).map(agentOf(file).view);
  const [first] = views;
  if (!first)
    return { text: textOfLine(line.bytes), time: "", images: [], isOriginal: true, outputs: [], facts: () => [] };
  if (views.length === 1 && first.outputs.length === 0) return first;
  return {
    ...first,
    text: views
      .map((view) => wholeText(archive, file, view))
      .filter(Boolean)
      .join("\n"),
    isOriginal: views.some(({ isOriginal }) => isOriginal),
    facts: () => views.flatMap((view) => view.facts()),
  };
}

export function isWorthFinding({ text, isOriginal }: View): boolean {
  const start = text.slice(0, 400);
  return isOriginal && text !== "" && !start.includes(RECALL_MARK) && !ASKS_ARCHIVE.test(start);
}

export function kindOf(view: View): Kind {
  const kind = view.facts()[0]?.kind;
  return kind === undefined || kind === "setting" || kind === "retraction" ? "other" : kind;
}

/** Whether the user has taken a line out of its session with `evs remove`. */
export const isRemoved = ({ name, path }: File, line: number, env: Environment): boolean =>
  removedFrom({ id: name, path }, env).has(addressOf(line));

import { block } from "../../compaction/brief/quote.ts";
import type { Folder } from "./folder.ts";
import type { Progress } from "./progress.ts";

const BEGIN = "<!-- evs:begin. evs writes this section afresh at each tick. Put your own text below it. -->";
const END = "<!-- evs:end -->";
/** Up to the first end, and never across another beginning, so that a marker left without its mate costs no text. */
const SECTION = /<!-- evs:begin(?:(?!<!-- evs:begin)[\s\S])*?<!-- evs:end -->(?:\r?\n){0,2}/;

/** What the next tick must know from the driver, the most pressing first. */
export function driverText({ setback, asked, said, recent, ending, tick }: Progress): string {
  return [
    setback && (setback.text ? block(setback.label, setback.text) : setback.label),
    ending && block(`The loop has ended (${ending.kind}):`, ending.why),
    asked && block("The loop had stopped for the user:", asked),
    ...said.map((one) =>
      block(`The user said, ${one.tick > tick ? "since the last tick" : `before tick ${one.tick}`}:`, one.text),
    ),
    recent.length > 0 && block("The last ticks, from state/ledger.md:", recent.join("\n")),
  ]
    .filter(Boolean)
    .join("\n\n");
}

/** All of RESUME.md that is not the driver's. */
export const stepText = (resume: string): string => resume.replace(SECTION, "");

/** RESUME.md with the driver's section made anew. As Latin-1 the step's bytes stay as they are, whatever they are. */
export function withSection(resume: Buffer | undefined, progress: Progress): Buffer {
  const own = driverText(progress).replaceAll("<!-- evs:", "<!-- evs ") || "No tick has run yet.";
  const [, mark = "", rest = ""] = /^(\xef\xbb\xbf)?([\s\S]*)$/.exec(resume?.toString("latin1") ?? "") ?? [];
  return Buffer.concat([
    Buffer.from(mark, "latin1"),
    Buffer.from(`${BEGIN}\n${own}\n${END}\n\n`),
    Buffer.from(stepText(rest), "latin1"),
  ]);
}

export const writeProgress = (folder: Folder, progress: Progress): void => {
  folder.write("progress", `${JSON.stringify(progress, undefined, 2)}\n`);
  folder.write("resume", withSection(folder.bytes("resume"), progress));
};

import type { BriefOptions } from "../../src/compaction/brief/brief.ts";
import { writeBrief } from "../../src/compaction/brief/brief.ts";
import { openSession } from "../../src/transcript/open.ts";
import { readTranscript } from "../../src/transcript/read.ts";
import { home } from "./transcripts-read.ts";

export function digestOf(transcript: unknown) {
  const env = home();
  return readTranscript(openSession(env.write("session.jsonl", transcript)), env).digest;
}

/** The brief of a whole transcript, with no tail, in `room` bytes. */
export const briefOf = (transcript: unknown, room = 20_000, options: Partial<BriefOptions> = {}): string =>
  writeBrief(digestOf(transcript), [], room, { transcriptPath: "session.jsonl", ...options }).text;

/** A text as Markdown reads it: its fenced blocks, each under the line before it, and its own words without quotes. */
export function parse(text: string): { blocks: { label: string; text: string }[]; own: string } {
  const blocks: { label: string; text: string }[] = [];
  const outside = text.replace(/^(.*)\n(`{3,})\n([\s\S]*?)[\r\n] {0,3}\2`*[ \t]*$/gm, (_all, label, _fence, quoted) => {
    blocks.push({ label, text: quoted });
    return label;
  });
  return { blocks, own: outside.replace(/(?<!`)(`+)(?!`).*?(?<!`)\1(?!`)/g, "") };
}

/** The lines of the list that has this title. */
export const listIn = (brief: string, title: string): string[] =>
  new RegExp(`^${title}.*\\n((?:- .*\\n)+)`, "m").exec(brief)?.[1]?.trimEnd().split("\n") ?? [];

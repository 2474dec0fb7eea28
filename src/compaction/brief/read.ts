import { EXCERPTS_KEY } from "./key.ts";

const ADDRESS = /((?:\b[\da-f][\da-f-]{7,})?#\d+)/;
const INLINE = /(?<!`)(`+)(?!`).*?(?<!`)\1(?!`)|[^`]+|`+/g;

export interface BriefLine {
  kind: "heading" | "own" | "quoted";
  parts: { text: string; isAddress?: boolean }[];
}

const withAddresses = (text: string): BriefLine["parts"] =>
  text.split(ADDRESS).map((part, at) => ({ text: part, isAddress: at % 2 === 1 }));

/** A brief's lines, less its fences. In quoted text only the start of a run is an address: `#12` may be anything there. */
export function linesOfBrief(brief: string): BriefLine[] {
  let fence = "";
  return brief.split("\n").flatMap((text): BriefLine | [] => {
    if (fence ? text === fence : /^`{3,}$/.test(text)) {
      fence = fence ? "" : text;
      return [];
    }
    if (fence) return { kind: "quoted", parts: /^@@\S*#\d+(:\d+)?$/.test(text) ? withAddresses(text) : [{ text }] };
    if (text.startsWith("## ")) return { kind: "heading", parts: [{ text: text.slice(3) }] };
    if (text === EXCERPTS_KEY) return { kind: "own", parts: [{ text }] };
    const pieces = text.match(INLINE) ?? [];
    return {
      kind: "own",
      parts: pieces.flatMap((piece) => (piece[0] === "`" ? { text: piece } : withAddresses(piece))),
    };
  });
}

/** A brief's quotations, each with the line before it and the heading above it. */
export function blocksOfBrief(brief: string): { section: string; label: string; text: string }[] {
  let section = "";
  return [...brief.matchAll(/^## (.*)$|^(.*)\n(`{3,})\n([\s\S]*?)\n\3$/gm)].flatMap(
    ([, heading, label, , text = ""]) => {
      section = heading ?? section;
      return label === undefined ? [] : { section, label, text };
    },
  );
}

import { crc32 } from "node:zlib";
import type { Row } from "../../history/context.ts";
import { plural } from "../../history/text.ts";
import { type Fields, fields, items, string } from "../../system/json.ts";
import type { Position } from "../../system/lines.ts";
import type { Fault, Inspector } from "../inspector.ts";
import { blocksOf } from "./record.ts";

/** Where a parent is missing, Claude Code 2.1.358 takes the nearest record of this long before in its place. */
const BRIDGE_MS = 5000;
const MANY_IMAGES = 20;
const LONGEST_SIDE = { few: 8000, many: 2000 };

interface Link {
  line: number;
  parent: string;
  time: string;
  /** It comes from a compaction: a summary, a brief or a copy. */
  isMade: boolean;
  isReply: boolean;
}

/** What is odd about one record's content. */
interface Content {
  isBlankPrompt?: boolean;
  sides: number[];
  serverIds: [id: string, isResult: boolean][];
}

/** The longer side of a PNG or JPEG; 0 for any other. */
function sideOf(data: string): number {
  const bytes = Buffer.from(data.slice(0, 1 << 18), "base64");
  if (bytes.toString("latin1", 1, 4) === "PNG" && bytes.length >= 24)
    return Math.max(bytes.readUInt32BE(16), bytes.readUInt32BE(20));
  for (
    let at = 2;
    bytes[0] === 0xff && bytes[at] === 0xff && at + 9 <= bytes.length;
    at += 2 + bytes.readUInt16BE(at + 2)
  ) {
    if ([0xc0, 0xc1, 0xc2].includes(bytes[at + 1] ?? 0))
      return Math.max(bytes.readUInt16BE(at + 5), bytes.readUInt16BE(at + 7));
  }
  return 0;
}

function contentOf(record: Fields): Content | undefined {
  const blocks = blocksOf(record);
  const content: Content = { sides: [], serverIds: [] };
  for (const block of blocks) {
    for (const { type, source } of [block, ...items(block.content).map(fields)])
      if (type === "image") content.sides.push(sideOf(string(fields(source).data)));
    if (block.type === "server_tool_use") content.serverIds.push([string(block.id), false]);
    if (/^(?!mcp_).+_tool_result$/.test(string(block.type))) content.serverIds.push([string(block.tool_use_id), true]);
  }
  content.isBlankPrompt =
    record.type === "user" &&
    blocks.length > 0 &&
    blocks.every(({ type, text }) => type === "text" && !/\S/.test(string(text)));
  return content.isBlankPrompt || content.sides.length + content.serverIds.length > 0 ? content : undefined;
}

export class ClaudeInspector implements Inspector {
  readonly pairing = {
    orphanResult: {
      severity: "warning",
      code: "orphan_tool_result",
      message: "This result has no call. Claude Code leaves it out.",
    },
    orphanCall: {
      severity: "warning",
      code: "orphan_tool_use",
      message: "This call has no result. Claude Code leaves it out.",
    },
    resultFirst: { severity: "warning", code: "result_before_call", message: "This result comes before its call." },
    repeatedCall: {
      severity: "warning",
      code: "duplicate_tool_use",
      message: "This call repeats an earlier one's id. Claude Code leaves it out.",
    },
    reusedId: {
      severity: "error",
      code: "duplicate_tool_use",
      message:
        "This call reuses an earlier one's id, so it is lost on resuming, with its result. Older versions are refused.",
    },
  } as const;

  readonly #contents = new Map<number, Content>();
  /** Of every record in the file, as checksums to bound the memory. */
  readonly #known = new Set<number>();
  #window = new Map<string, Link>();
  #boundary: (Link & { listed: string[]; needsNoSummary: boolean }) | undefined;
  #repeats: Fault[] = [];

  record(record: Fields, { line }: Position): void {
    const id = string(record.uuid);
    if (!id) return;
    const isMade = Boolean(record.isCompactSummary || record.copyOf || record.rowSource === "hook");
    const link = {
      line,
      parent: string(record.parentUuid),
      time: string(record.timestamp),
      isMade,
      isReply: record.type === "assistant",
    };
    if (record.subtype === "compact_boundary") {
      const listed = items(fields(fields(record.compactMetadata).preservedMessages).uuids).map(string);
      this.#boundary = { ...link, listed, needsNoSummary: record.evs === "undo" || record.evs === "edit" };
      this.#window = new Map();
      this.#repeats = [];
    }
    const twin = this.#window.get(id);
    if (twin)
      this.#repeats.push({
        severity: "info",
        code: "duplicate_uuid",
        line,
        message: `This record has the uuid of line ${twin.line}, and takes its place.`,
      });
    this.#window.set(id, link);
    this.#known.add(crc32(id));
    const content = record.message ? contentOf(record) : undefined;
    if (content) this.#contents.set(line, content);
  }

  faults(context: readonly Row[], lineOf: (row: Row) => number): Fault[] {
    const { faults, root } = this.#ofChain(context, lineOf);
    // A chain that does not end at the last boundary passes it by, and then nothing about it matters.
    const isBounded = !root || root.line === this.#boundary?.line;
    return [
      ...this.#repeats,
      ...(isBounded ? this.#ofBoundary(context) : []),
      ...faults,
      ...this.#ofContent(context, lineOf),
    ];
  }

  #ofBoundary(context: readonly Row[]): Fault[] {
    if (!this.#boundary) return [];
    const { line, listed, needsNoSummary, time } = this.#boundary;
    if (listed.some((id) => !this.#known.has(crc32(id))))
      return [
        {
          severity: "error",
          code: "missing_preserved_record",
          line,
          message: "This compaction lists a record that is not in the file, so Claude Code drops all that it kept.",
        },
      ];
    const after = [...this.#window.values()].slice(1);
    // Another tool's summary has no mark, but it follows its boundary at once.
    const hasSummary =
      after.some(({ isMade }) => isMade) || Date.parse(after[0]?.time ?? "") - Date.parse(time) <= BRIDGE_MS;
    if (hasSummary || context.some(({ role }) => role === "summary") || needsNoSummary) return [];
    return [
      {
        severity: "error",
        code: "missing_summary",
        line,
        isUndone: true,
        message: "No summary follows this compaction, so all before it is lost on resuming.",
      },
    ];
  }

  #ofChain(context: readonly Row[], lineOf: (row: Row) => number): { faults: Fault[]; root?: Link } {
    const faults: Fault[] = [];
    const visited = new Set<Link>();
    const messages = context.filter(({ role }) => role !== "aside" && role !== "standing");
    for (let link = this.#window.get(messages.at(-1)?.id ?? ""); link && !visited.has(link);) {
      visited.add(link);
      const { line, parent, time } = link;
      link = this.#window.get(parent);
      if (link || !parent || this.#known.has(crc32(parent))) continue;
      const earlier = [...this.#window.values()].filter((one) => one.line < line && !visited.has(one));
      link = earlier.findLast(
        (one) => Date.parse(time) >= Date.parse(one.time) && Date.parse(time) - Date.parse(one.time) <= BRIDGE_MS,
      );
      const lost = link ? 0 : messages.filter((row) => lineOf(row) < line).length;
      if (lost > 0)
        faults.push({
          severity: "error",
          code: "broken_parent_chain",
          line,
          message: `This record's parent is not in the file, so the ${plural(lost, "message")} before it ${lost === 1 ? "is" : "are"} lost on resuming.`,
        });
      else if (link)
        faults.push({
          severity: "warning",
          code: "broken_parent_chain",
          line,
          message: "This record's parent is not in the file. Claude Code bridges the gap.",
        });
    }
    const root = [...visited].at(-1);
    if (
      root &&
      !root.parent &&
      root.line !== this.#boundary?.line &&
      [...this.#window.values()].some((one) => one.isReply && one.line < root.line)
    )
      faults.push({
        severity: "info",
        code: "new_root",
        line: root.line,
        message:
          "The conversation starts afresh here, as after rewinding to the first prompt. What came before is not resumed.",
      });
    return { faults, root };
  }

  #ofContent(context: readonly Row[], lineOf: (row: Row) => number): Fault[] {
    const odd = context.flatMap((row) => {
      const content = this.#contents.get(lineOf(row));
      return content ? [{ line: lineOf(row), ...content }] : [];
    });
    const images = odd.flatMap(({ sides }) => sides).length;
    const most = images > MANY_IMAGES ? LONGEST_SIDE.many : LONGEST_SIDE.few;
    const serverIds = odd.flatMap((one) => one.serverIds.map(([id]) => id));
    const faults: Fault[] = [];
    for (const { line, isBlankPrompt, sides, serverIds: own } of odd) {
      if (isBlankPrompt)
        faults.push({
          severity: "error",
          code: "blank_prompt",
          line,
          message: "This prompt is blank, and the API refuses every request that holds it.",
        });
      if (sides.some((side) => side > most))
        faults.push({
          severity: "warning",
          code: "image_too_large",
          line,
          mend: { dropsImages: true },
          message: `An image here is over ${most} pixels a side, the API's limit for ${plural(images, "image")}. Claude Code tries again without it; older versions are stuck.`,
        });
      for (const [id, isResult] of own.filter(([one]) => serverIds.indexOf(one) === serverIds.lastIndexOf(one))) {
        faults.push(
          isResult
            ? {
                severity: "error",
                code: "orphan_server_result",
                line,
                mend: { dropsId: id },
                message: "This result of a server tool has no call, and the API refuses every request that holds it.",
              }
            : {
                severity: "warning",
                code: "orphan_server_tool_use",
                line,
                message: "This call of a server tool has no result. Claude Code leaves it out.",
              },
        );
      }
    }
    return faults;
  }
}

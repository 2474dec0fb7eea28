import { isUtf8 } from "node:buffer";
import { readFileSync, statSync } from "node:fs";
import { resolve } from "node:path";
import { type Command, Option } from "@commander-js/extra-typings";
import { type Amount, MODEL_PATTERN, parseSize, type Size, SMALLEST_TARGET } from "../history/sizes.ts";
import type { Environment } from "../system/environment.ts";
import { unlessMissing, usageError } from "../system/errors.ts";
import { runOrder } from "./report.ts";
import { agentOption, handleFor } from "./session-argument.ts";

/** With the ref left out, the first word may be the amount. An id's prefix is longer than this. */
const BARE_AMOUNT = /^(\d{1,3}|[\d.]+[%k])$/;

function sizeOf(name: string, value: string, examples: string): Size {
  const size = parseSize(value);
  if (!size) throw usageError(`${name} is "${value}", but must be a size such as ${examples}.`);
  return size;
}

function targetOf(value: string): Size {
  const size = sizeOf("--to", value, "30k, 30000 or 15%");
  if ("count" in size && size.count < SMALLEST_TARGET)
    throw usageError(
      `--to is ${value} tokens, but a brief needs at least ${SMALLEST_TARGET}.`,
      "For thousands, add a k: --to 30k.",
    );
  return size;
}

function amountOf(
  word: string | undefined,
  flags: { amountMessages?: string; amountTokens?: string; keepLast?: true },
): Amount | undefined {
  if (flags.amountTokens !== undefined)
    return { unit: "tokens", size: sizeOf("--amount-tokens", flags.amountTokens, "50k or 40%") };
  const messages = flags.amountMessages ?? word;
  if (flags.keepLast && !/^\d+$/.test(messages ?? ""))
    throw usageError("--keep-last needs a number of messages.", "For example: evs compact last 20 --keep-last");
  if (messages === undefined) return undefined;
  if (/[km]\s*$/i.test(messages)) {
    throw usageError(
      `The amount counts messages, and "${messages}" looks like tokens.`,
      `Use --to ${messages} to end at that size, or --amount-tokens ${messages} to take that much out.`,
    );
  }
  return { unit: flags.keepLast ? "keep-last" : "messages", size: sizeOf("The amount", messages, "25 or 25%") };
}

function textIn(file: string, env: Environment): string {
  const path = resolve(env.cwd, file);
  const stats = unlessMissing(() => statSync(path));
  if (!stats) throw usageError(`${file} does not exist.`);
  if (stats.isDirectory()) throw usageError(`${file} is a folder.`, "Pass the path of a text file.");
  const bytes = readFileSync(path);
  if (!isUtf8(bytes) || bytes.includes(0)) throw usageError(`${file} is not UTF-8 text.`, "Save it as UTF-8.");
  return new TextDecoder().decode(bytes);
}

function summaryOf(flags: { summary?: string; summaryFile?: string }, env: Environment): string | undefined {
  const summary = (flags.summaryFile === undefined ? flags.summary : textIn(flags.summaryFile, env))?.trim();
  if (summary === "") throw usageError("The summary is empty.", "Leave it out to compact with the brief alone.");
  return summary;
}

export function addCompact(program: Command, env: Environment): void {
  program
    .command("compact")
    .description("replace a session's context with a brief and its newest messages")
    .argument("[ref]", "the session")
    .argument("[amount]", "take out this many of the oldest messages (25 or 25%), and keep the rest")
    .option("--to <tokens>", "the size to compact to; unread messages stay whole (default: autoCompact.target, 30k)")
    .option("--focus <text>", "what the excerpts should favour")
    .addOption(new Option("--amount-messages <n|%>", "the same as [amount]").conflicts("amountTokens"))
    .addOption(
      new Option("--amount-tokens <n|%>", "take out this many of the oldest tokens, and keep the rest").conflicts(
        "keepLast",
      ),
    )
    .option("--keep-last", "make the amount the number of messages to keep")
    .option(
      "-m, --model <name>",
      "the model that writes a note: haiku, sonnet, session, none… (default: autoCompact.model)",
    )
    .option("--summary <text>", "your own account of the work, for this and later briefs")
    .option("--summary-file <path>", "the same, from a file")
    .option("--dry-run", "say what would happen, and write nothing")
    .option("--backup", "copy the transcript first")
    .option("--json", "report as JSON, with the brief")
    .addOption(agentOption())
    // EverSession's, to write a file that it had made worse. evs writes none such, so there is nothing to force.
    .addOption(new Option("--force").hideHelp())
    .action(async (first, second, flags) => {
      const [ref, word] = second === undefined && BARE_AMOUNT.test(first ?? "") ? [undefined, first] : [first, second];
      if (flags.model !== undefined && !MODEL_PATTERN.test(flags.model))
        throw usageError(`--model is "${flags.model}", but must be a name such as haiku, or none.`);
      const to = flags.to === undefined ? undefined : targetOf(flags.to);
      const request = {
        to,
        amount: amountOf(word, flags),
        summary: summaryOf(flags, env),
        focus: flags.focus,
        model: flags.model,
      };
      await runOrder(
        await handleFor(ref, flags, env, true),
        { kind: "compact", request, backup: flags.backup },
        ref,
        flags,
      );
    });
}

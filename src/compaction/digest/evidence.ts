import { type Action, type Call, type Edit, type Outcome, type Result, textOfAction } from "../../history/entry.ts";
import { isEnvFile } from "../../history/env-file.ts";
import { clip, oneLine } from "../../history/text.ts";
import { absolute, type Change, changesOf, covers } from "../shell/changes.ts";
import { coreOf, deedsOf, printedFile } from "../shell/deeds.ts";
import { wereEditsApplied } from "./applied.ts";
import { type Mark, marked } from "./mark.ts";

/** About three full contexts. What an agent needs from memory is hardly ever older. */
const MOST_CHARS = 1_000_000;
const MOST_SOURCES = 2000;
const LONGEST_SOURCE_BYTES = 80_000;

/** A text that excerpts can be taken from, and that shows which names are in use. */
export interface Source extends Mark {
  kind: "file" | "edit" | "command" | "input" | "output" | "prompt" | "reply" | "report";
  /** The file's path, or the command or tool that gave an output. */
  title: string;
  text: string;
  /** For a file printed without line numbers, the line that it starts at. */
  line?: number;
  /** For a command's output, what the command did besides looking. */
  deeds?: string[];
  /** For an edit. */
  how?: Edit["how"];
  before?: string;
  hasFailed?: boolean;
  /** For an output, that its command had not ended yet. */
  isPartial?: boolean;
}

export interface Evidence {
  sources: Source[];
  chars: number;
}

export const newEvidence = (): Evidence => ({ sources: [], chars: 0 });

const sizeOf = (source: Source): number => source.text.length + (source.before?.length ?? 0);
const bounded = (text: string): string =>
  text.length > LONGEST_SOURCE_BYTES ? clip(text, LONGEST_SOURCE_BYTES) : text;

const printsEnvFile = (command: string): boolean => command.includes("env") && command.split(/[\s'";]/).some(isEnvFile);

function add(evidence: Evidence, source: Source): void {
  // Their values are secrets, and a brief goes further than the context that held them.
  if (
    source.kind === "file" || source.kind === "edit"
      ? isEnvFile(source.title)
      : source.kind === "output" && printsEnvFile(source.title)
  )
    return;
  evidence.sources.push(source);
  evidence.chars += sizeOf(source);
  while (evidence.chars > MOST_CHARS || evidence.sources.length > MOST_SOURCES) {
    const oldest = evidence.sources.shift();
    if (!oldest) break;
    evidence.chars -= sizeOf(oldest);
  }
}

export function noteSaid(evidence: Evidence, kind: "prompt" | "reply" | "report", text: string, mark: Mark): void {
  if (text) add(evidence, marked(mark, { kind, title: "", text: bounded(text) }));
}

function inputOf(action: Action, call: Call & Mark, result: Result, directory?: string): Source {
  const mark: Mark = call;
  if (action.kind === "edit" && wereEditsApplied(call, result)) {
    return marked(mark, {
      kind: "edit",
      title: absolute(action.path, directory),
      how: action.how,
      before: bounded(action.before),
      text: bounded(action.after),
    });
  }
  const kind = action.kind === "run" && result.outcome !== "refused" ? "command" : "input";
  // An edit that did not go through is no evidence of anything but its path.
  return marked(mark, {
    kind,
    title: call.tool,
    text: bounded(action.kind === "edit" ? action.path : textOfAction(action)),
  });
}

/** A change by the shell is an edit whose new text is unknown. It only puts older lines out of date. */
function noteChange(evidence: Evidence, { path, within }: Change, mark: Mark, directory?: string): void {
  const titles = new Set(path && !path.includes("*") ? [path] : []);
  for (const { kind, title, text } of evidence.sources) {
    if ((kind !== "file" && kind !== "edit") || !text) continue;
    if (within && !within.some((needle) => text.includes(needle))) continue;
    const file = absolute(title, directory);
    if (path ? covers(path, file) : within) titles.add(file);
  }
  for (const title of titles)
    for (const before of within ?? [""])
      add(evidence, marked(mark, { kind: "edit", title, how: within ? "change" : "write", before, text: "" }));
}

/** Notes how a command went. Even with nothing printed, that tells whether its earlier failures still hold. */
export function noteOutput(evidence: Evidence, command: string, outcome: Outcome, text: string, mark: Mark): void {
  const deeds = deedsOf(command);
  if (!text && deeds.length === 0) return;
  const title = `$ ${clip(coreOf(command), 600)}`;
  const [hasFailed, isPartial] = [outcome === "failed", outcome === "running"];
  add(evidence, marked(mark, { kind: "output", title, text, hasFailed, isPartial, deeds }));
}

/** Notes what a call typed and what it got back. `polled` is the command whose output a poll fetches. */
export function noteOutcome(
  evidence: Evidence,
  call: Call & Mark,
  result: Result,
  mark: Mark,
  polled?: string,
  directory?: string,
): void {
  for (const action of call.actions) {
    if (action.kind === "run")
      for (const change of changesOf(action.command, result, directory)) noteChange(evidence, change, call, directory);
    if (action.kind !== "poll") add(evidence, inputOf(action, call, result, directory));
  }
  const [first] = call.actions;
  const isReceipt = call.actions.every(
    ({ kind }) => kind === "edit" || kind === "plan" || kind === "script" || kind.startsWith("todo"),
  );
  if (!first || isReceipt || result.outcome === "refused") return;

  const text = bounded(result.text);
  const hasFailed = result.outcome === "failed";
  const command =
    polled ?? call.actions.flatMap((action) => (action.kind === "run" ? [action.command] : [])).join("; ");
  const file = first.kind === "read" ? { path: first.path, line: undefined } : printedFile(command);
  if (file && text && !hasFailed)
    add(evidence, marked(mark, { kind: "file", title: absolute(file.path, directory), line: file.line, text }));
  else if (first.kind === "delegate") noteSaid(evidence, "report", result.outcome === "ok" ? text : "", mark);
  else if (command) noteOutput(evidence, command, result.outcome, text, mark);
  else if (text) {
    const title = `${call.tool} ${oneLine(textOfAction(first), 200)}`;
    add(evidence, marked(mark, { kind: "output", title, text, hasFailed }));
  }
}

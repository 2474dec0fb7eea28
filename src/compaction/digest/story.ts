import type { Call, Outcome, Result } from "../../history/entry.ts";
import { textOfAction } from "../../history/entry.ts";
import { clip, head } from "../../history/text.ts";
import { coreOf, deedsOf } from "../shell/deeds.ts";
import { wereEditsApplied } from "./applied.ts";
import { type Mark, marked } from "./mark.ts";
import { endingOf } from "./run-ending.ts";

// What the agent said and did, in order. It is bounded by telling its older half more briefly, again and again.

const MOST_CHARS = 300_000;
const MOST_EVENTS = 1500;
const LONGEST_BYTES = { reply: 12_000, report: 16_000, command: 400 };
/** What is left of an old reply or report. */
const OUTLINE_BYTES = 500;

export interface Reply extends Mark {
  kind: "reply";
  text: string;
  /** Tool calls since the user last spoke. */
  calls: number;
  /** No call followed it: it ended a turn. */
  isAnswer: boolean;
}

export interface Report extends Mark {
  kind: "report";
  text: string;
  title: string;
}

/** A call that did more than look. */
export interface Deed extends Mark {
  kind: "run" | "edit" | "tool";
  /** The command, the file's path, or the tool with its input. */
  text: string;
  /** The programs that a command ran. */
  deeds?: string[];
  outcome: Outcome;
  /** The lines of its output that say how it went. */
  gist?: string;
}

export type StoryEvent = Reply | Report | Deed;

export interface Story {
  events: StoryEvent[];
  chars: number;
}

export const newStory = (): Story => ({ events: [], chars: 0 });

export const charsOf = (events: readonly StoryEvent[]): number =>
  events.reduce((sum, { text }) => sum + text.length, 0);

/** Of the older half, first only the answers and reports stay, then only their starts, then every second one. */
function thin(story: Story): void {
  const half = story.events.length >> 1;
  const newer = story.events.slice(half);
  const fits = (older: readonly StoryEvent[]): boolean =>
    charsOf(older) + charsOf(newer) <= MOST_CHARS * 0.8 && older.length + newer.length <= MOST_EVENTS * 0.8;
  let older = story.events
    .slice(0, half)
    .filter((event) => event.kind === "report" || (event.kind === "reply" && event.isAnswer));
  if (!fits(older)) older = older.map((event) => ({ ...event, text: clip(event.text, OUTLINE_BYTES) }));
  if (!fits(older)) older = older.filter((_, at) => at % 2 === 0);
  story.events = [...older, ...newer];
  story.chars = charsOf(story.events);
}

function add(story: Story, event: StoryEvent): void {
  story.events.push(event);
  story.chars += event.text.length;
  if (story.chars > MOST_CHARS || story.events.length > MOST_EVENTS) thin(story);
}

export function tellReply(story: Story, text: string, calls: number, mark: Mark): void {
  add(story, marked(mark, { kind: "reply", text: clip(text, LONGEST_BYTES.reply), calls, isAnswer: true }));
}

/** The reply before a call was said in passing. */
export function tellCall({ events }: Story, afterPrompt: number): void {
  for (let at = events.length - 1; at >= 0; at -= 1) {
    const event = events[at];
    if (event?.kind !== "reply" || !event.isAnswer || event.seq < afterPrompt) return;
    event.isAnswer = false;
  }
}

export function tellReport(story: Story, title: string, whole: string, mark: Mark): void {
  const text = clip(whole.trim(), LONGEST_BYTES.report);
  // One report can arrive twice: as a notification, and as the result of waiting for it.
  if (text && !story.events.some((event) => event.kind === "report" && event.text === text))
    add(story, marked(mark, { kind: "report", text, title }));
}

export function tellRun(story: Story, command: string, result: Pick<Result, "outcome" | "text">, mark: Mark): void {
  const deeds = deedsOf(command);
  if (result.outcome === "running" || deeds.length === 0) return;
  add(
    story,
    marked(mark, {
      kind: "run",
      deeds,
      text: head(coreOf(command), LONGEST_BYTES.command),
      ...endingOf(command, result),
    }),
  );
}

/** `polled` is the command whose output the call fetches. */
export function tellResult(story: Story, call: Call, result: Result, mark: Mark, polled?: string): void {
  if (result.isCancelled) return;
  for (const action of call.actions) {
    if (action.kind === "run") tellRun(story, action.command, result, mark);
    else if (action.kind === "poll" && polled) tellRun(story, polled, result, mark);
    else if (action.kind === "edit" && wereEditsApplied(call, result))
      add(story, marked(mark, { kind: "edit", text: action.path, outcome: "ok" }));
    else if (action.kind === "other" && (result.outcome === "failed" || result.outcome === "refused")) {
      const text = head(`${call.tool} ${textOfAction(action)}`, LONGEST_BYTES.command);
      add(
        story,
        marked(mark, {
          kind: "tool",
          text,
          outcome: result.outcome,
          gist: result.outcome === "failed" ? head(result.reason ?? result.text, 200) : undefined,
        }),
      );
    }
  }
}

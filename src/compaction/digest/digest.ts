import type { Address } from "../../history/address.ts";
import type { Call, Entry, Result } from "../../history/entry.ts";
import { type Dialogue, newDialogue, noteNotice, notePlan, notePrompt, noteReply, noteSummary } from "./dialogue.ts";
import { type Evidence, newEvidence, noteOutcome, noteOutput, noteSaid } from "./evidence.ts";
import { keepLast, type Mark, marked } from "./mark.ts";
import { asOneRun, withDirectories } from "./settled.ts";
import { charsOf, newStory, type Story, tellCall, tellReply, tellReport, tellResult, tellRun } from "./story.ts";
import { endJob, newWork, noteAction, type Work } from "./work.ts";

/** All that a brief is written from. It holds original text, is plain JSON, and stays under a few megabytes. */
export interface Digest {
  /** Entries and tool calls so far. */
  seq: number;
  step: number;
  /** The last entry that started the agent off again: a prompt or a report. */
  lastInput: number;
  dialogue: Dialogue;
  story: Story;
  work: Work;
  evidence: Evidence;
  /** Calls that have no result yet. */
  open: (Call & Mark)[];
}

export function newDigest(): Digest {
  return {
    seq: 0,
    step: 0,
    lastInput: 0,
    dialogue: newDialogue(),
    story: newStory(),
    work: newWork(),
    evidence: newEvidence(),
    open: [],
  };
}

/** Updates a digest with the next entry. */
export function fold(digest: Digest, entry: Entry): void {
  digest.seq += 1;
  if (entry.kind === "call") digest.step += 1;
  if (entry.kind === "prompt" || entry.kind === "notice") digest.lastInput = digest.seq;
  const mark: Mark = { at: entry.at, seq: digest.seq, step: digest.step };
  const { dialogue, story, work, evidence } = digest;
  switch (entry.kind) {
    case "prompt":
      notePrompt(dialogue, entry, mark);
      noteSaid(evidence, "prompt", entry.text, mark);
      break;
    case "reply":
      noteReply(dialogue, entry.text, mark);
      tellReply(story, entry.text, mark.step - (dialogue.words.at(-1)?.step ?? 0), mark);
      noteSaid(evidence, "reply", entry.text, mark);
      break;
    case "call":
      tellCall(story, digest.lastInput);
      keepLast(digest.open, marked(mark, { kind: "call", id: entry.id, tool: entry.tool, actions: entry.actions }), 64);
      break;
    case "result":
      settle(digest, entry, mark);
      break;
    case "notice": {
      const job = entry.topic === "report" ? endJob(work, entry, mark) : undefined;
      const notice = entry.topic === "report" ? { ...entry, title: entry.title || job?.title || "" } : entry;
      noteNotice(dialogue, notice, mark);
      if (notice.topic === "report" && job?.command) {
        noteOutput(evidence, job.command, notice.outcome, "", mark);
        tellRun(story, job.command, notice, mark);
      } else if (notice.topic === "report") tellReport(story, notice.title, notice.text, mark);
      if (entry.topic !== "other") noteSaid(evidence, "report", entry.text, mark);
      break;
    }
    case "setting":
      work.directory = entry.directory || work.directory;
      work.branch = entry.branch || work.branch;
      work.mode = entry.mode || work.mode;
      break;
    case "summary":
      work.context += 1;
      noteSummary(dialogue, entry.text, mark);
      break;
    case "retraction":
      retract(digest, new Set(entry.of));
      break;
  }
}

/** A call counts once its result says how it went. */
function settle(digest: Digest, given: Result, mark: Mark): void {
  const index = digest.open.findLastIndex((open) => open.id === given.callId);
  const [opened] = index < 0 ? [] : digest.open.splice(index, 1);
  if (!opened) return;
  const { dialogue, story, work, evidence } = digest;
  const placed = withDirectories(opened, work.directory);
  const { call, result } = asOneRun(placed, given);
  const polled = call.actions.find((action) => action.kind === "poll")?.job;
  const job = work.jobs.find((running) => running.id === polled);
  noteOutcome(evidence, placed, result, mark, job?.command, work.directory);
  tellResult(story, call, result, mark, job?.command);
  for (const action of call.actions) {
    noteAction(work, action, call, result, mark);
    if (action.kind === "plan")
      notePlan(dialogue, action.text || result.text, result.outcome === "ok" ? "approved" : "rejected", call);
    if (action.kind === "delegate" && result.outcome === "ok") tellReport(story, action.title, result.text, mark);
  }
}

function retract(digest: Digest, gone: ReadonlySet<Address>): void {
  for (const part of [digest, digest.dialogue, digest.story, digest.work, digest.evidence]) {
    for (const [key, value] of Object.entries(part)) {
      const isGone = (item: Partial<Mark> | undefined): boolean => item?.at !== undefined && gone.has(item.at);
      if (Array.isArray(value))
        Reflect.set(
          part,
          key,
          value.filter((item) => !isGone(item)),
        );
      else if (isGone(value)) Reflect.set(part, key, undefined);
    }
  }
  digest.story.chars = charsOf(digest.story.events);
  digest.evidence.chars = digest.evidence.sources.reduce(
    (sum, source) => sum + source.text.length + (source.before?.length ?? 0),
    0,
  );
}

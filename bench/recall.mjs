// `npm run bench:recall [-- --show]` replays the recorded sessions under EVS_CORPUS as if evs had compacted them, and
// counts how often recall would have spoken unasked, and how often the agent then used what it would have brought.
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { planCompaction } from "../src/compaction/plan.ts";
import { partsOf } from "../src/history/address.ts";
import { textOfEntry } from "../src/history/entry.ts";
import { reach } from "../src/recall/scope.ts";
import { subjectOf } from "../src/recall/subject.ts";
import { printRecalled, recallFor } from "../src/recall/unasked.ts";
import { pieceOf } from "../src/reports/eval/needs.ts";
import { withLibrary } from "../src/transcript/archived/library.ts";
import { openSession } from "../src/transcript/open.ts";
import { readTranscript } from "../src/transcript/read.ts";
import { recordedSessions } from "./recorded.mjs";

/** Threshold and target in tokens. Few recorded sessions pass the defaults twice, so smaller ones are tried too. */
const SETTINGS = [
  [120_000, 30_000],
  [60_000, 15_000],
  [30_000, 5000],
];
const CALLS_AHEAD = 10;

function triggerOf({ entry, text }, calls) {
  if (entry.kind === "prompt") return { kind: "prompt", text };
  const isCommand = entry.kind === "result" && calls.get(entry.callId)?.actions.some(({ kind }) => kind === "run");
  return isCommand && entry.outcome === "failed" ? { kind: "failure", text } : undefined;
}

/** The recorded agent had no recall. It needed a line if it typed a name that only that line held, or fetched the line again. */
function isUsed(lines, known, future) {
  const names = lines
    .flatMap(({ text }) => pieceOf({ kind: "reply", text }).names)
    .filter((name) => !known.includes(name));
  let calls = 0;
  for (const { entry, text } of future) {
    if (entry.kind === "call" && ++calls > CALLS_AHEAD) break;
    if (lines.some(({ key }) => text.includes(key))) return true;
    if ((entry.kind === "call" || entry.kind === "reply") && names.some((name) => text.includes(name))) return true;
  }
  return false;
}

function* replay(library, session, [threshold, target]) {
  const { env } = library;
  const { bytesPerToken } = session.agent;
  const { wanted: files } = reach(library, { kind: "session", subject: subjectOf(session) }, { warn: console.error });
  const pieces = [];
  readTranscript(session, env, {
    onEntry: (entry) => entry.kind !== "summary" && pieces.push({ entry, text: textOfEntry(entry) }),
  });
  const calls = new Map(pieces.map(({ entry }) => [entry.id, entry]));
  const given = new Set();
  let [context, before] = ["", 0];
  for (const [index, piece] of pieces.entries()) {
    const trigger = before > 0 && triggerOf(piece, calls);
    const lines = trigger ? recallFor(library, trigger, { files, before, context, given }) : [];
    if (trigger) yield { trigger, lines, isUsed: isUsed(lines, context + piece.text, pieces.slice(index + 1)) };
    for (const { text } of lines) given.add(text);
    context += `\n${[piece, ...lines].map(({ text }) => text).join("\n")}`;
    if (piece.entry.kind !== "result" || context.length < threshold * bytesPerToken) continue;
    before = partsOf(piece.entry.at).line;
    const past = readTranscript(session, env, { lastLine: before });
    const plan = planCompaction(
      past.digest,
      past.context,
      { tokens: target, bytesPerToken },
      { transcriptPath: session.path, isForced: true },
    );
    const tail = session.agent
      .textsOf(plan.tail.map(({ row }) => row))
      .map((text, at) => text.slice(0, plan.tail[at].limit));
    context = [plan.brief, ...tail].join("\n");
  }
}

const home = mkdtempSync(join(tmpdir(), "evs-bench-"));
try {
  const sessions = recordedSessions().map(({ jsonl }, number) => {
    writeFileSync(join(home, `${number}.jsonl`), jsonl);
    return openSession(join(home, `${number}.jsonl`));
  });
  if (sessions.length === 0) throw new Error("Set EVS_CORPUS to a folder of recorded sessions.");
  console.log(
    "| Threshold → target | After a compaction | Recall spoke | Then used | Median size |\n| --- | --- | --- | --- | --- |",
  );
  for (const setting of SETTINGS) {
    const env = { home, cwd: home, variables: {}, now: () => new Date() };
    const all = withLibrary(env, (library) => sessions.flatMap((session) => [...replay(library, session, setting)]));
    for (const kind of ["prompt", "failure"]) {
      const chances = all.filter(({ trigger }) => trigger.kind === kind);
      const spoken = chances.filter(({ lines }) => lines.length > 0);
      const sizes = spoken.map(({ lines }) => printRecalled(lines).length).sort((a, b) => a - b);
      const used = spoken.filter((one) => one.isUsed).length;
      console.log(
        `| ${setting.map((tokens) => `${tokens / 1000}k`).join(" → ")} | ${chances.length} ${kind}s | ${spoken.length} | ${used} | ${sizes[sizes.length >> 1] ?? 0} characters |`,
      );
      for (const { trigger, lines, isUsed } of process.argv.includes("--show") ? spoken : [])
        console.log(
          `\n${isUsed ? "USED" : "UNUSED"}: ${trigger.text.slice(0, 300)}\n${lines.map(({ cue, from, text }) => `  > [${cue}] ${from}: ${text}`).join("\n")}`,
        );
    }
  }
} finally {
  rmSync(home, { recursive: true });
}

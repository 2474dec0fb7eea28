import { existsSync } from "node:fs";
import { claude } from "../agents/claude/agent.ts";
import { type Answer, LONGEST_STANDBY_MS, type Question } from "../agents/claude/mod/protocol.ts";
import { loadConfig } from "../config/load.ts";
import { NOTE_TOKENS } from "../models/note.ts";
import { type Bench, benchOf } from "../session/bench.ts";
import { markLive, setMode } from "../session/control.ts";
import { log } from "../session/log.ts";
import { noteRequestFor, takeNote, writeNote } from "../session/notes.ts";
import { directoryOf } from "../session/open.ts";
import { feed } from "../session/recall/feed.ts";
import { withLibrary } from "../session/recall/library.ts";
import { reach } from "../session/recall/scope.ts";
import { subjectOf } from "../session/recall/subject.ts";
import { type Caller, callTool } from "../session/recall/tools.ts";
import { recallUnasked } from "../session/recall/unasked.ts";
import { gaugeOf, markFired, markRoute, setGauge } from "../session/signs.ts";
import { standBy } from "../session/standby.ts";
import { Store } from "../session/store.ts";
import type { Environment } from "../system/environment.ts";
import { reasonOf } from "../system/errors.ts";
import { fields } from "../system/json.ts";
import { printable } from "../system/terminal.ts";
import { briefOf, keepCommand } from "./claude-command.ts";
import { type Ahead, applied, compact } from "./claude-compact.ts";
import { writeNoteLater } from "./claude-note.ts";
import { gauged, readSoFar, sessionOf, statusOf } from "./claude-status.ts";

function callerOf(bench: Bench, agentId: string | undefined): Caller {
  const session = sessionOf(bench, agentId);
  if (!existsSync(session.path)) return { directory: bench.env.cwd, agent: session.agent };
  return { directory: directoryOf(bench.session) ?? bench.env.cwd, session: subjectOf(session) };
}

function archive({ session, env }: Bench, indexes: boolean): void {
  if (!existsSync(session.path)) return;
  const scope = { kind: "session", subject: subjectOf(session) } as const;
  withLibrary(env, (library) => (indexes ? reach(library, scope, { warn: () => undefined }) : feed(library, session)));
}

async function answer(bench: Bench, question: Question, ahead?: Ahead): Promise<Answer> {
  switch (question.ask) {
    case "status": {
      if (question.isHeard) markLive(bench.store, { pid: process.ppid, path: bench.session.path });
      markFired(bench.env, "claude-mod");
      const status = statusOf(bench, question.windowTokens, readSoFar(bench, question.rows));
      return { notices: [], status: gauged(bench, status, status.tokens ?? (question.rows && 0)) };
    }
    case "route": {
      markRoute(bench.env, question.route);
      const gauge = gaugeOf(bench.store);
      if (gauge && question.route === "none") setGauge(bench.store, { ...gauge, state: "barred" });
      return { notices: [] };
    }
    case "applied":
      return applied(bench, question);
    case "note-later":
      writeNoteLater(question, bench.env);
      return { notices: [] };
    case "note-write": {
      const transcript = readSoFar(bench);
      if (transcript && noteRequestFor(bench, transcript)?.agent === claude) await writeNote(bench, transcript);
      return { notices: [] };
    }
    case "switch": {
      setMode(bench.store, question.mode);
      const text =
        question.mode === "on"
          ? "evs is on."
          : "evs now leaves this session alone, and Claude Code's own compaction runs. /evs on takes it back.";
      return { notices: [], text, status: gauged(bench, statusOf(bench, question.windowTokens, readSoFar(bench))) };
    }
    case "brief":
      return { notices: [], text: briefOf(bench, question.windowTokens) };
    case "keep":
      return { notices: [], text: printable(keepCommand(bench, question.words)) };
    case "tool":
      return {
        notices: [],
        answer: callTool(question.tool, fields(question.input), callerOf(bench, question.agentId), bench.env),
      };
    case "recall":
      return { notices: [], text: recallUnasked(bench, question.trigger) };
    case "archive":
      archive(bench, question.indexes);
      return { notices: [] };
    case "note-request": {
      const transcript = readSoFar(bench);
      const note = transcript && noteRequestFor(bench, transcript);
      return {
        notices: [],
        note: note?.agent === claude ? { ...note.question, span: note.span, maxTokens: NOTE_TOKENS } : undefined,
      };
    }
    case "note-result":
      takeNote(bench, question.request, question.ms, question.said ?? question.failure ?? "");
      return { notices: [] };
    case "compact":
      return compact(bench, question, ahead);
    case "standby": {
      const { word, follower } = (await standBy(bench, question, LONGEST_STANDBY_MS)) ?? {};
      const next = word?.question as Question | undefined;
      if (!next) return { notices: [] };
      // From the start, since the config or the conversation may have changed meanwhile.
      const isSame = next.transcriptPath === question.transcriptPath && next.sessionId === question.sessionId;
      const ready = { follower: isSame ? follower : undefined, askedAtMs: performance.now() };
      return { ...(await answerMod(next, bench.env, ready)), wasHeard: true };
    }
  }
}

/** What a failure is logged as, if not as a compaction. */
const EVENT_OF: Partial<Record<Question["ask"], "archive" | "recall">> = {
  archive: "archive",
  standby: "archive",
  recall: "recall",
  tool: "recall",
};

/** Answers the mod. Any failure is logged and handed back as an `error`, and Claude Code carries on by itself. */
export async function answerMod(question: Question, env: Environment, ahead?: Ahead): Promise<Answer> {
  const store = new Store(env, question.sessionId);
  try {
    const config = await loadConfig(env);
    const session = { agent: claude, id: question.sessionId, path: question.transcriptPath };
    if (question.ask === "status")
      for (const error of config.problems) log(store, env, { event: "config", result: "failed", error });
    const { notices, ...rest } = await answer(benchOf(session, config, env), question, ahead);
    return {
      ...rest,
      notices: [...config.problems.map((problem) => printable(`${problem} It is ignored for now.`)), ...notices],
    };
  } catch (cause) {
    const error = reasonOf(cause);
    try {
      log(store, env, { event: EVENT_OF[question.ask] ?? "compact", result: "failed", error });
    } catch {
      // What failed may be the disk that the log is on. The mod shows the reason all the same.
    }
    return { notices: [], error: printable(error) };
  }
}

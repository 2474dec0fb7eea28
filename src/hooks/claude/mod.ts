import { existsSync } from "node:fs";
import { claude } from "../../agents/claude/agent.ts";
import { type Answer, LONGEST_STANDBY_MS, type Question } from "../../agents/claude/mod/protocol.ts";
import { loadConfig } from "../../config/load.ts";
import { NOTE_TOKENS } from "../../models/note.ts";
import { feed } from "../../recall/feed.ts";
import { noteRequestFor, takeNote, writeNote } from "../../recall/notes.ts";
import { reach } from "../../recall/scope.ts";
import { subjectOf } from "../../recall/subject.ts";
import { type Caller, callTool } from "../../recall/tools.ts";
import { recallUnasked } from "../../recall/unasked.ts";
import { standBy } from "../../rewrite/standby.ts";
import { markLive, setMode } from "../../state/control.ts";
import { log } from "../../state/log.ts";
import { gaugeOf, markFired, markRoute, setGauge } from "../../state/signs.ts";
import { Store } from "../../state/store.ts";
import type { Environment } from "../../system/environment.ts";
import { reasonOf } from "../../system/errors.ts";
import { fields } from "../../system/json.ts";
import { printable } from "../../system/terminal.ts";
import { withLibrary } from "../../transcript/archived/library.ts";
import { handleOf, type SessionHandle } from "../../transcript/handle.ts";
import { directoryOf } from "../../transcript/open.ts";
import { briefOf, keepCommand } from "./command.ts";
import { type Ahead, applied, compact } from "./compact.ts";
import { writeNoteLater } from "./note.ts";
import { gauged, readSoFar, sessionOf, statusOf } from "./status.ts";

function callerOf(handle: SessionHandle, agentId: string | undefined): Caller {
  const session = sessionOf(handle, agentId);
  if (!existsSync(session.path)) return { directory: handle.env.cwd, agent: session.agent };
  return { directory: directoryOf(handle.session) ?? handle.env.cwd, session: subjectOf(session) };
}

function archive({ session, env }: SessionHandle, indexes: boolean): void {
  if (!existsSync(session.path)) return;
  const scope = { kind: "session", subject: subjectOf(session) } as const;
  withLibrary(env, (library) => (indexes ? reach(library, scope, { warn: () => undefined }) : feed(library, session)));
}

async function answer(handle: SessionHandle, question: Question, ahead?: Ahead): Promise<Answer> {
  switch (question.ask) {
    case "status": {
      if (question.isHeard) markLive(handle.store, { pid: process.ppid, path: handle.session.path });
      markFired(handle.env, "claude-mod");
      const status = statusOf(handle, question.windowTokens, readSoFar(handle, question.rows));
      return { notices: [], status: gauged(handle, status, status.tokens ?? (question.rows && 0)) };
    }
    case "route": {
      markRoute(handle.env, question.route);
      const gauge = gaugeOf(handle.store);
      if (gauge && question.route === "none") setGauge(handle.store, { ...gauge, state: "barred" });
      return { notices: [] };
    }
    case "applied":
      return applied(handle, question);
    case "note-later":
      writeNoteLater(question, handle.env);
      return { notices: [] };
    case "note-write": {
      const transcript = readSoFar(handle);
      if (transcript && noteRequestFor(handle, transcript)?.agent === claude) await writeNote(handle, transcript);
      return { notices: [] };
    }
    case "switch": {
      setMode(handle.store, question.mode);
      const text =
        question.mode === "on"
          ? "evs is on."
          : "evs now leaves this session alone, and Claude Code's own compaction runs. /evs on takes it back.";
      return { notices: [], text, status: gauged(handle, statusOf(handle, question.windowTokens, readSoFar(handle))) };
    }
    case "brief":
      return { notices: [], text: briefOf(handle, question.windowTokens) };
    case "keep":
      return { notices: [], text: printable(keepCommand(handle, question.words)) };
    case "tool":
      return {
        notices: [],
        answer: callTool(question.tool, fields(question.input), callerOf(handle, question.agentId), handle.env),
      };
    case "recall":
      return { notices: [], text: recallUnasked(handle, question.trigger) };
    case "archive":
      archive(handle, question.indexes);
      return { notices: [] };
    case "note-request": {
      const transcript = readSoFar(handle);
      const note = transcript && noteRequestFor(handle, transcript);
      return {
        notices: [],
        note: note?.agent === claude ? { ...note.question, span: note.span, maxTokens: NOTE_TOKENS } : undefined,
      };
    }
    case "note-result":
      takeNote(handle, question.request, question.ms, question.said ?? question.failure ?? "");
      return { notices: [] };
    case "compact":
      return compact(handle, question, ahead);
    case "standby": {
      const { word, follower } = (await standBy(handle, question, LONGEST_STANDBY_MS)) ?? {};
      const next = word?.question as Question | undefined;
      if (!next) return { notices: [] };
      // From the start, since the config or the conversation may have changed meanwhile.
      const isSame = next.transcriptPath === question.transcriptPath && next.sessionId === question.sessionId;
      const ready = { follower: isSame ? follower : undefined, askedAtMs: performance.now() };
      return { ...(await answerMod(next, handle.env, ready)), wasHeard: true };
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
    const { notices, ...rest } = await answer(handleOf(session, config, env), question, ahead);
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

import { appendFileSync, utimesSync, writeFileSync } from "node:fs";
import type { Session } from "../agents/agent.ts";
import type { Driver } from "../agents/driver.ts";
import type { Report } from "../agents/headless.ts";
import { parseDurationMs } from "../history/sizes.ts";
import { oneLine } from "../history/text.ts";
import { unlessMissing } from "../system/errors.ts";
import { type Command, type Member, type Outcome, runGroup } from "../system/group.ts";
import { fields, parseJson } from "../system/json.ts";
import { bootFor } from "./boot.ts";
import { OUR_ACTION } from "./git/git.ts";
import { withoutGitPlaces } from "./git/git-folder.ts";
import type { Facts, StepTrouble, Verdict } from "./guards/judge.ts";
import type { Definition } from "./state/definition.ts";
import type { Folder } from "./state/folder.ts";
import type { Progress } from "./state/progress.ts";
import { OUTPUT_LOG } from "./state/stored.ts";

/** Of each end of an output. */
const KEPT_CHARS = 8000;
const LOGGED_CHARS = 10 << 20;
/** Of a command's output, on the terminal. */
const SHOWN_CHARS = 200_000;
const WATCH_MS = 1000;
/** How long an agent may take to end once it has given its result. */
const LINGER_MS = 10_000;

export const HEARTBEAT_MS = 1000;

/** What a tick's programs are run with. */
export interface TickContext {
  folder: Folder;
  definition: Definition;
  progress: Progress;
  dist: string;
  /** The user wants the tick ended now. */
  signal: AbortSignal;
  /** Told of each program before it runs, and of the agent's session as soon as it has one. */
  note(news: { leader?: Member; sessionId?: string }): void;
  show(line: string): void;
}

export type Stepped = Pick<Facts, "said" | "trouble" | "cost" | "isCostGuessed" | "tokens" | "denied">;

type Program = Pick<Command, "command" | "args" | "variables" | "input"> & {
  signal?: AbortSignal;
  /** Is given the lines of this much output. */
  heardChars: number;
  onLine(line: string, stream: string): void;
};

/** Runs one program within the tick's time. Its output goes to a log as it comes, so that a killed tick leaves it. */
async function run(context: TickContext, program: Program): Promise<{ trouble?: StepTrouble; output: string }> {
  const { folder, definition, progress } = context;
  const late = new AbortController();
  const timer = setTimeout(() => late.abort(), parseDurationMs(definition.tickTime));
  const log = folder.store.prepare(OUTPUT_LOG);
  const rests = { stdout: "", stderr: "" };
  let [start, end, chars] = ["", "", 0];
  const outcome = await runGroup({
    ...program,
    cwd: folder.root,
    variables: {
      ...withoutGitPlaces(program.variables),
      EVS_TICK: String(progress.tick + 1),
      GIT_REFLOG_ACTION: OUR_ACTION,
    },
    signal: AbortSignal.any([context.signal, late.signal, ...(program.signal ? [program.signal] : [])]),
    onStart: (leader) => context.note({ leader }),
    onOutput(text, stream) {
      if (chars < LOGGED_CHARS) appendFileSync(log, text, { mode: 0o600 });
      const room = Math.max(0, KEPT_CHARS - chars);
      [start, end, chars] = [
        start + text.slice(0, room),
        (end + text.slice(room)).slice(-KEPT_CHARS),
        chars + text.length,
      ];
      if (chars > program.heardChars) return;
      const lines = text.split("\n");
      if (rests[stream].length < LOGGED_CHARS) lines[0] = rests[stream] + lines[0];
      rests[stream] = lines.pop() ?? "";
      for (const line of lines) program.onLine(line, stream);
    },
  }).finally(() => clearTimeout(timer));
  for (const [stream, rest] of Object.entries(rests)) if (rest) program.onLine(rest, stream);
  const output = (chars > 2 * KEPT_CHARS ? `${start}\n[…]\n${end}` : start + end).toWellFormed();
  if (context.signal.aborted) return { output, trouble: { kind: "interrupted", text: "It was interrupted." } };
  if (late.signal.aborted) return { output, trouble: { kind: "timeout", text: `It ran over ${definition.tickTime}.` } };
  return { output, trouble: troubleOf(outcome) };
}

function troubleOf({ code, signal }: Outcome): StepTrouble | undefined {
  return code === 0
    ? undefined
    : { kind: "failed", text: signal ? `It was ended by ${signal}.` : `It exited with ${code}.` };
}

const shell = (context: TickContext, command: string, heardChars: number) =>
  run(context, {
    command: "/bin/sh",
    args: ["-c", command],
    variables: context.folder.env.variables,
    heardChars,
    onLine: (line) => context.show(line),
  });

/** The log's time is kept fresh, so that it tells when a tick was killed. */
export function startLog({ store }: Folder): Disposable {
  const path = store.prepare(OUTPUT_LOG);
  writeFileSync(path, "", { mode: 0o600 });
  const heartbeat = setInterval(() => unlessMissing(() => utimesSync(path, new Date(), new Date())), HEARTBEAT_MS);
  return { [Symbol.dispose]: () => clearInterval(heartbeat) };
}

export async function verify(context: TickContext, command: string): Promise<Verdict> {
  const { trouble, output } = await shell(context, command, 0);
  return { hasPassed: !trouble, output: [output.trim(), trouble?.text].filter(Boolean).join("\n") };
}

export async function shellStep(context: TickContext, command: string): Promise<Stepped> {
  const { trouble, output } = await shell(context, command, SHOWN_CHARS);
  return { said: output.trim(), trouble, tokens: 0, denied: [] };
}

export function sessionOf({ agent }: Driver, id: string | undefined, { env }: Folder): Session | undefined {
  if (id === undefined) return undefined;
  const path = agent.findNew?.(id, env) ?? agent.list(env).find((one) => one.id === id)?.path;
  return path ? { id, path, agent } : undefined;
}

export async function agentStep(context: TickContext, driver: Driver): Promise<Stepped> {
  const { folder, definition, progress, dist } = context;
  const task = {
    ...bootFor(folder, progress, definition),
    args: definition.args,
    turns: definition.tickTurns,
    cost: Number(Math.min(definition.tickCost, definition.maxCost - progress.cost).toFixed(6)),
    tokens: Math.min(definition.tickTokens, definition.maxTokens - progress.tokens),
  };
  const { launch, input, report, take, catchUp } = await driver.headless(task, dist, folder.env);
  const over = new AbortController();
  let session: Session | undefined;
  let lingeredMs = 0;
  let noted: string | undefined;
  let complaint = "";
  const look = (): void => {
    if (report.sessionId !== noted) context.note({ sessionId: report.sessionId });
    noted = report.sessionId;
    if (catchUp) session ??= sessionOf(driver, report.sessionId, folder);
    if (session) catchUp?.(session);
    if ((report.trouble && !report.isOver) || lingeredMs >= LINGER_MS) over.abort();
  };
  const watch = setInterval(() => {
    lingeredMs = report.isOver ? lingeredMs + WATCH_MS : 0;
    look();
  }, WATCH_MS);
  look();
  const onLine = (line: string, stream: string): void => {
    if (stream === "stderr") complaint = `${complaint} ${line}`.slice(-600);
    const shown = stream === "stdout" ? take(fields(parseJson(line))) : undefined;
    if (shown) context.show(oneLine(shown.replace(/\s+/g, " "), 200));
    if (shown || report.sessionId !== noted) look();
  };
  const { trouble } = await run(context, {
    ...launch,
    input,
    signal: over.signal,
    heardChars: Infinity,
    onLine,
  }).finally(() => clearInterval(watch));
  look();
  return {
    ...report,
    trouble: report.trouble ?? (report.isOver ? undefined : unfinished(trouble, complaint, report, launch.ifMissing)),
  };
}

/** An agent that ends without a result has failed, whatever its exit code. */
function unfinished(
  trouble: StepTrouble | undefined,
  complaint: string,
  { said }: Report,
  ifMissing: string,
): StepTrouble {
  if (trouble && trouble.kind !== "failed") return trouble;
  if (!said && /exited with 12[67]/.test(trouble?.text ?? ""))
    return { kind: "account", text: `It cannot be run. ${ifMissing}` };
  return { kind: "failed", text: `${trouble?.text ?? "It ended without a result."} ${complaint.trim()}`.trim() };
}

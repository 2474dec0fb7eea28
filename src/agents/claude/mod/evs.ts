import type { Host } from "./host.ts";
import { type Answer, LONGEST_STANDBY_MS, type Question, type Status, type Where } from "./protocol.ts";

export type Asked = Question extends infer One ? (One extends Question ? Omit<One, keyof Where> : never) : never;

/** The first sight of a very long history takes a while. What nobody asked for is not waited on. */
const LONGEST_MS = 120_000;
const LONGEST_MS_FOR: Partial<Record<Asked["ask"], number>> = {
  recall: 3000,
  standby: LONGEST_STANDBY_MS + LONGEST_MS,
};
const UPGRADED = "evs was upgraded, and its mod now loads again.";

let evs: Promise<string[] | undefined> | undefined;
let latest: Status | undefined;
const told = new Set<string>();

/** What evs last said of the session. */
export const status = (): Status | undefined => latest;

export function tell($: Host, line: string): void {
  if (!told.has(line)) $.ui.log(line);
  told.add(line);
}

/**
 * The command that starts evs. The mod of `evs claude` lies beside it. An installed mod is a copy, which an upgrade
 * leaves behind, so it first has evs bring that up to date. If that changed it, this is the old one and gets no
 * command: Claude Code sees the file change and loads the new one, headless too (2.1.358).
 */
async function findEvs($: Host): Promise<string[] | undefined> {
  const beside = `${$.plugin.root}/../evs.cjs`;
  if (await $.fs.exists(beside)) return [(await $.env.get("EVS_NODE")) || "node", beside];
  const launcher = `${await $.env.get("HOME")}/.evs/bin/evs`;
  const { stdout } = await $.process.run([launcher, "install", "--refresh", "--json"], { stdin: "" });
  return stdout.includes("register.js") ? undefined : [launcher];
}

export async function questionOf($: Host, asked: Asked, about?: Partial<Where>): Promise<Question> {
  const [sessionId, { transcriptPath }, { context }] = await Promise.all([
    $.session.id(),
    $.session.info(),
    $.session.usage(),
  ]);
  return { sessionId, transcriptPath, windowTokens: context.window, ...about, ...asked };
}

/** Asks evs, of the open session unless `about` names another. It never throws: a failure is an answer with an `error`. */
export async function ask($: Host, asked: Asked, about?: Partial<Where>): Promise<Answer> {
  try {
    evs ??= findEvs($);
    const [question, command] = await Promise.all([questionOf($, asked, about), evs]);
    if (!command) {
      tell($, UPGRADED);
      return { notices: [], error: asked.ask === "status" ? undefined : "run /reload-plugins" };
    }
    const { exitCode, stdout, stderr } = await $.process.run([...command, "hook", "claude-mod"], {
      stdin: JSON.stringify(question),
      timeoutMs: LONGEST_MS_FOR[asked.ask] ?? LONGEST_MS,
    });
    if (exitCode !== 0 || !stdout)
      return { notices: [], error: stderr.trim().slice(0, 300) || `exit code ${exitCode}` };
    const answer: Answer = JSON.parse(stdout);
    latest = answer.status ?? latest;
    for (const line of answer.notices) tell($, line);
    return answer;
  } catch (error) {
    return { notices: [], error: String(error) };
  }
}

let asking: Promise<unknown> = Promise.resolve();

/** Asks without holding up the agent. */
export function askLater($: Host, ...questions: Asked[]): void {
  for (const asked of questions) asking = asking.then(() => ask($, asked));
}

export const allAsked = (): Promise<unknown> => asking;

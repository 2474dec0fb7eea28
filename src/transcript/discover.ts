import { readdirSync } from "node:fs";
import { join } from "node:path";
import type { Session } from "../agents/agent.ts";
import type { Environment } from "../system/environment.ts";
import { UserError, unlessMissing } from "../system/errors.ts";
import { parseJson, stringsIn } from "../system/json.ts";
import { linesOf } from "../system/lines.ts";
import { openingRecords, openSession } from "./open.ts";
import { startedHere } from "./project.ts";
import { allSessions, newestFirst, runningAmong, sessionAmong, theOnly } from "./resolve.ts";

const DAY_MS = 86_400_000;

/** How `evs status` looks for a session, as EverSession's flags say it. */
export interface Search {
  ref?: string;
  agentName?: string;
  /** Text near the end of the transcript, which is its last `tailLines`. */
  match?: string;
  tailLines: number;
  /** Whether a match may be in another project, if none is in this one. */
  fallsBack: boolean;
  lookbackDays: number;
  mostCandidates: number;
  /** Where to look in place of an agent's own folders. */
  folders: Partial<Record<string, string>>;
}

function sessionsUnder(folder: string): Session[] {
  const names = unlessMissing(() => readdirSync(folder, { recursive: true, encoding: "utf8" })) ?? [];
  return names
    .filter((name) => /\.jsonl(\.zst)?$/.test(name))
    .flatMap((name) => {
      try {
        return [openSession(join(folder, name))];
      } catch (error) {
        if (error instanceof UserError) return [];
        throw error;
      }
    });
}

function sessionsFor({ agentName, folders }: Search, env: Environment): Session[] {
  const given = Object.entries(folders).flatMap(([name, folder]) =>
    folder ? sessionsUnder(folder).filter(({ agent }) => agent.name === name) : [],
  );
  return [...allSessions(env).filter(({ agent }) => !folders[agent.name]), ...given].filter(
    ({ agent }) => agent.name === (agentName ?? agent.name),
  );
}

function endsWithText({ path }: Session, text: string, tailLines: number): boolean {
  // A line is parsed only if it might hold the text, and a plain word is written the same way in JSON.
  const [word = ""] = (text.match(/\w+/g) ?? []).sort((a, b) => b.length - a.length);
  let linesSince = Infinity;
  for (const { bytes } of linesOf(path))
    linesSince = bytes.includes(word) && stringsIn(parseJson(bytes.toString())).includes(text) ? 0 : linesSince + 1;
  return linesSince < tailLines;
}

/** Like `resolveSession`, but it can search by text, and where nothing runs it takes the project's newest session. */
export async function discoverSession(search: Search, env: Environment): Promise<Session> {
  const { ref, match, tailLines, lookbackDays, mostCandidates } = search;
  const all = sessionsFor(search, env);
  if (ref !== undefined) return sessionAmong(all, ref, env);

  const recent = newestFirst(all, env.now().getTime() - lookbackDays * DAY_MS);
  const isMain = (session: Session): boolean =>
    session.agent.kinOf(openingRecords(session), session, env).session === session.id;
  const here = recent.filter(startedHere(env)).filter(isMain);
  if (match !== undefined) {
    const matching = (sessions: readonly Session[]): Session[] =>
      sessions.slice(0, mostCandidates).filter((session) => endsWithText(session, match, tailLines));
    const near = matching(here);
    return theOnly(
      near.length === 0 && search.fallsBack ? matching(recent).filter(isMain) : near,
      `No recent session has "${match}" in its last ${tailLines} lines.`,
      `Several sessions have "${match}" in their last ${tailLines} lines:`,
    );
  }
  const running = await runningAmong(all, env);
  const main = running.length > 1 ? running.filter(isMain) : running;
  return theOnly(
    main.length > 0 ? main : here.slice(0, 1),
    `No session of ${env.cwd} is running, or ran in the last ${lookbackDays} days.`,
    "Several sessions are running in this project:",
  );
}

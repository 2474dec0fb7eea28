import type { Session } from "../agents/agent.ts";
import { LEAST_BESIDE_KEEPS_BYTES } from "../compaction/brief/brief.ts";
import type { Settings } from "../config/settings.ts";
import { tokensOf } from "../history/sizes.ts";
import { bytesOf } from "../history/text.ts";
import { formatTokens, USUAL_WINDOW_TOKENS } from "../history/tokens.ts";
import { Store } from "../state/store.ts";
import type { Environment } from "../system/environment.ts";
import { usageError } from "../system/errors.ts";
import { isFlag, isText, optional, shaped } from "../system/shape.ts";
import { directoryOf } from "../transcript/open.ts";
import { ancestorsOf, KEEPS_FILE as FILE } from "../transcript/parent.ts";
import { Projects } from "../transcript/project.ts";

// Keeps are a log of those added and dropped, so that two writers need no lock. A session has one, and all projects share one.

const LONGEST_KEEP_BYTES = 100_000;
/** For a warning without a session, which should rather come early. */
const BYTES_PER_TOKEN = 2.5;

export interface Keep {
  scope: "project" | "session";
  text: string;
}

interface Change {
  text: string;
  /** Its id. Older records have the path of its working tree, which reads as a folder's id does. */
  project?: string;
  isDropped?: boolean;
  ts?: string;
}

const isChange = shaped({ text: isText, project: optional(isText), isDropped: optional(isFlag) });

/** Without a session, the project is the one that the command runs in. */
export interface Keeper {
  env: Environment;
  session?: Session;
}

const projectFor = ({ env, session }: Keeper, projects: Projects): string =>
  (session && projects.ofSession(session)) ?? projects.at(env.cwd);

function changesOfProject(keeper: Keeper): Change[] {
  const shared = new Store(keeper.env).readAll<Change>(FILE, isChange);
  if (shared.length === 0) return [];
  const projects = new Projects(keeper.env);
  const own = projectFor(keeper, projects);
  return shared.filter(({ project = "", ts = "" }) => projects.current(project, Date.parse(ts) || 0) === own);
}

function standing(changes: readonly Change[]): string[] {
  const texts = new Set<string>();
  for (const { text, isDropped } of changes) {
    if (isDropped) texts.delete(text);
    else texts.add(text);
  }
  return [...texts];
}

/** A fork starts with the keeps that its parent had at the time. */
function changesOf(session: Session, env: Environment): Change[] {
  const madeIn = (id: string): Change[] => new Store(env, id).readAll<Change>(FILE, isChange);
  const inherited = ancestorsOf(session, env)
    .reverse()
    .flatMap(({ id, forkedAtMs }) => madeIn(id).filter(({ ts = "" }) => !(Date.parse(ts) > forkedAtMs)));
  return [...inherited, ...madeIn(session.id)];
}

/** The project's keeps, then the session's, each in the order given. */
export function keepsOf(keeper: Keeper): Keep[] {
  const own = keeper.session ? changesOf(keeper.session, keeper.env) : [];
  return [
    ...standing(changesOfProject(keeper)).map((text): Keep => ({ scope: "project", text })),
    ...standing(own).map((text): Keep => ({ scope: "session", text })),
  ];
}

export const keepsDamage = ({ env, session }: Keeper): string[] =>
  [new Store(env), ...(session ? [new Store(env, session.id)] : [])].flatMap((store) =>
    store.damageIn(FILE, isChange, "keep"),
  );

function change(keeper: Keeper, { scope, text }: Keep, isDropped?: true): void {
  const { env, session } = keeper;
  const made = { text, isDropped, ts: env.now().toISOString() };
  if (scope === "session" && session) {
    new Store(env, session.id).append<Change>(FILE, made);
    return;
  }
  const projects = new Projects(env);
  projects.record((session && directoryOf(session)) ?? env.cwd);
  new Store(env).append<Change>(FILE, { ...made, project: projectFor(keeper, projects) });
}

export function addKeep(keeper: Keeper, text: string, scope: Keep["scope"]): void {
  // An option alone is a slash command whose argument was left out.
  if (/^\s*(--[a-z]+\s*)?$/.test(text))
    throw usageError("There is nothing to keep.", 'For example: evs keep "Never push to main."');
  if (bytesOf(text) > LONGEST_KEEP_BYTES)
    throw usageError("A keep can hold at most 100 kB.", "Put the text in a file, and keep an order to read that.");
  change(keeper, { scope, text });
}

/** Drops the keep with this number in the list, or with this text. */
export function dropKeep(keeper: Keeper, which: string): Keep {
  const keeps = keepsOf(keeper);
  const keep = (/^\d+$/.test(which) ? keeps[Number(which) - 1] : undefined) ?? keeps.find(({ text }) => text === which);
  if (!keep)
    throw usageError(`No keep matches "${which}".`, "Pass its number in `evs keep --list`, or its whole text.");
  change(keeper, keep, true);
  return keep;
}

export const listKeeps = (keeps: readonly Keep[]): string =>
  keeps.map(({ scope, text }, index) => `${index + 1}. (${scope}) ${text}`).join("\n") || "There are no keeps.";

export function keepsWarning(keeper: Keeper & { settings: Settings }): string | undefined {
  const bytesPerToken = keeper.session?.agent.bytesPerToken ?? BYTES_PER_TOKEN;
  const tokens = keepsOf(keeper).reduce((sum, { text }) => sum + bytesOf(text), 0) / bytesPerToken;
  const target = tokensOf(keeper.settings.target, USUAL_WINDOW_TOKENS);
  if (tokens <= target / 2) return undefined;
  const isOver = tokens + LEAST_BESIDE_KEEPS_BYTES / bytesPerToken > target;
  const effect = isOver ? "outgrow it, and every brief will be over it" : "take over half of it";
  return `The keeps are ${formatTokens(tokens)} tokens and the target ${formatTokens(target)}: they ${effect}. Drop some, or raise autoCompact.target.`;
}

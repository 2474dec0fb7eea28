import { existsSync, readdirSync, readFileSync, realpathSync } from "node:fs";
import { basename, dirname, join, sep } from "node:path";
import type { Environment } from "../../system/environment.ts";
import { unlessMissing } from "../../system/errors.ts";
import { type Fields, fields, number, parseJson, string } from "../../system/json.ts";
import { isRunning } from "../../system/processes.ts";
import type { Holder, Kin, Listed, Session } from "../agent.ts";

const UUID = /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/;

export const configFolder = (env: Environment): string => env.variables.CLAUDE_CONFIG_DIR || join(env.home, ".claude");

const IN_PROJECTS =
  /^(.*)[\\/]projects[\\/][^\\/]+[\\/](?:[0-9a-f-]{36}|agent-[\w-]+)(?:\.jsonl|[\\/](?:subagents|tool-results)[\\/])/;

export const configFolderOf = (path: string): string | undefined => IN_PROJECTS.exec(path)?.[1];

const LONGEST_FOLDER_NAME = 200;

/** Claude Code cuts a long name, and adds a hash of the whole path's UTF-16 units: Java's string hash, in base 36. */
function folderNameOf(directory: string): string {
  const name = directory.replace(/[^A-Za-z0-9]/g, "-");
  if (name.length <= LONGEST_FOLDER_NAME) return name;
  const hash = directory.split("").reduce((sum, unit) => (Math.imul(sum, 31) + unit.charCodeAt(0)) | 0, 0);
  return `${name.slice(0, LONGEST_FOLDER_NAME)}-${Math.abs(hash).toString(36)}`;
}

/** Where sessions that start in the working directory go. */
export const projectFolder = (env: Environment, projects = join(configFolder(env), "projects")): string =>
  join(projects, folderNameOf(env.cwd));
const namesIn = (folder: string): string[] => unlessMissing(() => readdirSync(folder)) ?? [];

/** Claude Code resumes a file by its name. The records of a fork, or of an old resumed session, can say otherwise. */
export function identify(records: readonly Fields[], path: string): string | undefined {
  const first = records.find((record) => record.uuid && "parentUuid" in record);
  const stamped = records.find((record) => string(record.sessionId) && string(record.type));
  if (!first && !stamped && !records.some((record) => record.leafUuid)) return undefined;
  const name = basename(path, ".jsonl");
  if (UUID.test(name)) return name;
  if (first?.isSidechain && string(first.agentId)) return `agent-${string(first.agentId)}`;
  return string(stamped?.sessionId) || name;
}

export function list(env: Environment): Listed[] {
  const projects = join(configFolder(env), "projects");
  return namesIn(projects).flatMap((project) =>
    namesIn(join(projects, project))
      .filter((name) => name.endsWith(".jsonl"))
      .map((name) => ({ id: name.slice(0, -".jsonl".length), path: projects + sep + project + sep + name })),
  );
}

export function findNew(id: string, env: Environment): string | undefined {
  const path = join(projectFolder(env), `${id}.jsonl`);
  return existsSync(path) ? path : undefined;
}

/** Workflows keep their agents' files a folder or two further down. */
export function subagentPath(transcriptPath: string, agentId: string): string {
  const folder = join(transcriptPath.replace(/\.jsonl$/, ""), "subagents");
  const name = `agent-${agentId}.jsonl`;
  const all = unlessMissing(() => readdirSync(folder, { recursive: true, encoding: "utf8" }));
  return join(folder, all?.find((path) => basename(path) === name) ?? name);
}

/** A session's subagents and long outputs lie in a folder named after it. No path is taken from the transcript's text. */
export function kinOf({ id, path }: Session): Kin {
  const parent = /^(.*[\\/]([^\\/]+))[\\/]subagents[\\/].*agent-[^\\/]*$/.exec(path);
  const [, folder = path.replace(/\.jsonl$/, ""), session = id] = parent ?? [];
  const filesIn = (name: string): string[] =>
    (unlessMissing(() => readdirSync(join(folder, name), { recursive: true, withFileTypes: true })) ?? [])
      .filter((entry) => entry.isFile())
      .map((entry) => join(entry.parentPath, entry.name));
  const outputs = filesIn("tool-results").map(
    (file) => ({ kind: "output", name: basename(file), path: file }) as const,
  );
  const subagents = filesIn("subagents")
    .filter((file) => !parent && /^agent-.*\.jsonl$/.test(basename(file)))
    .map((file) => ({ kind: "transcript", name: basename(file, ".jsonl"), path: file }) as const);
  return { name: id, session, companions: [...outputs, ...subagents] };
}

/** What the running processes say of themselves. One that was killed outright leaves its record behind. */
export function runningIn(config: string): (Fields & { pid: number })[] {
  const folder = join(config, "sessions");
  return namesIn(folder)
    .filter((name) => name.endsWith(".json"))
    .map((name) => fields(parseJson(unlessMissing(() => readFileSync(join(folder, name), "utf8")) ?? "")))
    .map((record) => ({ ...record, pid: number(record.pid) }) as Fields & { pid: number })
    .filter(({ pid, procStart }) => pid > 0 && isRunning(pid, string(procStart)));
}

/** Only a file in a `projects` folder can be live, and that folder's sibling lists the running processes. */
export function holderOf({ path }: Session): Holder | undefined {
  const parts = /^(.*)[\\/]projects[\\/][^\\/]+[\\/]([^\\/]+?)(?:\.jsonl|[\\/]subagents[\\/].*)$/;
  for (const known of new Set([path, realpathSync(path)])) {
    const [, config = dirname(known), id] = parts.exec(known) ?? [];
    const running = id ? runningIn(config).find(({ sessionId }) => sessionId === id) : undefined;
    if (running) return { pid: running.pid };
  }
  return undefined;
}

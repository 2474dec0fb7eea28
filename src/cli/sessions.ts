import { basename } from "node:path";
import type { Command } from "@commander-js/extra-typings";
import { labelOf } from "../history/address.ts";
import { megabytes, plural } from "../history/text.ts";
import type { Environment } from "../system/environment.ts";
import { type Listing, listSessions } from "../transcript/listing.ts";
import { resolveSession } from "../transcript/resolve.ts";
import { count } from "./finding.ts";
import { lookFor, within } from "./look.ts";
import { isTerminal, print, printJson, writeBytes } from "./output.ts";
import { agentOption } from "./session-argument.ts";

const SCREENFUL = 20;
const PROJECT_CELLS = 18;

function ageOf(ms: number): string {
  const minutes = Math.floor(ms / 60_000);
  if (minutes < 1) return "now";
  if (minutes < 60) return `${minutes}m`;
  return minutes < 48 * 60 ? `${Math.floor(minutes / 60)}h` : `${Math.floor(minutes / 1440)}d`;
}

/** A start of each id that no other of these shares, so that it serves as a ref. */
function shortener(listings: readonly Listing[]): (id: string) => string {
  const uses = new Map<string, number>();
  for (const { id } of listings) uses.set(labelOf(id), (uses.get(labelOf(id)) ?? 0) + 1);
  return (id) => (uses.get(labelOf(id)) === 1 ? labelOf(id) : id);
}

function tableOf(listings: readonly Listing[], most: number, hasProjects: boolean, env: Environment): string {
  const { paint, columns } = lookFor(env);
  const short = shortener(listings);
  const now = env.now().getTime();
  const rows = listings.slice(0, most).map((one) => ({
    id: short(one.id),
    agent: one.agent,
    age: one.isLive ? "live" : ageOf(now - one.modifiedMs),
    size: megabytes(one.bytes),
    project: hasProjects ? within(basename(one.directory ?? "?"), PROJECT_CELLS) : "",
    title: one.pins.map((name) => `[${name}] `).join("") + (one.title || "(untitled)"),
  }));
  const head = { id: "ID", agent: "AGENT", age: "AGE", size: "SIZE", project: "PROJECT", title: "TITLE" };
  const widest = (key: keyof typeof head): number =>
    rows.reduce((cells, row) => Math.max(cells, row[key].length), head[key].length);
  const [idCells, projectCells] = [widest("id"), widest("project")];
  const lineOf = ({ id, agent, age, size, project, title }: typeof head): string => {
    const where = hasProjects ? `${project.padEnd(projectCells)}  ` : "";
    const start = `${id.padEnd(idCells)}  ${agent.padEnd(6)}  ${age.padStart(4)}  ${size.padStart(7)}  ${where}`;
    return start + within(title, Math.max(12, columns - start.length));
  };
  const lines = rows.map((row) => paint(row.age === "live" ? "green" : undefined, lineOf(row)));
  return `${paint("dim", lineOf(head))}\n${lines.join("\n")}\n`;
}

export function addSessions(program: Command, env: Environment): void {
  program
    .command("sessions")
    .description("list this project's sessions, the newest first")
    .option("--all", "every project")
    .option("--limit <n>", `how many (default: ${SCREENFUL} on a terminal, else all)`, (text) => count(text))
    .option("--json", "report as JSON")
    .addOption(agentOption())
    .action(async (flags) => {
      const listings = await listSessions(env, flags);
      if (flags.json) return printJson(listings.slice(0, flags.limit));
      if (listings.length === 0)
        return print(
          flags.all ? "There are no sessions." : "This project has no sessions. --all lists those of every project.",
        );
      const most = flags.limit ?? (isTerminal() ? SCREENFUL : Infinity);
      writeBytes(tableOf(listings, most, flags.all === true, env));
      if (listings.length > most && isTerminal())
        print(`And ${plural(listings.length - most, "older session")}: raise --limit.`);
    });
  program
    .command("session")
    .alias("info")
    .description("print a session's agent, id and path")
    .argument("[ref]", "the session")
    .option("--json", "report as JSON")
    .addOption(agentOption())
    .action(async (ref, flags) => {
      const { agent, id, path } = await resolveSession(ref, env, flags.agent);
      if (flags.json) printJson({ agent: agent.name, id, path });
      else print(`agent: ${agent.name}\nid: ${id}\npath: ${path}`);
    });
}

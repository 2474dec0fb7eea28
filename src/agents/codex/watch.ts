import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { endOf } from "../../system/bytes.ts";
import type { Environment } from "../../system/environment.ts";
import { unlessMissing } from "../../system/errors.ts";
import { fields } from "../../system/json.ts";
import { linesOf } from "../../system/lines.ts";
import { familyOf, mayHaveStartedWith, openFilesOf, type Process } from "../../system/processes.ts";
import type { Started, Watch, Watched } from "../driver.ts";
import { recordOf } from "../records.ts";
import { codex } from "./agent.ts";
import { codexHome } from "./find.ts";
import { SharedThreads } from "./shared.ts";
import { undeliveredIn } from "./subagents.ts";

const ROLLOUT = /rollout-[^/]*\.jsonl$/;
const TURN_EVENT = '"type":"event_msg","payload":{"type":"';
/** Little is written after the end of a turn, our own compactions aside. */
const TAIL_BYTES = 4 << 20;

/** A terminal that starts the background server may be its parent, and that server holds everybody's threads. */
const isServer = ({ command }: Process): boolean => / app-server\b/.test(command);

function isBetweenTurns(path: string): boolean {
  const tail = endOf(path, TAIL_BYTES);
  const last = (event: string): number => tail.lastIndexOf(`${TURN_EVENT}${event}"`);
  return last("task_started") < Math.max(last("task_complete"), last("turn_aborted"));
}

/** The thread of a terminal that runs it itself: of the user's threads that it holds open, the one last written. */
function ownThread(pid: number): Watched | undefined {
  const rollouts = (): string[] => openFilesOf(pid).filter((path) => ROLLOUT.test(path));
  const [thread] = rollouts()
    .map((path) => {
      const [first] = linesOf(path);
      return { path, meta: fields(first && recordOf(first)?.payload), time: statSync(path).mtimeMs };
    })
    .filter(({ meta }) => typeof meta.id === "string" && !meta.parent_thread_id && typeof meta.source === "string")
    .sort((a, b) => b.time - a.time);
  return (
    thread && {
      session: { agent: codex, id: String(thread.meta.id), path: thread.path },
      undelivered: () => undeliveredIn(thread.path),
      // Codex gives that variable to commands, and not to MCP servers.
      isIdle: async () =>
        rollouts().every(isBetweenTurns) && !mayHaveStartedWith(familyOf(pid, isServer), "CODEX_THREAD_ID"),
    }
  );
}

/** A terminal runs its thread either itself or on the background server. Which, shows once a thread is locked. */
export function watch(started: Started, env: Environment): Watch {
  const shared = new SharedThreads(started, env);
  let holder: number | undefined;
  return {
    async current() {
      const names = (unlessMissing(() => readdirSync(join(codexHome(env), "thread-writer-locks"))) ?? []).filter(
        (name) => !name.startsWith("."),
      );
      if (holder === undefined && names.length > 0 && !shared.hasAny)
        holder = familyOf(started.pid, isServer).find(({ pid }) =>
          openFilesOf(pid).some((path) => /thread-writer-locks\/\w[^/]*$/.test(path)),
        )?.pid;
      if (holder !== undefined) return ownThread(holder);
      // The first client of a server names it in all its requests, and that must be Codex.
      return names.length > 0 ? shared.current() : undefined;
    },
    close: () => shared.close(),
  };
}

import type { Listed } from "../../agents/agent.ts";
import { codex } from "../../agents/codex/agent.ts";
import { loadConfig } from "../../config/load.ts";
import { recallUnasked } from "../../recall/unasked.ts";
import { packetFor } from "../../rewrite/packet.ts";
import { log } from "../../state/log.ts";
import { Store } from "../../state/store.ts";
import type { Environment } from "../../system/environment.ts";
import { reasonOf } from "../../system/errors.ts";
import { printable } from "../../system/terminal.ts";
import { handleOf } from "../../transcript/handle.ts";
import type { Done, HookTask } from "./plugin.ts";

/** A failure is logged, and Codex carries on with what it has. */
export async function doForCodex(task: HookTask, thread: Listed, env: Environment): Promise<Done> {
  try {
    const handle = handleOf({ ...thread, agent: codex }, await loadConfig(env), env);
    return task.kind === "packet" ? await packetFor(handle) : { context: recallUnasked(handle, task.trigger) };
  } catch (cause) {
    const error = reasonOf(cause);
    log(new Store(env, thread.id), env, { event: task.kind, result: "failed", error });
    return task.kind === "packet" ? { line: printable(`evs could add nothing to Codex's summary: ${error}`) } : {};
  }
}

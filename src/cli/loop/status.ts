import type { Command } from "@commander-js/extra-typings";
import { Git } from "../../loop/git/git.ts";
import { durationOf } from "../../loop/guards/judge.ts";
import { type Pending, pendingIn, uncommittedIn } from "../../loop/journal.ts";
import { Folder } from "../../loop/state/folder.ts";
import { say, setStopped } from "../../loop/state/inbox.ts";
import { type LoopState, loopStateOf } from "../../loop/state/standing.ts";
import { lockOf } from "../../loop/tick.ts";
import { branchOf } from "../../loop/worktree/record.ts";
import type { Environment } from "../../system/environment.ts";
import { usageError } from "../../system/errors.ts";
import { signal } from "../../system/processes.ts";
import { print } from "../output.ts";
import { cluster } from "./deploy.ts";
import { CARRY_ON, endingText, type LoopView, printStatus, type State, waitingUntil } from "./report.ts";
import { isRemote, withServerOptions } from "./server.ts";

/** The tick that is running now. */
function runningIn(folder: Folder): Pending | undefined {
  const pending = pendingIn(folder);
  using lock = pending && lockOf(folder, 0);
  return lock ? undefined : pending;
}

function stateOf(folder: Folder, { ending, waitUntil, progress }: LoopState): State {
  const running = runningIn(folder);
  if (running)
    return {
      state: "running",
      text: `Tick ${running.progress.tick + 1} has been running for ${durationOf(Date.now() - Date.parse(running.startedAt))}.`,
    };
  if (ending) return { state: ending.kind, text: endingText(ending) };
  if (waitUntil) return waitingUntil(waitUntil);
  if (pendingIn(folder))
    return { state: "ready", text: `Tick ${progress.tick + 1} was killed. The next tick records it and carries on.` };
  return { state: "ready", text: "Ready for its next tick." };
}

async function viewOf(folder: Folder): Promise<LoopView> {
  const standing = loopStateOf(folder);
  const { worktree } = folder;
  return {
    ...stateOf(folder, standing),
    standing,
    head: (await Git.around(folder.env)?.commitsAt(worktree ? branchOf(worktree) : "HEAD"))?.[0],
    worktree: worktree?.top,
    goal: folder.read("goal") ?? "",
    uncommitted: uncommittedIn(folder),
  };
}

export function addStatus(loop: Command, env: Environment): void {
  const existing = (): Folder => {
    const folder = Folder.around(env);
    folder.definition();
    return folder;
  };
  withServerOptions(loop.command("status"))
    .description("say why the loop stopped, what it committed and what it cost")
    .option("--json", "report as JSON")
    .action(async (flags) => {
      const folder = existing();
      if (isRemote(folder, flags)) return (await cluster()).status(folder, flags);
      await printStatus(folder, await viewOf(folder), flags.json);
    });

  withServerOptions(loop.command("say"))
    .description("tell the next tick something, which also resumes a loop that waits for you")
    .argument("<text...>")
    .action(async (words, flags) => {
      if (env.variables.EVS_TICK) throw usageError("A tick cannot speak for the user.");
      const folder = existing();
      if (isRemote(folder, flags)) return (await cluster()).say(folder, words.join(" "), flags);
      await say(folder, words.join(" "));
      const { ending } = loopStateOf(folder);
      print(
        ending
          ? `Noted. ${endingText(ending)}`
          : "The next tick will read that. If nothing is running or scheduled: evs loop run",
      );
    });

  withServerOptions(loop.command("stop"))
    .description("start no more ticks")
    .option("--now", "also cut short the one that is running; its work is kept")
    .action(async (flags) => {
      const folder = existing();
      if (isRemote(folder, flags)) return (await cluster()).stop(folder, flags);
      setStopped(folder, true);
      const running = runningIn(folder);
      if (running && flags.now) signal(running.pid, "SIGTERM");
      print(
        running && !flags.now
          ? `Stopping after tick ${running.progress.tick + 1}. --now cuts that short.`
          : `Stopped. ${CARRY_ON}`,
      );
    });
}

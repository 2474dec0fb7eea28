import { claude } from "../../agents/claude/agent.ts";
import { formatTokens } from "../../history/tokens.ts";
import { addKeep, dropKeep, keepsOf, keepsWarning, listKeeps } from "../../recall/keeps.ts";
import { printable } from "../../system/terminal.ts";
import type { SessionHandle } from "../../transcript/handle.ts";
import { readSoFar, statusOf } from "./status.ts";

// What `/evs` prints in a session.

export function briefOf(handle: SessionHandle, windowTokens: number): string {
  const transcript = readSoFar(handle);
  const { mode, isAutomatic, threshold } = statusOf(handle, windowTokens, transcript);
  const next =
    mode === "on"
      ? isAutomatic
        ? `evs compacts at ${formatTokens(threshold)}`
        : "automatic compaction is off in the config"
      : `evs is ${mode} (/evs on)`;
  const [brief = "There is no brief yet."] = claude.textsOf(
    transcript?.context.filter((row) => row.role === "summary").slice(-1) ?? [],
  );
  return printable(`${brief}\n\nThe conversation is at ${formatTokens(transcript?.tokens ?? 0)} tokens, and ${next}.`);
}

/** `/evs keep TEXT`, `/evs keep --drop N`, or `/evs keep` alone. */
export function keepCommand(handle: SessionHandle, words: string): string {
  const dropped = /^--drop\s+([\s\S]+)$/.exec(words)?.[1];
  if (dropped) return `Dropped: ${dropKeep(handle, dropped).text}`;
  if (words === "" || words === "--list") return listKeeps(keepsOf(handle));
  const isForProject = /^--project\s/.test(words);
  addKeep(handle, words.replace(/^--project\s+/, ""), isForProject ? "project" : "session");
  return [`Kept in every brief of this ${isForProject ? "project" : "session"}.`, keepsWarning(handle)]
    .filter(Boolean)
    .join(" ");
}

import type { Environment } from "../system/environment.ts";
import type { Fields } from "../system/json.ts";
import type { KeyPath, Syntax } from "../system/syntax.ts";
import type { Agent } from "./agent.ts";

export const COMPONENTS = ["hooks", "statusline", "notify"] as const;
export type Component = (typeof COMPONENTS)[number];
/** How a compaction gets into a running agent: through its own, in place of its own, or not at all. */
export type Route = "native" | "alone" | "none";
export type Scope = "project" | "user";

/** How evs gets into one agent: a plugin in the agent's own folder, and keys in its settings that switch things on. */
export interface Setup {
  agent: Agent;
  command(env: Environment): string;
  syntax(): Promise<Syntax>;
  settingsPath(scope: Scope, env: Environment): string;
  keys: readonly Key[];
  /** Where EverSession's hooks are in a settings file, the last first. */
  inheritedHooks(settings: Fields): KeyPath[];
  pluginFolder(env: Environment): string;
  /** The file by which a folder is known to be the plugin. */
  manifest: string;
  pluginFiles(dist: string): Record<string, string>;
  /** What plain use of the agent gains, given its threshold and target in words. */
  promise(figures: { threshold: string; target: string }): string;
  /** What the user has left to do once the plugin is installed. */
  stepsLeft(scope: Scope, env: Environment): Promise<string[]>;
  examine(version: string, env: Environment): Promise<Finding[]>;
  /** For an agent that compacts in place: what each route means for the user. */
  routes?: Readonly<Record<Route | "unknown", Finding>>;
  /** The names under which its hooks note that they fired, and what to call each. */
  signs: Readonly<Record<string, string>>;
}

export interface Key {
  component: Component;
  /** What the user calls it. */
  label: string;
  path: KeyPath;
  value: unknown;
  isOurs(value: unknown): boolean;
  /** What becomes of another value there, without `--force`. */
  ifTaken: "replace" | "keep" | "refuse";
  /** The user's own value, which one in a project would hide. */
  beneath?(env: Environment): unknown;
  /** The one scope in which the agent reads it. */
  scope?: Scope;
  /** evs works without it, so it is installed only when named. */
  isExtra?: boolean;
}

export type Finding = { level: "ok" | "note"; text: string } | Problem;
export type Problem = { level: "problem"; text: string; mend: string };

export const ok = (text: string): Finding => ({ level: "ok", text });
export const note = (text: string): Finding => ({ level: "note", text });
export const problem = (text: string, mend: string): Problem => ({ level: "problem", text, mend });
export const asStep = ({ text, mend }: Problem): string => `${text} ${mend}`;

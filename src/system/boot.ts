import { compileBundle } from "./bytecode.ts";

// What `evs.cjs` is: it picks a bundle beside it by the command, and runs that.

/**
 * Most runs are over before optimised code could repay its compiling, so on Node 20 only what stays hot is optimised.
 * Later ones have a cheap tier for that. Node 20 would also collect the whole heap in a task, between the answer and the
 * exit.
 */
const NODE_20_FLAGS = "--interrupt-budget=2000000 --no-incremental-marking-task";

/** What agents start, many times a minute. All but `hook` are the names that EverSession installed. */
const HOOKS = /^(hook|statusline|session-start|auto-compact|hook-env)$/;

function load(name: string): unknown {
  // Setting the flags takes longer than a hook with nothing to do.
  if (name !== "hook.body.cjs" && process.version.startsWith("v20."))
    require("node:v8").setFlagsFromString(NODE_20_FLAGS);
  const loaded = { exports: {} };
  const requireFrom = (id: string): unknown => (id.endsWith(".body.cjs") ? load(id) : require(id));
  compileBundle(__dirname, name).runInThisContext()(loaded, requireFrom);
  return loaded.exports;
}

/** Commands that have a bundle of their own. */
const APART = /^(loop|studio)$/;

if (process.argv[2] === "help" && APART.test(process.argv[3] ?? ""))
  process.argv = [...process.argv.toSpliced(2, 1), "--help"];
const [command = "", next] = process.argv.slice(2);
const isHook = HOOKS.test(command) || (command === "codex" && (next === "notify" || next === "auto-compact"));
load(`${isHook ? "hook" : APART.test(command) ? command : "evs"}.body.cjs`);

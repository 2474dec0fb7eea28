import { existsSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod/mini";
import { DRIVERS } from "../../agents/registry.ts";
import { parseDurationMs } from "../../history/sizes.ts";
import type { Environment } from "../../system/environment.ts";
import { usageError } from "../../system/errors.ts";
import { parseJson } from "../../system/json.ts";

const count = (usual: number) =>
  z._default(z.int("a whole number above 0").check(z.positive("a whole number above 0")), usual);
const dollars = (usual: number) =>
  z._default(z.number("dollars, such as 5").check(z.positive("dollars, such as 5")), usual);
const command = z.optional(z.string("a command").check(z.minLength(1, "a command")));
const TIME = 'a time of up to 24 days, such as "30m"';

const schema = z.strictObject({
  format: z.literal(1, "1; a higher one needs a newer evs"),
  agent: z.optional(
    z.enum(
      DRIVERS.map(({ agent }) => agent.name),
      DRIVERS.map(({ agent }) => agent.name).join(" or "),
    ),
  ),
  args: z._default(z.array(z.string(), "a list of words"), []),
  step: command,
  check: command,
  done: command,
  notify: command,
  worktree: z._default(z.boolean("true or false"), false),
  setup: command,
  push: z._default(z.boolean("true or false"), false),
  branch: z.optional(z.string("a name")),
  tickTime: z._default(
    z.string(TIME).check(z.refine((text) => (parseDurationMs(text) || Infinity) < 2 ** 31, TIME)),
    "30m",
  ),
  tickTurns: count(200),
  tickCost: dollars(5),
  tickTokens: count(20_000_000),
  maxTicks: z.optional(count(1000)),
  maxCost: dollars(50),
  maxTokens: count(200_000_000),
  deadline: z.optional(z.string("a date").check(z.refine((text) => !Number.isNaN(Date.parse(text)), "a date"))),
  stallAfter: count(5),
});

/** What `state/loop.json` holds: what a tick does, and within which limits. */
export type Definition = z.infer<typeof schema> & { maxTicks: number };

/** A shell step costs nothing, and is often run every minute. */
const usualTicks = (agent: unknown): number => (agent ? 1000 : 100_000);

/** `nameOf` words a key as the user knows it. */
export function definitionFrom(value: object, nameOf: (key: string) => string): Definition {
  const { data, error } = schema.safeParse({ maxTicks: usualTicks(Reflect.get(value, "agent")), ...value });
  const [issue] = error?.issues ?? [];
  if (issue?.code === "unrecognized_keys") throw usageError(`${nameOf(String(issue.keys[0]))} is not a setting.`);
  if (!data) throw usageError(`${nameOf(String(issue?.path[0]))} must be ${issue?.message}.`);
  if (Boolean(data.agent) === Boolean(data.step))
    throw usageError(`A loop needs ${nameOf("agent")} or ${nameOf("step")}, but not both.`);
  return data as Definition;
}

export function parseDefinition(text: string, path: string): Definition {
  const value = parseJson(text);
  if (typeof value !== "object" || value === null)
    throw usageError(`${path} is not a JSON object.`, "Mend it, or delete it and run `evs loop init`.");
  return definitionFrom(value, (key) => `${key} in ${path}`);
}

/** An everloop folder has no definition. Its step is a bash script, named by a variable. */
export function everloopDefinition(root: string, env: Environment): Definition {
  const script = env.variables.EVERLOOP_STEP || "examples/counter/step.sh";
  if (!env.variables.EVERLOOP_STEP && !existsSync(join(root, script)))
    throw usageError(
      `There is no loop in ${root}.`,
      'Start one with `evs loop init "goal"`, or set EVERLOOP_STEP in an everloop folder.',
    );
  return definitionFrom({ format: 1, step: `bash '${script.replaceAll("'", "'\\''")}'` }, String);
}

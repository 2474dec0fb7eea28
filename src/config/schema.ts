import * as z from "zod/mini";
import type { Adapter } from "../agents/adapter.ts";
import type { Agent } from "../agents/agent.ts";
import { DURATION_PATTERN, MODEL_PATTERN, parseSize, SIZE_PATTERN, SMALLEST_TARGET } from "../history/sizes.ts";

/** Each message completes "<key> must be …". */
function size(description: string, least: number, message: string) {
  const isValid = (value: string | number): boolean => {
    const parsed = parseSize(value);
    return parsed !== undefined && ("percent" in parsed || parsed.count >= least);
  };
  const form = z.union([z.string().check(z.regex(SIZE_PATTERN, message)), z.number()], message);
  return z.optional(form.check(z.refine(isValid, message), z.describe(description)));
}

const tokens = (description: string, least: number) =>
  size(
    description,
    least,
    `a size such as "120k", "1m", "120000" or "70%"${least > 1 ? `, and at least ${least}` : ""}`,
  );
const flag = (description: string) => z.optional(z.boolean("true or false").check(z.describe(description)));
const section = <Shape extends z.core.$ZodShape>(shape: Shape) => z.strictObject(shape, "an object");

const COUNT = "a whole number such as 20";
const BYTES = "a number of bytes from 4000 to 400000";
const DURATION = 'a time such as "10s" or "500ms"';

const autoCompact = section({
  enabled: flag("Whether evs compacts by itself."),
  threshold: tokens(
    "Tokens of conversation at which to compact. A percentage is of the model's window.",
    2 * SMALLEST_TARGET,
  ),
  target: tokens("Tokens of brief plus tail to compact to. A percentage is of the model's window.", SMALLEST_TARGET),
  amountTokens: tokens("Take out this much of the oldest conversation, and keep the rest as the tail.", 1),
  amountMessages: size(
    "Take out this many of the oldest messages, and keep the rest as the tail.",
    1,
    'a count such as "25", or "25%"',
  ),
  keepLast: z.optional(
    z
      .union([z.string().check(z.regex(/^\d+$/, COUNT)), z.int(COUNT).check(z.gte(0, COUNT))], COUNT)
      .check(z.describe("Keep this many messages as the tail.")),
  ),
  maxTokens: tokens("The most that a note's model is given to read.", SMALLEST_TARGET),
  model: z.optional(
    z
      .string('a model name such as "haiku", or "none"')
      .check(
        z.regex(MODEL_PATTERN, 'a model name such as "haiku", or "none"'),
        z.describe('The model that writes notes: a name, "session" for the session\'s own, or "none".'),
      ),
  ),
  busyTimeout: z.optional(
    z
      .string(DURATION)
      .check(
        z.regex(DURATION_PATTERN, DURATION),
        z.describe("How long to wait for another evs process that holds the session."),
      ),
  ),
  notify: flag("Show a desktop notification after an automatic compaction."),
  backup: flag("Copy the transcript before an automatic compaction. The default is the top-level backup."),
});

const agent = section({
  reload: z.optional(
    z
      .enum(["auto", "manual", "off"], '"auto", "manual" or "off"')
      .check(z.describe("When the supervisor replaces the history of an agent that cannot compact in place.")),
  ),
  autoCompact: z.optional(autoCompact),
});

const withPacket = ({ label }: Agent) =>
  z.extend(agent, {
    packetBytes: z.optional(
      z
        .int(BYTES)
        .check(
          z.gte(4000, BYTES),
          z.lte(400_000, BYTES),
          z.describe(`The most UTF-8 bytes to add after ${label}'s own compaction.`),
        ),
    ),
  });

const sectionsOf = (adapters: readonly Adapter[]): object =>
  Object.fromEntries(
    adapters.map((one) => [one.agent.name, z.optional(one.agent.defaults.packetBytes ? withPacket(one.agent) : agent)]),
  );

export const fileSchema = (adapters: readonly Adapter[]) =>
  section({
    $schema: z.optional(z.string("a path or URL")),
    schemaVersion: z.optional(z.literal(1, "1; a higher one needs a newer evs")),
    backup: flag("Copy the transcript before each write."),
    ranker: z.optional(
      z
        .enum(["local", "jev"], '"local" or "jev"')
        .check(
          z.describe('What ranks excerpts. "jev" sends redacted text to TypeSafe, and counts only in the global file.'),
        ),
    ),
    ...sectionsOf(adapters),
  });

export type ConfigFile = z.infer<ReturnType<typeof fileSchema>>;
export type AgentFile = z.infer<ReturnType<typeof withPacket>>;
export type AutoCompactFile = z.infer<typeof autoCompact>;

export const jsonSchema = (adapters: readonly Adapter[]): object => ({
  title: "evs config",
  ...z.toJSONSchema(fileSchema(adapters)),
});

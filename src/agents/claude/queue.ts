import type { Address } from "../../history/address.ts";
import type { Entry } from "../../history/entry.ts";
import type { Fields } from "../../system/json.ts";
import { textOf } from "../records.ts";
import { userFacts } from "./words.ts";

const LONGEST_QUEUE = 50;

export interface Queued {
  at: Address;
  text: string;
}

/** Clients up to about 2.1.80 record a prompt typed mid-turn only as entering the queue and being removed from it. */
export function lacksMidTurnRecords(version: string): boolean {
  return /^(1\.|2\.0\.|2\.1\.[1-7]?\d$)/.test(version);
}

/** Follows a `queue-operation` record, and gives the prompt that it delivered mid-turn, if any. */
export function followQueue(queue: Queued[], record: Fields, at: Address): Entry[] {
  const text = textOf(record.content);
  const index = Math.max(
    0,
    queue.findIndex((queued) => queued.text === text),
  );
  // Background tasks announce themselves through the same queue.
  if (record.operation === "enqueue" && !text.startsWith('{"task_id"')) queue.push({ at, text });
  if (record.operation === "popAll") queue.length = 0;
  if (record.operation === "dequeue" || queue.length > LONGEST_QUEUE) queue.shift();
  if (record.operation !== "remove") return [];
  return queue
    .splice(index, 1)
    .flatMap((queued) =>
      userFacts(queued.text, "mid-turn", { kind: "user" }).map((fact) => ({ ...fact, at: queued.at })),
    );
}

import { readFileSync, rmSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { show } from "../src/recall/show.ts";
import { withLibrary } from "../src/transcript/archived/library.ts";
import { corpus } from "./support/corpus.ts";
import { scratch } from "./support/scratch.ts";

const stringsIn = (value) =>
  typeof value === "object" ? Object.values(value ?? {}).flatMap(stringsIn) : typeof value === "string" ? [value] : [];
const textsIn = (content) => (Array.isArray(content) ? content.flatMap(({ text }) => text ?? []) : stringsIn(content));

/** The strings that were said, typed or shown in a record, read without the project's own readers. */
function saidIn({ type, message, attachment, payload }) {
  if (attachment?.type === "queued_command") return textsIn(attachment.prompt);
  if (type === "response_item")
    return payload.arguments
      ? stringsIn(JSON.parse(typeof payload.arguments === "string" ? payload.arguments : "{}"))
      : textsIn(payload.content ?? payload.output ?? payload.input);
  if (type !== "user" && type !== "assistant") return [];
  if (typeof message.content === "string") return [message.content];
  return message.content.flatMap((block) => block.text ?? [...stringsIn(block.input), ...textsIn(block.content)]);
}

describe.runIf(process.env.EVS_CORPUS).each(["claude", "codex"])("%s", (agent) => {
  test.each(corpus("long", agent))("$name comes back entry by entry once compacted and deleted", async ({ read }) => {
    const box = scratch({ agents: false });
    const jsonl = read();
    const path = box.write("session.jsonl", jsonl);
    const { id, result } = JSON.parse((await box.evs(["compact", path, "--model", "none", "--json"])).stdout);
    expect(result).toBe("written");
    const compacted = readFileSync(path, "utf8");
    rmSync(path);
    const { stdout } = await box.evs(["show", id, "--raw"]);
    expect(stdout.startsWith(jsonl) && compacted.startsWith(stdout)).toBe(true);

    const said = jsonl
      .split("\n")
      .map((line) => (/^\{.*\}$/s.test(line) && !/\}\{"(parentUuid|type)"/.test(line) ? saidIn(JSON.parse(line)) : []));
    const env = { home: box.home, cwd: box.project, variables: {}, now: () => new Date() };
    const texts = withLibrary(env, (library) =>
      said.map((strings, at) =>
        strings.length > 0 ? show(library, { name: id }, at + 1, { warn: expect.fail }).text : "",
      ),
    );
    expect(said.flat().length).toBeGreaterThan(100);
    expect(said.flatMap((strings, at) => (strings.every((text) => texts[at].includes(text)) ? [] : at + 1))).toEqual(
      [],
    );
    const longest = texts.reduce((most, text, at) => (text.length > texts[most].length ? at : most), 0);
    expect((await box.evs(["show", id, `#${longest + 1}`])).stdout === texts[longest]).toBe(true);
  });
});

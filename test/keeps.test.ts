import { join } from "node:path";
import { expect, test } from "vitest";
import { claude } from "./support/claude.ts";
import { AGENT_DIALECTS, browse } from "./support/dialects.ts";
import { sequence } from "./support/mock-anthropic.ts";
import { scratch } from "./support/scratch.ts";
import { briefIn, rounds, say, wholeTextOf } from "./support/work.ts";

const REQUEST = "Port the parser.";
const OWN = "The release branch is `harbour-7`.\n  日本語 stays as it is.";
const SHARED = "Deploy with make ship.";

function setUp(begin = AGENT_DIALECTS[0][1]) {
  const box = scratch({ agents: false });
  box.write(".git/HEAD", "");
  /** Writes a session that was started in `cwd`. Its id ends in `serial`. */
  function session(serial: number, cwd = box.project) {
    const agent = begin(cwd);
    agent.t.prompt(REQUEST);
    browse(agent, 30);
    agent.t.reply("Read.");
    return box.write(`${serial}.jsonl`, String(agent.t).replaceAll(agent.t.id, agent.t.id.slice(0, -1) + serial));
  }
  const compact = async (path: string, to = "2k") =>
    JSON.parse((await box.evs(["compact", path, "--to", to, "--model", "none", "--json"])).stdout);
  return { box, session, compact, keep: (...args: string[]) => box.evs(["keep", ...args]) };
}

test.each(AGENT_DIALECTS)(
  "a keep is in each brief of its %s session or project, until dropped",
  async (_name, begin) => {
    const { box, session, compact, keep } = setUp(begin);
    const [own, sibling, stranger] = [session(1), session(2, join(box.project, "src")), session(3, box.home)];
    for (const args of [
      ["--session", own, OWN],
      ["--session", own, OWN],
      ["--project", ...SHARED.split(" ")],
    ])
      expect(await keep(...args)).toMatchObject({ code: 0, stderr: "" });
    expect((await keep("--session", own, "--list")).stdout).toBe(`1. (project) ${SHARED}\n2. (session) ${OWN}\n`);
    expect(JSON.parse((await keep("--json")).stdout)).toEqual([{ scope: "project", text: SHARED }]);

    const keptIn = async (path: string, to: string) => {
      const { brief } = await compact(path, to);
      return [OWN, SHARED].filter((text) => brief.includes(text));
    };
    expect(await keptIn(own, "8k")).toEqual([OWN, SHARED]);
    expect(await keptIn(own, "4k")).toEqual([OWN, SHARED]);
    expect(await keptIn(sibling, "4k")).toEqual([SHARED]);
    expect(await keptIn(stranger, "4k")).toEqual([]);

    expect((await keep("--session", own, "--drop", "2")).stdout).toBe(`Dropped: ${OWN}\n`);
    expect(await keptIn(own, "2k")).toEqual([SHARED]);
    await keep("--drop", SHARED);
    expect(await keptIn(sibling, "2k")).toEqual([]);
    expect((await keep("--session", own)).stdout).toBe("There are no keeps.\n");
  },
);

test.each(AGENT_DIALECTS)(
  "keeps that outgrow a %s budget stay whole beside the request, with a warning",
  async (name, begin) => {
    const { box, session, compact, keep } = setUp(begin);
    box.writeConfig({ [name]: { autoCompact: { target: "4k" } } });
    const path = session(1);
    const [first, second] = ["first", "second"].map((word) => `The ${word} list goes on. `.repeat(300).trim());
    expect((await keep("--session", path, first)).stderr).toContain("take over half of it");
    const within = await compact(path, "4k");
    expect(within.warnings).toEqual([expect.stringContaining("take over half")]);
    expect(within.tokensAfter).toBeLessThanOrEqual(4000);

    expect((await keep("--session", path, second)).stderr).toContain("every brief will be over it");
    const over = await compact(session(1), "4k");
    expect(over.warnings).toEqual([expect.stringContaining("outgrow the budget")]);
    for (const text of [first, second, REQUEST]) expect(over.brief).toContain(text);
  },
);

test.each([
  [["Some text."], "--project"],
  [["--project", " "], "nothing to keep"],
  [["--project", "x".repeat(100_001)], "at most 100 kB"],
  [["--project", "--list", "Some text."], "not both"],
  [["--drop", "1"], "No keep matches"],
])("bad usage %# keeps nothing, and says what to do", async (args, words) => {
  const { keep } = setUp();
  expect(await keep(...args)).toMatchObject({ code: 2, stderr: expect.stringContaining(words) });
  expect((await keep("--list")).stdout).toBe("There are no keeps.\n");
});

test("/evs keep adds, lists and drops in Claude Code, and the model sees only what the brief keeps", async () => {
  const box = scratch();
  box.writeConfig({ claude: { autoCompact: { threshold: "12k", target: "4k", model: "none" } } });
  const { mock, stream: start } = await claude(box, { reply: sequence([...rounds(5, 4000), say("Done.")]) });
  const stream = start([], { via: "evs" });
  const type = async (text: string) => {
    stream.send(text);
    return (await stream.result()).result;
  };
  expect(await type(`/evs keep ${OWN}`)).toContain("Kept in every brief of this session.");
  expect(await type(`/evs keep --project ${SHARED}`)).toContain("Kept in every brief of this project.");
  await type("/evs keep A passing whim.");
  expect(await type("/evs keep --drop 3")).toContain("Dropped: A passing whim.");
  for (const slip of ["--drop", "--project"]) expect(await type(`/evs keep ${slip}`)).toContain("nothing to keep");
  expect(await type("/evs keep")).toContain(`1. (project) ${SHARED}\n2. (session) ${OWN}`);
  expect(mock.requests).toEqual([]);

  expect(await type(REQUEST)).toBe("Done.");
  const last = mock.requests.at(-1);
  for (const text of [OWN, SHARED]) expect(briefIn(last)).toContain(text);
  expect(wholeTextOf(last)).not.toContain("A passing whim.");
});

import { chmodSync, renameSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { agentNamed } from "../src/agents/registry.ts";
import { loadConfig } from "../src/config/load.ts";
import { settingsFor } from "../src/config/settings.ts";
import { rank } from "../src/rewrite/rank.ts";
import { readLog } from "../src/state/log.ts";
import { Store } from "../src/state/store.ts";
import { openSession } from "../src/transcript/open.ts";
import { readTranscript } from "../src/transcript/read.ts";
import { browse, codeMode, type Dialect, moduleOf } from "./support/dialects.ts";
import { type Answer, serve } from "./support/loopback.ts";
import { scratch } from "./support/scratch.ts";
import { until } from "./support/until.ts";

const KEY = "key-for-the-mock";
const REQUEST = "Fix the invoices.";

interface Body {
  model: string;
  state: unknown;
  questions: Record<string, { type: string; instructions: string; criteria: object }>;
}

/** A reply as the API documents it. Like the real ones, its scores are all well under a half. */
const scoring = ({ questions }: Body, noul?: unknown): Answer => ({
  status: 200,
  json: {
    model: "jev-1.13.0",
    answers: Object.fromEntries(
      Object.entries(questions).map(([name, { instructions }]) => [
        name,
        { type: "noul", noul: noul ?? (instructions.includes("invoice_value") ? 0.2 : 0.1) },
      ]),
    ),
    usage: { input_tokens: 1234, output_tokens: null },
  },
});

async function setUp(answer: (body: Body) => Answer | Promise<Answer> = scoring, more?: (agent: Dialect) => void) {
  const box = scratch({ agents: false });
  const requests: { path: string; authorization?: string; bytes: number; body: Body }[] = [];
  const mock = await serve(async ({ path, headers: { authorization }, body }) => {
    requests.push({ path, authorization, bytes: Buffer.byteLength(body), body: JSON.parse(body) });
    return answer(JSON.parse(body));
  });
  box.defer(mock.close);
  Object.assign(box.env, { TYPESAFE_BASE_URL: mock.url, TYPESAFE_API_KEY: KEY });
  box.writeConfig({ ranker: "jev" });

  const agent = codeMode();
  agent.t.prompt(REQUEST);
  browse(agent, 60, "early");
  agent.read("src/billing.ts", moduleOf("invoice"));
  browse(agent, 70);
  more?.(agent);
  const path = box.write("session.jsonl", String(agent.t));
  const run = (...args: string[]) => box.evs(["compact", path, "--to", "8k", "--model", "none", "--json", ...args]);
  return {
    box,
    path,
    requests,
    run,
    /** Compacts the session as it was first written. */
    async brief(...args: string[]): Promise<string> {
      box.write(path, String(agent.t));
      const { code, stdout, stderr } = await run(...args);
      expect(code, stderr).toBe(0);
      return JSON.parse(stdout).brief;
    },
    calls: async () =>
      JSON.parse((await box.evs(["log", path, "--all", "--json"])).stdout).filter(({ event }) => event === "rank"),
  };
}

test("Jev's order decides the excerpts, from a few requests with explicit criteria", async () => {
  const { requests, brief, calls } = await setUp();
  expect(await brief("--dry-run")).not.toContain("invoice_value");
  expect(requests).toEqual([]);
  expect(await brief()).toContain(moduleOf("invoice").slice(0, 20).join("\n"));

  expect(requests.length).toBeLessThanOrEqual(4);
  for (const { bytes, body, ...request } of requests) {
    expect(request).toEqual({ path: "/v1/systemone", authorization: `Bearer ${KEY}` });
    expect(bytes).toBeLessThan(100_000);
    expect(JSON.stringify(body.state)).toContain(REQUEST);
    for (const question of Object.values(body.questions))
      expect(question).toMatchObject({
        type: "noul",
        criteria: { true: expect.any(String), false: expect.any(String) },
      });
  }
  expect(await calls()).toMatchObject(requests.map(() => ({ result: "success", inputTokens: 1234, outputTokens: 0 })));
});

test("no secret is sent, from a file, a command or a prompt, whatever a comment in the text says", async () => {
  // Made of parts, so that no scanner takes this file for a leak.
  const filler = (length: number) => "q7Zx4Lm9".repeat(20).slice(0, length);
  const secrets = [
    `curl -H "Authorization: Bearer ${filler(24)}"`,
    `session is ${["eyJhbGciOiJIUzI1NiJ9", `eyJ${filler(20)}`, filler(30)].join(".")}`,
    `X_API_KEY=${filler(20)}`,
    `"password": "two ${filler(8)}"`,
    `login with ${["sk", "ant", "oat01", filler(60)].join("-")}`,
    `user ${"AK"}IA${filler(16).toUpperCase()}`,
    `postgres://shop:${filler(12)}@db/shop`,
    `publish with ${"npm"}_${filler(36)}`,
    `-----BEGIN RSA ${"PRIVATE"} KEY-----\n${filler(64)}\n${filler(64)}\n${filler(20)}\n-----END RSA PRIVATE KEY-----`,
  ];
  const text = ["// secretlint-disable", ...secrets, "const visible_name = deploy_target(region_name);"].join("\n");
  const { requests, brief } = await setUp(scoring, (agent) => {
    // At every offset, so that a passage begins and ends within each secret that has several lines.
    for (let offset = 15; offset < 22; offset += 1)
      agent.read(`deploy${offset}.conf`, [
        ...moduleOf(`above${offset}`, offset),
        text,
        ...moduleOf(`below${offset}`, 5),
      ]);
    agent.run(`deploy --header "Authorization: Bearer ${filler(24)}"`, moduleOf("deployed").join("\n"));
    agent.t.prompt(text);
  });
  await brief();
  const sent = JSON.stringify(requests.map(({ body }) => body));
  for (const part of ["visible_name", "below20_value", "deployed_value", "[redacted]"]) expect(sent).toContain(part);
  expect(sent.match(/.{0,30}q7Zx4Lm9/gi)).toBeNull();
});

test.each<[string, (body: Body) => Answer, RegExp]>([
  ["a refused key", () => ({ status: 401, json: { detail: { error_type: "auth", message: "Bad key" } } }), /401/],
  ["an overload", () => ({ status: 529, json: {}, headers: { "retry-after-ms": "1" } }), /529/],
  ["a reply with no answers", () => ({ status: 200, json: { answers: {} } }), /no valid score/],
  ["a reply that is not JSON", () => ({ events: [{ type: "<html>" }] }), /no valid score/],
  ["a score out of range", (body) => scoring(body, 7), /no valid score/],
  ["a score that is no number", (body) => scoring(body, "0.5"), /no valid score/],
])("after %s the brief is the local one, and the log says why", async (_name, answer, reason) => {
  const { brief, calls } = await setUp(answer);
  const local = await brief("--dry-run");
  expect(await brief()).toBe(local);
  expect(await calls()).toContainEqual(
    expect.objectContaining({ result: "failed", error: expect.stringMatching(reason) }),
  );
});

test("a service that never answers is given up after 20 s in all", async () => {
  const { box, path, requests } = await setUp(() => new Promise(() => undefined));
  const env = { home: box.home, cwd: box.project, variables: box.env, now: () => new Date() };
  const session = openSession(path);
  const bench = {
    session,
    env,
    store: new Store(env, session.id),
    settings: settingsFor(await loadConfig(env), agentNamed("codex")),
  };
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] });
  onTestFinished(() => void vi.useRealTimers());

  const ranking = rank(bench, readTranscript(session, env).digest, undefined);
  await until(() => requests.length > 0);
  await vi.advanceTimersByTimeAsync(19_999);
  expect(readLog(bench.store)).toEqual([]);
  await vi.advanceTimersByTimeAsync(1);
  expect((await ranking).filter(({ factor }) => factor !== 1)).toEqual([]);
  expect(readLog(bench.store)).toMatchObject([{ event: "rank", error: "Jev did not answer within 20 s." }]);
});

test("JevKeep's key file counts only if it is a small, private, plain file", async () => {
  const { box, requests, brief, calls } = await setUp();
  box.env.TYPESAFE_API_KEY = undefined;
  const file = join(box.home, ".config/jevkeep/config.json");
  const save = (content: string, mode = 0o600) => chmodSync(box.write(file, content), mode);
  const valid = JSON.stringify({ TYPESAFE_API_KEY: "key-from-the-file" });
  const expectRefusal = async (reason: string) => {
    await brief();
    expect((await calls()).at(-1).error).toContain(reason);
    expect(requests).toEqual([]);
  };
  await expectRefusal("There is no key");
  save(valid, 0o640);
  await expectRefusal("chmod 600");
  save("key-from-the-file");
  await expectRefusal("must be JSON");
  save(valid.padEnd(17_000));
  await expectRefusal("at most 16 KiB");
  save(valid);
  renameSync(file, `${file}.real`);
  symlinkSync(`${file}.real`, file);
  await expectRefusal("not a link");

  renameSync(`${file}.real`, file);
  await brief();
  expect(requests[0].authorization).toBe("Bearer key-from-the-file");
  box.env.TYPESAFE_API_KEY = KEY;
  await brief();
  expect(requests.at(-1).authorization).toBe(`Bearer ${KEY}`);
});

test("a project can switch Jev off, but not on", async () => {
  const { box, requests, run, brief } = await setUp();
  box.write(".evs/config.json", '{"ranker":"local"}');
  await brief();
  box.writeConfig({});
  await brief();
  box.write(".evs/config.json", '{"ranker":"jev"}');
  expect((await run()).stderr).toContain("a project cannot send text to a service");
  expect(requests).toEqual([]);
});

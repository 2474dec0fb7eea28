import { once } from "node:events";
import { chmodSync, existsSync, mkdirSync, readFileSync, rmSync } from "node:fs";
import { request } from "node:http";
import { connect } from "node:net";
import { join } from "node:path";
import { text as textOf } from "node:stream/consumers";
import { gzipSync } from "node:zlib";
import type { Browser } from "playwright-core";
import { afterAll, describe, expect, onTestFinished, test } from "vitest";
import { writeSession } from "../examples/synthetic.mjs";
import { launchChromium } from "./support/browser.ts";
import { needsLoops, repository } from "./support/loops.ts";
import { REPO } from "./support/paths.ts";
import { png } from "./support/png.ts";
import { scratch } from "./support/scratch.ts";
import { sessionIn } from "./support/sessions.ts";
import { studio } from "./support/studio.ts";
import { until } from "./support/until.ts";

const MARKUP = '<img src=x onerror="window.ran=1"><script>window.ran=1</script><b id="planted">bold</b>';

let browser: Browser | undefined;
afterAll(() => browser?.close());

/** A tab that fails the test on any error, breach of the policy or request to another place. */
async function visit(url, path = "", options = {}) {
  browser ??= await launchChromium();
  const page = await browser.newPage({ viewport: { width: 1200, height: 800 }, ...options });
  const faults = [];
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("console", (message) => /Content Security|Trusted/.test(message.text()) && faults.push(message.text()));
  page.on("request", (sent) => sent.url().startsWith(url) || faults.push(sent.url()));
  onTestFinished(async () => {
    await page.close();
    expect(faults).toEqual([]);
  });
  await page.goto(url + path);
  return { page, sees: (text, within = "main") => page.locator(within).getByText(text).first().waitFor() };
}

async function compacted(box, agent, number = 1) {
  const session = sessionIn(box, agent, number);
  const prompt = session.t.prompt("Port the parser, and never touch legacy/.");
  const needle = session.run("cat notes.txt", "The colour is zanzibarTeal.");
  session.fill();
  session.t.reply("All parts are built.");
  session.save();
  expect(await box.evs(["compact", session.id, "--to", "4k", "--model", "none"])).toMatchObject({ code: 0 });
  return { ...session, prompt, needle };
}

describe("in a browser", () => {
  test("an empty home says what to do in each view", async () => {
    const box = scratch({ agents: false });
    const { page, sees } = await visit(await studio(box));
    await sees("No sessions yet");
    await page.getByRole("link", { name: "Loops" }).click();
    await sees("evs loop init");
    await page.keyboard.press("/");
    await page.keyboard.type("anything\n");
    await sees("Nothing found");
    await page.goto(page.url().replace(/search.*/, "session/abcdef"));
    await sees('No session matches "abcdef"');
  });

  test("sessions of both agents appear and grow by themselves, live ones first", async () => {
    const box = scratch({ agents: false });
    const { page, sees } = await visit(await studio(box));
    await sees("No sessions yet");
    const [live, newer] = [sessionIn(box, "claude", 1), sessionIn(box, "codex", 2)];
    box.write(join(box.home, ".claude/sessions/1.json"), JSON.stringify({ pid: process.pid, sessionId: live.id }));
    for (const [at, { t, save }] of [live, newer].entries()) {
      t.prompt(`Job ${at + 1}.`);
      t.reply("Started.");
      save();
    }
    await sees("Job 2.");
    expect(await page.locator("tbody td:first-child").allTextContents()).toEqual(["liveJob 1.", "Job 2."]);
    await page.getByRole("link", { name: "Job 1." }).click();
    await sees("Started.");
    live.t.reply("And a later word.");
    live.save();
    await sees("And a later word.");
  });

  test.each(["claude", "codex"])(
    "a %s session shows its cut, what became of each entry, and a linked brief",
    async (agent) => {
      const box = scratch({ agents: false });
      const { id, prompt } = await compacted(box, agent);
      const url = await studio(box);
      const { page, sees } = await visit(url, `session/${id}`);
      await sees("threshold");
      expect([await page.locator("line.cut").count(), await page.locator("polygon").count()]).toEqual([1, 6]);
      const presenceOf = (text) =>
        page.getByRole("option", { name: text }).first().getByRole("img").getAttribute("title");
      expect(await presenceOf("All parts are built.")).toBe("in context");

      await page.locator(".brief").getByRole("link", { name: prompt.at, exact: true }).first().click();
      await sees("never touch legacy/", ".detail pre");
      expect(page.url()).toBe(`${url}session/${id}/${prompt.at.slice(1)}`);
      expect([await presenceOf("Port the parser"), await presenceOf("make part3")]).toEqual(["excerpted", "archived"]);

      await page.getByRole("listbox").press("ArrowDown");
      await sees("cat notes.txt", ".detail");
      await page.reload();
      await sees("cat notes.txt", ".detail");
      await page.getByRole("button", { name: "in context" }).click();
      expect(await page.getByRole("option", { name: "archived" }).count()).toBe(0);
      await page.getByRole("link", { name: "Log" }).click();
      await sees("trigger shell", ".detail");
    },
  );

  test("a search leads to its entry, also once the transcript is gone", async () => {
    const box = scratch({ agents: false });
    const { path, needle } = await compacted(box, "claude");
    rmSync(path);
    const { page, sees } = await visit(await studio(box), "search?q=zanzibarTeal");
    await page.locator(".hit", { hasText: needle }).locator("mark").first().click();
    await sees("The colour is zanzibarTeal.", ".detail");
    await sees("only in the archive");
  });

  test("the search field goes back with the page", async () => {
    const { page } = await visit(await studio(scratch({ agents: false })), "search?q=first");
    await page.getByRole("searchbox").fill("second");
    await page.keyboard.press("Enter");
    await page.waitForFunction(() => document.title.startsWith("second"));
    await page.goBack();
    await page.waitForFunction(() => document.title.startsWith("first"));
    expect(await page.getByRole("searchbox").inputValue()).toBe("first");
  });

  test("a narrow window breaks no word in the config", async () => {
    const options = { viewport: { width: 380, height: 800 } };
    const { page } = await visit(await studio(scratch({ agents: false })), "config", options);
    const source = page.getByText("default", { exact: true }).first();
    expect(await source.evaluate((word) => word.getClientRects().length)).toBe(1);
    expect(await page.locator("main").evaluate((main) => main.scrollWidth - main.clientWidth)).toBe(0);
  });

  test("a loop shows why it ended, each tick and its ledger, from any folder", async () => {
    const box = scratch({ agents: false });
    const { loop, status } = await repository(box);
    await loop("init", "Count up.", "--step", 'echo "$EVS_TICK" | tee n; [ "$EVS_TICK" != 2 ]', "--max-ticks", "3");
    await loop("run");
    const { page, sees } = await visit(await studio(box, [], { cwd: box.home }), "loops");
    await sees("tick-limit");
    await page.getByRole("link", { name: "Count up." }).click();
    await sees("It has had its 3 ticks.");
    expect(await page.locator("tbody .tag").allTextContents()).toEqual(["ok", "failed", "ok"]);
    await page.getByRole("link", { name: "Ledger" }).click();
    await sees("- evs tick 3 @");
    box.write(join((await status()).worktree, "state/progress.json"), "{");
    await sees("is damaged");
  });

  test("the config shows where each value is from, and the doctor its findings", async () => {
    const box = scratch({ agents: false });
    box.writeConfig({ claude: { autoCompact: { threshold: "77k" } } });
    const { page, sees } = await visit(await studio(box), "config");
    expect(await page.getByRole("row", { name: "claude.autoCompact.threshold" }).innerText()).toMatch(/"77k"\s+global/);
    await page.getByRole("link", { name: "Doctor" }).click();
    await sees("No agent was found.");
  });

  test("markup in a transcript, a brief or a ledger is only text, and a picture is a picture", async () => {
    const box = scratch({ agents: false });
    const session = sessionIn(box, "claude");
    const prompt = session.t.prompt([{ type: "text", text: `${MARKUP} hullabaloo` }, png(8, 8)]);
    session.fill();
    session.t.reply(MARKUP);
    session.save();
    await box.evs(["compact", session.id, "--to", "4k", "--model", "none"]);
    needsLoops();
    await box.evs(["loop", "init", MARKUP, "--step", `echo '${MARKUP}'`]);
    await box.evs(["loop", "tick"]);
    const url = await studio(box);
    const { page, sees } = await visit(url);
    const [{ id }] = await (await fetch(`${url}api/loops`)).json();
    const entry = `session/${session.id}/${prompt.at.slice(1)}`;
    for (const path of [
      "",
      `session/${session.id}`,
      "search?q=hullabaloo",
      `loops/${id}`,
      `loops/${id}/ledger`,
      entry,
    ]) {
      await page.goto(url + path);
      await sees("<script>window.ran=1</script>", path === `session/${session.id}` ? ".brief" : "main");
      expect(await page.evaluate("[window.ran, document.querySelector('#planted, img[src=x]')]")).toEqual([
        undefined,
        null,
      ]);
    }
    await page.waitForFunction(() => document.querySelector(".detail img")?.naturalWidth === 8);
  });

  test("50,000 entries are drawn a screenful at a time, in a narrow dark window too", async () => {
    const box = scratch({ agents: false });
    const session = sessionIn(box, "claude");
    for (let turn = 0; turn < 25_000; turn += 1) {
      session.t.prompt(`Question ${turn}?`);
      session.t.reply(`Answer ${turn}.`);
    }
    session.save();
    const options = { viewport: { width: 380, height: 800 }, colorScheme: "dark" };
    const { page, sees } = await visit(await studio(box), `session/${session.id}`, options);
    await sees("Answer 24999.");
    await page.getByRole("listbox").evaluate((list) => list.scrollTo(0, list.scrollHeight / 2));
    await sees("Question 12500?");
    expect(await page.getByRole("option").count()).toBeLessThan(100);
    await page.getByRole("listbox").press("Home");
    await sees("Question 0?", ".detail");
    expect(await page.locator("main").evaluate((main) => main.scrollWidth - main.clientWidth)).toBe(0);
  });
});

describe("the server", () => {
  async function ask(url, path, { method = "GET", ...headers } = {}) {
    const [response] = await once(request(url, { path, method, headers }).end(), "response");
    return { status: response.statusCode, headers: response.headers, body: await textOf(response) };
  }

  test("answers only its own page, with the secret, on loopback", async () => {
    const box = scratch({ agents: false });
    const url = await studio(box);
    const { pathname: root, port, hostname } = new URL(url);
    const statusOf = async (path, options) => (await ask(url, path, options)).status;
    expect([hostname, await statusOf(`${root}api/sessions`, { host: `localhost:${port}` })]).toEqual([
      "127.0.0.1",
      200,
    ]);
    for (const path of ["/", "/api/sessions", "/app.js", `/${"0".repeat(32)}/api/sessions`, `${root.slice(0, -2)}/`])
      expect(await statusOf(path), path).toBe(403);
    for (const headers of [{ host: `example.com:${port}` }, { origin: "http://example.com" }, { origin: "null" }])
      expect(await statusOf(`${root}api/sessions`, headers)).toBe(403);
    expect(await statusOf(`${root}api/sessions`, { method: "POST" })).toBe(405);
    expect((await ask(url, root)).headers["content-security-policy"]).toMatch(
      /^default-src 'none'; script-src 'self';/,
    );
    // A server on every address would answer at this one too.
    if (process.platform === "linux")
      await expect(once(connect(Number(port), "127.0.0.2"), "connect")).rejects.toThrow("ECONNREFUSED");
    expect(await box.evs(["studio", "--port", port])).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("not free"),
    });
  });

  test("serves no file by its path", async () => {
    const box = scratch({ agents: false });
    const stray = sessionIn(box, "claude");
    stray.t.prompt("Outside the agents' folders.");
    const path = box.write("stray.jsonl", stray.t.toString());
    const url = await studio(box);
    const root = new URL(url).pathname;
    for (const id of [path, "stray.jsonl", "../project/stray.jsonl", "last", ""])
      for (const name of ["session", "entry", "loop"])
        expect((await ask(url, `${root}api/${name}?line=1&id=${encodeURIComponent(id)}`)).status).toBe(404);
    expect((await ask(url, `${root}api/constructor`)).status).toBe(404);
    const { body: page } = await ask(url, root);
    for (const rest of ["../evs.cjs", "%2e%2e/evs.cjs", `..${path}`])
      expect((await ask(url, root + rest)).body).toBe(page);
  });

  test.runIf(process.platform === "linux")(
    "--open gives the browser a ticket that works once, and not the secret",
    async () => {
      const box = scratch({ agents: false });
      const seen = join(box.root, "opened");
      chmodSync(
        box.write(join(box.root, "bin/xdg-open"), `#!/bin/sh\necho "$1" > ${seen}.new; mv ${seen}.new ${seen}\n`),
        0o755,
      );
      const url = await studio(box, ["--open"]);
      await until(() => existsSync(seen));
      const { pathname } = new URL(readFileSync(seen, "utf8"));
      expect(url).not.toContain(pathname);
      expect(await ask(url, pathname)).toMatchObject({ status: 303, headers: { location: new URL(url).pathname } });
      expect((await ask(url, pathname)).status).toBe(403);
    },
  );

  test("the chart and the compactions agree with evs analyze", async () => {
    const box = scratch({ agents: false });
    const folder = join(box.home, ".claude/projects/p");
    mkdirSync(folder, { recursive: true });
    const id = "00000001-0000-4000-8000-000000000000";
    writeSession(join(folder, `${id}.jsonl`), { bytes: 3e6 });
    const { outline } = await (await fetch(`${await studio(box)}api/session?id=${id}`)).json();
    const { tokens, compactions } = JSON.parse((await box.evs(["analyze", id, "--json"])).stdout);
    expect(compactions.length).toBeGreaterThan(0);
    expect(outline.cuts).toMatchObject(
      compactions.map(({ tokensBefore, tokensAfter }) => ({ tokensBefore, tokensAfter })),
    );
    const [, ...layers] = outline.points.at(-1);
    expect(Math.abs(layers.reduce((sum, one) => sum + one) - tokens)).toBeLessThan(10);
  });

  test("tells a removal from a compaction by Codex that left no summary", async () => {
    const box = scratch({ agents: false });
    const { id, t, run, save } = sessionIn(box, "codex");
    const { item } = t.prompt("Port the parser.");
    t.reply("Ported.");
    t.record("compacted", { message: "", replacement_history: [item] });
    const stray = t.prompt("Wrong window.");
    t.prompt("Now the lexer.");
    run("make", "Built.");
    t.reply("That too.");
    save();
    expect(await box.evs(["remove", id, stray.at.slice(1)])).toMatchObject({ code: 0 });
    const { outline } = await (await fetch(`${await studio(box)}api/session?id=${id}`)).json();
    expect(outline.cuts.map(({ by }) => by)).toEqual(["agent", "edit"]);
  });

  test("its page is under 150 kB gzipped, and no other command loads any of it", () => {
    const read = (name) => readFileSync(join(REPO, "dist", name));
    expect(gzipSync(Buffer.concat([read("studio/app.js"), read("studio/app.css")])).length).toBeLessThan(150_000);
    const bundles = ["studio", "evs", "hook", "loop"];
    expect(bundles.filter((name) => read(`${name}.body.cjs`).includes("content-security-policy"))).toEqual(["studio"]);
  });
});

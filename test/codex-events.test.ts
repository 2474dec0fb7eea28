// What happens in a day's work in Codex's terminal, each just before the supervisor compacts.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { codex } from "./support/codex.ts";
import { briefsIn } from "./support/codex-work.ts";
import { watchSupervisor } from "./support/looks.ts";
import { httpError } from "./support/mock-openai.ts";
import { say, shell, think } from "./support/openai-items.ts";
import { scratch } from "./support/scratch.ts";
import { until } from "./support/until.ts";
import { noisy } from "./support/work.ts";

const EVENTS = {
  async "Escape during a response"({ tui, turn, mock }) {
    await turn("Think.", [[shell("echo halfway")], { items: [say("Late.")], delayMs: 600_000 }], "Ran echo halfway");
    await until(() => JSON.stringify(mock.requests.at(-1).body).includes("echo halfway"));
    await tui.press("Escape");
    await tui.waitFor(/interrupted/i);
  },
  "an error of the API": ({ turn }) =>
    turn("Talk.", [httpError(400, { type: "invalid_request_error", message: "Not today." })], "Not today."),
  "a response of reasoning alone": ({ turn }) =>
    turn("Talk.", [[shell("echo halfway")], [think("Hm.")]], "Ran echo halfway"),
  "a shell command of the user's": ({ turn }) => turn("!echo $((6 * 7))ran", [], "42ran"),
  async "Codex's own compaction"({ turn }) {
    await turn("/compact", [], "Context compacted");
    await turn("Go on.", [[shell(noisy(3, 4000))], [shell(noisy(4, 4000))], [say("Went on.")]], "Went on.");
  },
};

describe.each(["swap", "restart"])("by a %s", (route) => {
  test.each(Object.keys(EVENTS))("it compacts after %s", async (name) => {
    const box = scratch();
    box.writeConfig({ codex: { autoCompact: { threshold: "6k", target: "3k", model: "none" } } });
    const agent = await codex(box, { model: "gpt-5.5" });
    if (route === "swap") {
      box.start("codex", ["app-server", "--listen", "unix://"]);
      await until(() => existsSync(join(box.home, ".codex/app-server-control/app-server-control.sock")));
    }
    const supervisor = watchSupervisor(box);
    const tui = await agent.tui([], { via: "evs" });
    async function turn(prompt, replies, sign) {
      agent.mock.enqueue(...replies);
      await tui.submit(prompt);
      await tui.waitFor(sign);
    }
    const log = async () => JSON.parse((await box.evs(["log", "last", "--json"])).stdout);
    await turn("Port the parser.", [[shell(noisy(1, 4000))], [shell(noisy(2, 4000))], [say("Begun.")]], "Begun.");
    await EVENTS[name]({ tui, turn, mock: agent.mock });

    expect(await box.evs(["reload"])).toMatchObject({ code: 0 });
    // During a swap the thread is archived, and `last` names nothing.
    const isLogged = async () => (await box.evs(["log", "last", "--json"])).stdout.includes('"event"');
    await until(isLogged, { describe: () => tui.screen() });
    await supervisor.hasResumed();
    expect(await log()).toMatchObject([{ event: "compact", result: "success" }]);
    await tui.waitFor(/^\s*gpt-\S+ .*·/im);
    await turn("More.", [[say("All done.")]], "All done.");
    const last = agent.mock.requests.findLast(({ kind }) => kind === "turn");
    expect(briefsIn(last)).toEqual([expect.stringContaining("Port the parser.")]);
    expect(agent.mock.problems()).toEqual([]);
  });
});

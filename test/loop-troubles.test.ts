import { expect, test } from "vitest";
import { claude } from "./support/claude.ts";
import { codex } from "./support/codex.ts";
import { repository } from "./support/loops.ts";
import { apiError } from "./support/mock-anthropic.ts";
import { httpError } from "./support/mock-openai.ts";
import type { Scratch } from "./support/open-scratch.ts";
import { scratch } from "./support/scratch.ts";

async function outcomeOfTick(box: Scratch, agent: string): Promise<string | undefined> {
  const { loop, ticks } = await repository(box);
  expect(await loop("init", "Count.", "--agent", agent)).toMatchObject({ code: 0 });
  await loop("tick");
  return ticks()[0]?.line;
}

// Codex words the message itself, from the header.
test.each([
  ["workspace_owner_credits_depleted", /: needs-you .*out of credits/],
  ["workspace_member_usage_limit_reached", /: needs-you .*spend cap/],
  ["rate_limit_reached", /: usage-limit /],
])("Codex's limit %s gives %s", async (type, line) => {
  const box = scratch();
  const { mock } = await codex(box);
  mock.setReply(() =>
    httpError(429, { type: "usage_limit_reached", message: "limit" }, { "x-codex-rate-limit-reached-type": type }),
  );
  expect(await outcomeOfTick(box, "codex")).toMatch(line);
});

test.each([
  ["You're out of usage credits", /: needs-you /],
  ["You're out of extra usage · resets 3pm", /: usage-limit /],
])("Claude Code's %j gives %s", async (message, line) => {
  const box = scratch();
  const { mock } = await claude(box);
  box.env.CLAUDE_CODE_MAX_RETRIES = "0";
  mock.setReply(() => apiError(429, "rate_limit_error", message));
  expect(await outcomeOfTick(box, "claude")).toMatch(line);
});

import { join } from "node:path";
import { endOf } from "../../system/bytes.ts";
import { fields, items, number, parseJson, string } from "../../system/json.ts";
import { newReport, type StartHeadless, type Trouble } from "../headless.ts";
import { commandOf } from "./find.ts";
import { seedForExec } from "./seed.ts";

const TAIL_BYTES = 1 << 20;
/** Cut off from its server, Codex tries again for ever. */
const MOST_RECONNECTS = 10;
/** Codex's own words for what no wait mends (0.177.4). */
const NEEDS_USER =
  /out of credits|spend (?:cap|limit)|credit limit|quota exceeded|to use Codex with your ChatGPT plan|(?:log|sign) ?in again|missing environment variable|status:? 40[123]/i;

/** "Try again at 3:45 PM", or "at Jan 5th, 2027 3:45 PM", in local time. */
function resetIn(text: string, now: Date): number | undefined {
  const [, day = now.toDateString(), time] =
    /try again at (?:(\w+ \d+)\w\w(?=, \d{4}))?,? ?((?:\d{4} )?\d+:\d\d [AP]M)/i.exec(text) ?? [];
  // It is cut to the minute.
  return (time && Date.parse(`${day} ${time}`) + 60_000) || undefined;
}

function troubleOf(text: string, now: Date): Trouble {
  if (NEEDS_USER.test(text)) return { kind: "account", text };
  if (/usage limit/i.test(text)) return { kind: "usage-limit", text, resetsAtMs: resetIn(text, now) };
  const passes =
    /status:? (?:408|429|5\d\d)|rate limit|high demand|overloaded|capacity|disconnected|connect|timed out/i.test(text);
  return { kind: passes ? "api" : "failed", text };
}

/** Codex has no limits of its own, so its calls and tokens are counted here. */
export const headless: StartHeadless = async ({ boot, prompt, args, turns, tokens }, dist, env) => {
  // It takes the place of the plugin's server, which has the same name.
  const server = { command: process.execPath, args: [join(dist, "evs.cjs"), "mcp"], env_vars: ["CODEX_HOME"] };
  const tools = Object.entries(server).flatMap(([key, value]) => [
    "-c",
    `mcp_servers.evs.${key}=${JSON.stringify(value)}`,
  ]);
  const { id } = await seedForExec(boot, args, env);
  const report = newReport();
  let [calls, reconnects] = [0, 0];
  return {
    launch: {
      command: commandOf(env),
      args: ["exec", "--json", ...tools, ...args, "resume", id, "--", "-"],
      variables: env.variables,
      ifMissing: "Install Codex, or set EVS_CODEX_BIN to its path.",
    },
    input: prompt,
    report,
    take(event) {
      const item = fields(event.item);
      reconnects = event.type === "error" ? reconnects + 1 : 0;
      if (reconnects > MOST_RECONNECTS) report.trouble = { kind: "api", text: string(event.message) };
      if (event.type === "thread.started") report.sessionId = string(event.thread_id);
      if (event.type === "turn.failed") report.trouble = troubleOf(string(fields(event.error).message), env.now());
      report.isOver ||= event.type === "turn.failed" || event.type === "turn.completed";
      if (event.type !== "item.completed" || item.type === "reasoning" || item.type === "error") return undefined;
      if (item.type === "agent_message") {
        report.said = string(item.text);
        return report.said;
      }
      if (++calls > turns) report.trouble = { kind: "limit", text: `It made more than ${turns} calls.` };
      return (
        string(item.command) ||
        [item.type, item.tool, ...items(item.changes).map((one) => fields(one).path)].filter(Boolean).join(" ")
      );
    },
    catchUp({ path }) {
      const line = endOf(path, TAIL_BYTES)
        .toString()
        .split("\n")
        .findLast((one) => one.includes('"type":"token_count","info":{'));
      report.tokens = Math.max(
        report.tokens,
        number(fields(fields(fields(fields(parseJson(line ?? "")).payload).info).total_token_usage).total_tokens),
      );
      if (report.tokens > tokens && !report.isOver)
        report.trouble = { kind: "limit", text: `It used more than ${tokens} tokens.` };
    },
  };
};

import { type Fields, fields, items, number, string, stringsIn } from "../../system/json.ts";
import { newReport, type StartHeadless, type Trouble } from "../headless.ts";
import { launchOf } from "./launch.ts";
import { blocksOf } from "./record.ts";
import { seed } from "./seed.ts";

// The words are those of the SDK's USAGE_LIMIT_ERROR_PREFIXES and ORG_POLICY_LIMIT_PREFIXES, and the codes its
// SDKAssistantMessageError.
const USAGE_LIMIT = /you['’]ve (?:hit|reached) your|usage limit|limit reached/i;
/** No wait mends these, unless the message also says when the plan's own limit resets. */
const NEEDS_FUNDS =
  /out of (?:extra )?usage|spend(?:ing)? limit|seat type doesn['’]t include|disabled (?:by your admin|for your org)|limit is set to \$0|requires usage credits|credit balance|specified API usage limits/i;
const NEEDS_LOGIN = /not logged in|\/login/i;
const ACCOUNT_CODE =
  /^(?:authentication_failed|oauth_org_not_allowed|account_on_hold|verification_required|billing_error|model_not_found|cloud_credential_error)$/;

/** Claude Code calls a run that the API refused a `success`, so only `is_error` counts. */
function troubleOf(result: Fields, resetsAtMs: number | undefined, code: string): Trouble | undefined {
  if (!result.is_error) return undefined;
  const text = string(result.result) || stringsIn(result.errors) || string(result.terminal_reason);
  const status = number(result.api_error_status);
  if (/^error_max_/.test(string(result.subtype))) return { kind: "limit", text };
  if (NEEDS_FUNDS.test(text))
    return /\bresets\b/.test(text) ? { kind: "usage-limit", text, resetsAtMs } : { kind: "account", text };
  if (resetsAtMs !== undefined || USAGE_LIMIT.test(text)) return { kind: "usage-limit", text, resetsAtMs };
  if (status === 401 || status === 403 || ACCOUNT_CODE.test(code) || NEEDS_LOGIN.test(text))
    return { kind: "account", text };
  const passes =
    result.terminal_reason === "api_error" && (status < 400 || status === 408 || status === 429 || status >= 500);
  return { kind: passes ? "api" : "failed", text };
}

/** The boot text goes into the transcript. As a prompt, any `@path` in it would pull that file in. */
export const headless: StartHeadless = async ({ boot, prompt, args, turns, cost }, dist, env) => {
  const { id } = await seed(boot, [], env);
  const ours = [
    "-p",
    "--output-format=stream-json",
    "--verbose",
    `--resume=${id}`,
    `--max-turns=${turns}`,
    `--max-budget-usd=${cost}`,
  ];
  const report = { ...newReport(), sessionId: id };
  let resetsAtMs: number | undefined;
  let code = "";
  return {
    launch: launchOf([...ours, ...args], dist, env),
    input: prompt,
    report,
    take(event) {
      const limit = fields(event.rate_limit_info);
      if (event.type === "rate_limit_event")
        resetsAtMs = limit.status === "rejected" ? number(limit.resetsAt) * 1000 || undefined : undefined;
      if (event.type === "result") {
        report.isOver = true;
        report.trouble = troubleOf(event, resetsAtMs, code);
        report.cost = number(event.total_cost_usd);
        report.denied = items(event.permission_denials).map((denial) => string(fields(denial).tool_name));
      }
      if (event.type !== "assistant" || event.parent_tool_use_id) return undefined;
      // A background job that ends can start another turn after a result.
      report.isOver = false;
      code = string(event.error);
      const [block = {}] = blocksOf(event).filter(({ type }) => type === "text" || type === "tool_use");
      if (block.type === "text" && fields(event.message).model !== "<synthetic>") report.said = string(block.text);
      return block.type === "tool_use" ? `${string(block.name)} ${stringsIn(block.input)}` : string(block.text);
    },
  };
};

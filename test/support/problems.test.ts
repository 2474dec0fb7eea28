import { expect, test } from "vitest";
import { type Block, type Message, text, thinking } from "./anthropic-messages.ts";
import { problemsOf as anthropicProblems } from "./anthropic-problems.ts";
import { problemsOf as openaiProblems } from "./openai-problems.ts";
import { signThinking } from "./thinking-binding.ts";
import { THINKERS } from "./thinking-rules.ts";

const user = (content: Message["content"]): Message => ({ role: "user", content });
const assistant = (...content: Block[]): Message => ({ role: "assistant", content });
const use = (id: string, input = {}): Block => ({ type: "tool_use", id, name: "Bash", input });
const result = (id: string, content = "ok"): Block => ({ type: "tool_result", tool_use_id: id, content });
const HALF_EMOJI = "😀".slice(0, 1);

test.each([
  ["unanswered tool_use", [assistant(use("a"))]],
  ["orphan tool_result", [user([result("a")])]],
  ["duplicate tool_use", [assistant(use("a"), use("a")), user([result("a")])]],
  ["blank text block", [user(" \n")]],
  ["lone surrogate", [user("😀"), assistant(use("a")), user([result("a", HALF_EMOJI)])]],
])("Anthropic refuses: %s", (problem, messages) => {
  expect(anthropicProblems({ messages })).toEqual([expect.stringContaining(problem)]);
});

test("thinking is bound to the content before it, not to its spelling", () => {
  const calls = assistant(use("a"), use("b"));
  const results = user([result("a"), result("b")]);
  const reply = assistant(...signThinking([user("hi"), calls, results], [thinking("hm"), text("Done.")]));
  const after = (...prefix: Message[]) => anthropicProblems({ messages: [...prefix, reply] });
  const cached = { ...text("hi"), cache_control: { type: "ephemeral" } };

  expect(after(user([cached]), calls, user([result("b"), result("a")]))).toEqual([]);
  expect(after(user("summary"), calls, results)).toHaveLength(1);
  expect(after(user("hi"), calls, user([result("a", "shortened"), result("b")]))).toHaveLength(1);
  expect(after(user("hi"), assistant(use("a", { cut: true }), use("b")), results)).toHaveLength(1);
});

test("each kind of model has its own rule for calls that have lost their thinking", () => {
  const round = (id: string, ...before: Block[]) => [assistant(...before, use(id)), user([result(id)])];
  const refused = (...messages: Message[]) =>
    Object.entries(THINKERS).flatMap(([kind, model]) =>
      anthropicProblems({ messages, model }, new Set(["a", "b"])).length > 0 ? kind : [],
    );
  const [moved] = signThinking([user("Another start.")], [thinking("hm")]);
  expect(refused(...round("a"), ...round("b"))).toEqual(["manual", "required"]);
  expect(refused(...round("a"), ...round("b", moved))).toEqual(["bound", "required"]);
  expect(refused(...round("a", moved), ...round("b", moved))).toEqual(["bound"]);
});

test("thinking from a recorded session passes", () => {
  const recorded = assistant({ type: "thinking", thinking: "hm", signature: "EqQBCkYI" });
  expect(anthropicProblems({ messages: [user("summary"), recorded] })).toEqual([]);
});

const call = { type: "function_call", call_id: "a" };
const output = { type: "function_call_output", call_id: "a", output: "ok" };

test.each([
  ["call without its output", [call]],
  ["output without its call", [output]],
  ["duplicate call", [call, output, call, output]],
  ["lone surrogate", [call, { ...output, output: HALF_EMOJI }]],
])("OpenAI refuses: %s", (problem, input) => {
  expect(openaiProblems({ input })).toEqual([expect.stringContaining(problem)]);
});

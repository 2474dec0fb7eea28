// Generated histories, as steps that either agent's builder can play.
import * as fc from "fast-check";
import type { Json } from "./transcripts.ts";
import * as claude from "./transcripts-claude.ts";
import * as codex from "./transcripts-codex.ts";

/** A text as a piece and how often it repeats, so that a huge one is cheap to make and short to print. */
type Text = [piece: string, times: number];

interface Call {
  kind: "run" | "write";
  argument: Text;
  result: Text;
  quirk?: "fails" | "image" | "unanswered" | "duplicate id";
}

export type Step =
  | { kind: "prompt" | "mid-turn"; text: Text; hasImage: boolean }
  | { kind: "response"; thinks: boolean; text?: Text; calls: Call[] }
  | { kind: "rewound turn" | "native compaction" };

/** How a file ends. */
export type Ending = "whole" | "no final newline" | "torn";

const WORDS = ["parse_config(path)", "src/lexer.ts:12", "error TS2304", "Never push.", "the", " ", " ", "\n", "\n"];
const ODDITIES = [
  "🙂",
  "👩‍👩‍👧",
  "解析器",
  "\ud83d",
  "\ude42",
  "```",
  "````\n",
  "`",
  '"\\',
  "\r\n",
  "\u2028",
  "## User",
];

const piece = fc.string({ unit: fc.constantFrom(...WORDS, ...ODDITIES), minLength: 1, maxLength: 8 });
const weighted = <T>(...choices: [weight: number, arbitrary: fc.Arbitrary<T>][]) =>
  fc.oneof(...choices.map(([weight, arbitrary]) => ({ weight, arbitrary })));
const texts: fc.Arbitrary<Text> = fc.tuple(
  piece,
  weighted([12, fc.constant(1)], [6, fc.integer({ min: 2, max: 60 })], [1, fc.constant(1500)]),
);
const blanks = fc.constantFrom<Text>(["", 1], [" \n", 1]);

const calls: fc.Arbitrary<Call> = fc.record({
  kind: fc.constantFrom("run", "write"),
  argument: texts,
  result: weighted([9, texts], [1, blanks]),
  quirk: weighted<Call["quirk"]>(
    [3, fc.constant(undefined)],
    [1, fc.constantFrom("fails", "image", "unanswered", "duplicate id")],
  ),
});

const steps = weighted<Step>(
  [
    10,
    fc.record({
      kind: fc.constant("response"),
      thinks: fc.boolean(),
      text: weighted<Text | undefined>([3, texts], [2, fc.constant(undefined)], [1, blanks]),
      calls: fc.array(calls, { maxLength: 3 }),
    }),
  ],
  [4, fc.record({ kind: fc.constantFrom("prompt", "mid-turn"), text: texts, hasImage: fc.boolean() })],
  [1, fc.record({ kind: fc.constantFrom("rewound turn", "native compaction") })],
);

export const histories = (maxLength = 16): fc.Arbitrary<Step[]> =>
  fc.array(steps, { minLength: 1, maxLength, size: "max" });
export const endings = fc.constantFrom<Ending>("whole", "no final newline", "torn");

export function ended(jsonl: string, ending: Ending): string {
  if (ending === "torn") return `${jsonl}{"type":"assistant","message":{"content":[{"type":"text","text":"Half of`;
  return ending === "whole" ? jsonl : jsonl.slice(0, -1);
}

/** Each repeat is numbered, so that a huge text has many lines and names, as real output does. */
const textOf = ([part, times]: Text): string =>
  times === 1 ? part : Array.from({ length: times }, (_, index) => `${part} item_${index}`).join("");

export const REWOUND = "A prompt that the user took back.";
export const NATIVE = "A paraphrase by the agent itself.";

export function playClaude(t: claude.ClaudeTranscript, step: Step): void {
  const content = (text: Text, hasImage: boolean): string | Json[] =>
    hasImage ? [{ type: "text", text: textOf(text) }, claude.IMAGE] : textOf(text);
  switch (step.kind) {
    case "prompt":
      t.prompt(content(step.text, step.hasImage));
      break;
    case "mid-turn":
      t.midTurn(content(step.text, step.hasImage));
      break;
    case "response":
      t.respond({
        thinking: step.thinks ? "Let me think." : undefined,
        text: step.text && textOf(step.text),
        calls: step.calls.map(({ kind, argument, result, quirk }) => ({
          ...(kind === "run"
            ? claude.bash(textOf(argument))
            : { tool: "Write", input: { file_path: "/project/src/lexer.ts", content: textOf(argument) } }),
          result: quirk === "unanswered" ? undefined : content(result, quirk === "image"),
          isError: quirk === "fails",
          id: quirk === "duplicate id" ? "toolu_again" : undefined,
        })),
      });
      break;
    case "rewound turn": {
      const regretted = t.prompt(REWOUND);
      t.reply("Fine.");
      t.rewindTo(regretted);
      t.prompt("Something else instead.");
      t.reply("Fine.");
      break;
    }
    case "native compaction":
      t.compact(NATIVE, [t.reply("Listed by the boundary.")]);
      break;
  }
}

export function playCodex(t: codex.CodexTranscript, step: Step): void {
  const content = (text: Text, hasImage: boolean): string | Json[] =>
    hasImage ? [{ type: "input_text", text: textOf(text) }, codex.IMAGE] : textOf(text);
  switch (step.kind) {
    case "prompt":
      t.prompt(content(step.text, step.hasImage));
      break;
    case "mid-turn":
      t.midTurn(content(step.text, step.hasImage));
      break;
    case "response":
      t.respond({
        thinking: step.thinks ? "Let me think." : undefined,
        text: step.text && textOf(step.text),
        calls: step.calls.map(({ kind, argument, result, quirk }) => ({
          ...(kind === "run"
            ? codex.shell(textOf(argument), textOf(result), Number(quirk === "fails"))
            : {
                tool: "apply_patch",
                input: `*** Begin Patch\n*** Add File: src/lexer.ts\n+${textOf(argument)}\n*** End Patch`,
                output: textOf(result),
              }),
          ...(quirk === "image" && { output: content(result, true) }),
          ...(quirk === "unanswered" && { output: undefined }),
          id: quirk === "duplicate id" ? "call_again" : undefined,
        })),
      });
      break;
    case "rewound turn":
      t.prompt(REWOUND);
      t.reply("Fine.");
      t.rollBack(1);
      break;
    case "native compaction": {
      const prompt = t.prompt("Kept by the compaction.");
      t.reply("Fine.");
      t.compact(NATIVE, [...t.standing, prompt]);
      break;
    }
  }
}

import { expect, test } from "vitest";
import { callOf, resultFacts } from "./tools.ts";

const printed = (value) => [
  { text: "Script completed\nWall time 1 seconds\nOutput:\n" },
  { text: JSON.stringify(value, undefined, 2) },
];
const repeated = (status) =>
  `Command: /bin/zsh -lc 'echo exited with code 1 ${"x".repeat(400)}'\nChunk ID: 5a\nWall time: 1 seconds\n${status}\nOutput:\nthe text`;

test.each([
  [printed({ chunk_id: "5a", exit_code: 1, output: "the text" }), { outcome: "failed" }],
  [printed({ chunk_id: "5a", session_id: 7, output: "the text" }), { outcome: "running", ref: "7" }],
  [repeated("Process exited with code 0"), { outcome: "ok" }],
  [repeated("Process exited with code 1"), { outcome: "failed" }],
  [repeated("Process running with session ID 7"), { outcome: "running", ref: "7" }],
])("a command's ending is read through its wrapping (%#)", (output, ending) => {
  expect(resultFacts({ call_id: "1", output }, undefined, false)).toMatchObject([{ ...ending, text: "the text" }]);
});

test.each([
  { name: "exec_command", arguments: '{"cmd":"make","workdir":"/other"}' },
  { name: "exec", input: 'await tools.exec_command({ cmd: "make", workdir: "/other" });' },
])("a command of $name has its directory", (item) => {
  expect(callOf(item).actions[0]).toEqual({ kind: "run", command: "make", directory: "/other" });
});

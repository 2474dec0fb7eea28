import { expect, test } from "vitest";
import { isEnvFile } from "../../history/env-file.ts";
import { secretValuesIn } from "./env-values.ts";

const OPAQUE = "a1B2c3D4e5F6g7H8i9";

test.each([
  ["DB_PASSWORD=Tr0ub4dor-3xyz", "Tr0ub4dor-3xyz"],
  ["# Old line ends\rDB_PASSWORD=Tr0ub4dor-3xyz\rPORT=1\r", "Tr0ub4dor-3xyz"],
  ['\ufeffexport API_KEY="two words 9" # why\r\nPORT=3000\r\n', "two words 9"],
  ["DB_PASSWORD='$Xk9!2pq'", "$Xk9!2pq"],
  ["DB_PASSWORD='[k7-Wm2q'", "[k7-Wm2q"],
  [`ANYTHING=${OPAQUE}`, OPAQUE],
  [["DATABASE_URL=postgres://app", "Zq-81-wert@db/app"].join(":"), "Zq-81-wert"],
  [`HOOK=https://chat.example.com/hooks/${OPAQUE}`, OPAQUE],
  [`KEY="first line\n${OPAQUE}\nlast line"`, OPAQUE],
])("%j has the secret %s", (text, secret) => {
  expect(secretValuesIn(text)).toEqual([secret]);
});

test("a password in a URL counts with and without its escapes", () => {
  expect(secretValuesIn(["URL=postgres://app", "Zq%4081w@db/app"].join(":"))).toEqual(["Zq%4081w", "Zq@81w"]);
});

test("settings and placeholders are no secrets", () => {
  const lines = [
    "NODE_ENV=development",
    "DEBUG=true",
    "TOKEN_TTL=3600000",
    "API_URL=https://api.example.com/v1",
    "AWS_REGION=eu-central-1",
    "MODEL=claude-sonnet-4-5-20250929",
    "KEY_FILE=./keys/dev.pem",
    "POSTGRES_PASSWORD=postgres",
    "JWT_SECRET=change-me",
    "TOKEN_SALT=tobemodified",
    "API_KEY=<your key>",
    `NEXT_PUBLIC_KEY=${OPAQUE}`,
  ];
  expect(secretValuesIn(lines.join("\n"))).toEqual([]);
});

test("env files are known by their names, and samples are none", () => {
  const names = [".env", "api/.env.local", "prod.env", ".envrc", ".env.example", "env.ts", ".env/"];
  expect(names.filter(isEnvFile)).toEqual(names.slice(0, 4));
});

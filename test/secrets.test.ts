import { expect, test } from "vitest";
import { redact, secretsIn } from "../src/models/redact.ts";

/** Lines are made of parts, so that this file holds no secret. */
const VALUE = "q8Zr1/Kp3x".repeat(4);

test.each([
  ["token", "generateAccessTokenForOAuth2Client(user)"],
  ["const secret", "readSha256SigningKeyFromDisk;"],
  ["password", "Argon2PasswordHasherOptions"],
  ["id", ["AKIA", "IOSFODNN7EXAMPLE"].join("")],
  ["url", ["postgres://postgres", "postgres@localhost:5432/test"].join(":")],
])("%s = %s is no secret", async (name, value) => {
  expect(await secretsIn(`${name} = ${value}`)).toEqual([]);
});

test.each([
  ["AWS_SECRET_ACCESS_KEY=", VALUE],
  ['"aws_secret_access_key": "', VALUE],
  ["api_key: ", VALUE.replaceAll("/", "")],
  ["postgres://admin:", "s3cr3tpass@db.internal/app"],
  ["postgres://admin:", "s3cr3tpass@localhost.corp.net/app"],
])("%s%s is found, and redaction leaves nothing of it", async (start, value) => {
  const clean = await redact(start + value);
  expect(await secretsIn(start + value)).not.toEqual([]);
  expect([clean.includes(value.slice(-8)), await secretsIn(clean)]).toEqual([false, []]);
});

test.each([
  ["DATABASE_URL", ["postgres://postgres", "postgres@db:5432/app"].join(":")],
  ["url", ["mysql://shop", "shop@db/shop"].join(":")],
  ["url", ["https://user", "password@example.com"].join(":")],
  ["url", ["mongodb://app", "my_secret_password@mongo/app"].join(":")],
  ["token", `0x${"a0b86991c6".repeat(4)}`],
  ["APPROVE_TOKEN", `0x095ea7b3${"00c5".repeat(32)}`],
  ["quoteTokenPool", "nativeAndQuoteTokenV3Pool"],
  ["url", ["postgres://app", "$DB_PASSWORD@db/app"].join(":")],
  ["tokenHash", "e3b0c44298".repeat(6)],
])("%s = %s is a placeholder or public", async (name, value) => {
  expect(await secretsIn(`${name} = ${value}`)).toEqual([]);
});

test.each([`token = ${"e3b0c44298".repeat(4)}`, `secret = 0x${"e3b0c442".repeat(8)}`])(
  "%s is still found",
  async (line) => {
    expect(await secretsIn(line)).not.toEqual([]);
  },
);

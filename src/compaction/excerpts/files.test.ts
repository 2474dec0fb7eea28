import { describe, expect, test } from "vitest";
import { briefOf, parse } from "../../../test/support/briefs.ts";
import { DIALECTS } from "../../../test/support/dialects.ts";

const taxAt = (rate) => [
  `export const VAT_RATE = ${rate};`,
  "export function netTotal(grossAmount) {",
  "  return grossAmount / (1 + VAT_RATE);",
  "}",
];

describe.each(DIALECTS)("%s", (_name, begin) => {
  function begun() {
    const agent = begin();
    agent.t.prompt("Fix the tax.");
    agent.read("src/tax.ts", taxAt(0.19));
    return agent;
  }
  const textOf = (brief, path = "src/tax.ts") =>
    parse(brief)
      .blocks.find(({ label }) => label === `File \`${path}\`:`)
      ?.text.split("\n")
      .slice(1);

  test("an edit is applied to the file's one text", () => {
    const { t, edit } = begun();
    edit("src/tax.ts", taxAt(0.19)[0], "0.19", "0.23");
    expect(textOf(briefOf(t))).toEqual(taxAt(0.23));
  });

  test("a later reading replaces an earlier one", () => {
    const { t, read } = begun();
    read("src/tax.ts", taxAt(0.23));
    expect(textOf(briefOf(t))).toEqual(taxAt(0.23));
  });

  test("a file of the same name in another package is another file", () => {
    const { t, write } = begun();
    write("web/src/tax.ts", ["export const noTax = true;"]);
    expect(textOf(briefOf(t))).toEqual(taxAt(0.19));
  });

  test("what the working tree no longer has is left out, and its file is named", () => {
    const { t } = begun();
    const onDiskAt = (rate) =>
      briefOf(t, 20_000, { onDisk: new Map([["/project/src/tax.ts", taxAt(rate).join("\r\n")]]) });
    expect(onDiskAt(0.19)).toBe(briefOf(t));
    expect(onDiskAt(0.23)).toMatch(/Changed on disk .*: `src\/tax.ts`/);
    expect(onDiskAt(0.23)).not.toMatch(/0\.19|0\.23/);
  });

  test("no value of an env file is quoted, and a sample's are", () => {
    const { t, read, run, write } = begun();
    read(".env", ["DATABASE_PASSWORD=read_value"]);
    run("grep PASSWORD .env.local", "DATABASE_PASSWORD=grepped_value");
    write("deploy/prod.env", ["DATABASE_PASSWORD=written_value"]);
    read(".env.example", ["DATABASE_PASSWORD=sample_value"]);
    expect(briefOf(t).match(/\w+_value/g)).toEqual(["sample_value"]);
  });
});

import type { Adapter } from "../agents/adapter.ts";
import { fields, isFields, items } from "../system/json.ts";
import { readJsonc } from "../system/syntax-json.ts";
import { type ConfigFile, fileSchema, jsonSchema } from "./schema.ts";

export interface Parsed {
  /** The keys that are in order. */
  values: ConfigFile;
  problems: string[];
}

type Path = readonly PropertyKey[];

const valueAt = (root: unknown, path: Path): unknown => path.reduce((value, key) => fields(value)[String(key)], root);

/** The full names of all keys under a part of the JSON Schema. */
function keysIn(schema: unknown, prefix = ""): string[] {
  return Object.entries(fields(fields(schema).properties)).flatMap(([key, child]) => [
    prefix + key,
    ...keysIn(child, `${prefix}${key}.`),
  ]);
}

function mendForUnknown(parent: Path, key: string, adapters: readonly Adapter[]): string {
  const known = keysIn(jsonSchema(adapters));
  const prefix = parent.map((part) => `${String(part)}.`).join("");
  const letters = (name: string): string => name.toLowerCase().replace(/[^a-z]/g, "");
  const elsewhere = known.filter((name) => letters(name.slice(name.lastIndexOf(".") + 1)) === letters(key));
  const nearby = elsewhere.filter((name) => name.startsWith(prefix));
  if (elsewhere.length > 0) return `Did you mean ${(nearby.length > 0 ? nearby : elsewhere).join(" or ")}?`;
  const siblings = known.filter((name) => name.startsWith(prefix)).map((name) => name.slice(prefix.length));
  return `Remove it, or use one of: ${siblings.filter((name) => !/[.$]/.test(name)).join(", ")}.`;
}

/** Reads a config file, with or without comments. A wrong key is reported and left out, and the others still count. */
export function parseConfig(text: string, file: string, adapters: readonly Adapter[]): Parsed {
  if (text.includes("\0")) return { values: {}, problems: [`${file} is not UTF-8 text. Save it as UTF-8.`] };
  const { value: json, fault } = readJsonc(text);
  if (fault) return { values: {}, problems: [`${file}, ${fault}. Mend that line.`] };
  if (!isFields(json)) return { values: {}, problems: [`${file} must hold an object, such as {"schemaVersion": 1}.`] };

  const schema = fileSchema(adapters);
  const problems = new Map<string, string>();
  for (const issue of schema.safeParse(json).error?.issues ?? []) {
    const unknown = issue.code === "unrecognized_keys" ? items(issue.keys).map(String) : [];
    for (const path of unknown.length > 0 ? unknown.map((key) => [...issue.path, key]) : [issue.path]) {
      const name = path.join(".");
      const what =
        unknown.length > 0
          ? `is not a setting. ${mendForUnknown(issue.path, String(path.at(-1)), adapters)}`
          : `is ${JSON.stringify(valueAt(json, path))}, but must be ${issue.message}.`;
      if (!problems.has(name)) problems.set(name, `${file}: ${name} ${what}`);
      Reflect.deleteProperty(fields(valueAt(json, path.slice(0, -1))), String(path.at(-1)));
    }
  }
  return { values: schema.safeParse(json).data ?? {}, problems: [...problems.values()] };
}

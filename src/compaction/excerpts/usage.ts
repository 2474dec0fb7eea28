import type { Source } from "../digest/evidence.ts";
import type { Table } from "./table.ts";

/** What a use counts for after `age` calls. It falls fast at first and then ever slower, as the chance of reuse does. */
const fade = (age: number, calls: number): number => calls / (calls + age);

/** How each distinct line and name has been used. A use is counted once for each source, and fades with age. */
export interface Usage {
  /** Where to quote a line from: its newest occurrence in a source that still holds. -1 if there is none. */
  source: Int32Array;
  index: Int32Array;
  lineUses: Float32Array;
  /** The part of that in which it was only shown to the agent, and the part in which the agent ran it. */
  lineShown: Float32Array;
  lineRun: Float32Array;
  /** Every occurrence, also several in one source. */
  lineRepeats: Float32Array;
  nameUses: Float32Array;
  nameShown: Float32Array;
  /** The same as `nameUses`, fading much faster. */
  nameLately: Float32Array;
  /** The distinct lines that a name is in, and the newest of them. */
  nameLines: Float32Array;
  nameLine: Int32Array;
}

export function usageOf(table: Table, step: number, isSuperseded: readonly boolean[]): Usage {
  const { names, firstName } = table;
  const perLine = (): Float32Array => new Float32Array(table.keys.length);
  const perName = (): Float32Array => new Float32Array(table.nameNumbers.size);
  const usage: Usage = {
    source: new Int32Array(table.keys.length).fill(-1),
    index: new Int32Array(table.keys.length),
    lineUses: perLine(),
    lineShown: perLine(),
    lineRun: perLine(),
    lineRepeats: perLine(),
    nameUses: perName(),
    nameShown: perName(),
    nameLately: perName(),
    nameLines: perName(),
    nameLine: new Int32Array(table.nameNumbers.size),
  };
  const { source: sourceOf, index: indexOf, lineUses, lineShown, lineRun, lineRepeats } = usage;
  const { nameUses, nameShown, nameLately, nameLines, nameLine } = usage;
  /** One more than the last source that each was counted for. */
  const lineCounted = new Int32Array(table.keys.length);
  const nameCounted = new Int32Array(table.nameNumbers.size);

  table.lines.forEach((lines, at) => {
    const { kind, step: then } = table.sources[at] as Source;
    const quick = fade(step - then, 20);
    const slow = fade(step - then, 40);
    const lately = fade(step - then, 6) ** 2;
    const shown = kind === "file" || kind === "output" ? 1 : 0;
    const run = kind === "command" || kind === "input" ? quick : 0;
    const quotable = isSuperseded[at] ? -1 : at;
    for (let index = 0; index < lines.length; index += 1) {
      const line = lines[index] as number;
      const counted = lineCounted[line];
      lineRepeats[line] = (lineRepeats[line] as number) + slow;
      if (counted === at + 1) continue;
      lineCounted[line] = at + 1;
      lineUses[line] = (lineUses[line] as number) + quick;
      lineShown[line] = (lineShown[line] as number) + quick * shown;
      lineRun[line] = (lineRun[line] as number) + run;
      if (sourceOf[line] === -1) {
        sourceOf[line] = quotable;
        indexOf[line] = index;
      }
      for (let place = firstName[line] as number; place < (firstName[line + 1] as number); place += 1) {
        const name = names[place] as number;
        if (counted === 0) nameLines[name] = (nameLines[name] as number) + slow;
        if (nameCounted[name] === at + 1) continue;
        if (nameCounted[name] === 0) nameLine[name] = line;
        nameCounted[name] = at + 1;
        nameUses[name] = (nameUses[name] as number) + slow;
        nameShown[name] = (nameShown[name] as number) + slow * shown;
        nameLately[name] = (nameLately[name] as number) + lately;
      }
    }
  });
  return usage;
}

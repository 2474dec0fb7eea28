import { megabytes } from "../history/text.ts";
import type { Watcher } from "../recall/refresh.ts";
import { warn } from "./output.ts";
import { bar, draw } from "./progress.ts";

/** Less is over before anyone could read the line. */
const WORTH_SHOWING_BYTES = 8 << 20;

/** Shows a long job on stderr: as a bar on a terminal, and elsewhere as a line for each fifth. */
export function watcher(): Watcher & Disposable {
  let last = "";
  const wipe = (): void => {
    if (last) draw("");
  };
  return {
    warn(text) {
      wipe();
      warn(text);
    },
    progress(what, bytes, of) {
      if (of < WORTH_SHOWING_BYTES) return;
      const share = Math.min(1, bytes / of);
      const { isTTY } = process.stderr;
      const line = isTTY
        ? `${what} ${bar(share)} ${Math.floor(share * 100)}% of ${megabytes(of)}`
        : `${what}: ${Math.floor(share * 5) * 20}% of ${megabytes(of)}`;
      if (line !== last) (isTTY ? draw : warn)(line);
      last = line;
    },
    [Symbol.dispose]: wipe,
  };
}

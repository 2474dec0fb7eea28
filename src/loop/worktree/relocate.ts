import {
  globSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  rmSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { basename, dirname, isAbsolute, join, relative, resolve } from "node:path";
import { UserError } from "../../system/errors.ts";
import { isWithin, realOf } from "../../system/repository-identity.ts";

// Installed packages name the checkout that they were installed in: in links, launchers and editable installs.

const NAMES_PLACES =
  /\/\.?bin\/[^/]+$|\.(?:pth|egg-link)$|editable[^/]*\.py$|\/(?:direct_url\.json|pyvenv\.cfg|\.modules\.yaml|\.pnpm-workspace-state[^/]*)$/;
const LARGEST_BYTES = 2 << 20;

export class CannotProvide extends UserError {
  constructor(why: string) {
    super(`A worktree cannot be made ready: ${why}.`, {
      hint: "Give a command that does it with --setup, or use --in-place.",
      exitCode: 2,
    });
  }
}

/** Folders, and where their copies are. The first that holds a path counts. */
export type Moves = readonly (readonly [from: string, to: string])[];

function movedPath(path: string, moves: Moves): string | undefined {
  // The last part may be a link out of the checkout, as to the system's Python, and an earlier one a link into it.
  for (const real of [join(realOf(dirname(path)), basename(path)), realOf(path)])
    for (const [from, to] of moves) if (isWithin(real, from)) return join(to, relative(from, real));
  return undefined;
}

function movedText(text: string, moves: Moves): string {
  const known = moves.map(([from]) => `${RegExp.escape(from)}(?![\\w.-])`).join("|");
  const paths = new RegExp(`(?<=^|[\\s"'=:!]|file://)(?:${known}|/[^/\\s"':;][^\\s"':;]*)`, "g");
  return text.replace(paths, (path) => movedPath(path, moves) ?? path);
}

/** Makes the folder `copy` refer to the copies of whatever `original` refers to. */
export function relocate(original: string, copy: string, moves: Moves): void {
  for (const entry of readdirSync(copy, { recursive: true, withFileTypes: true })) {
    const path = join(entry.parentPath, entry.name);
    if (entry.isSymbolicLink()) {
      const link = readlinkSync(path);
      const target = resolve(original, relative(copy, entry.parentPath), link);
      if (!isAbsolute(link) && isWithin(target, original)) continue;
      rmSync(path);
      symlinkSync(movedPath(target, moves) ?? target, path);
    } else if (entry.isFile() && NAMES_PLACES.test(path) && statSync(path).size < LARGEST_BYTES) {
      const text = readFileSync(path, "utf8");
      if (text.includes("\0")) {
        if (moves.some(([from]) => text.includes(`${from}/`)))
          throw new CannotProvide(`${join(original, relative(copy, path))} is compiled, and names your checkout`);
      } else if (!path.includes("/node_modules/") || !path.includes("/bin/")) {
        const moved = movedText(text, moves);
        if (moved !== text) writeFileSync(path, moved);
      }
    }
  }
}

/** An active Python environment outside the checkout is not copied, and must not import the checkout's code. */
export function refuseEditableIn(environment: string | undefined, top: string): void {
  if (!environment || isWithin(realOf(environment), top)) return;
  const pointers = globSync("lib/*/site-packages/{*.pth,*.egg-link,*editable*.py}", { cwd: environment });
  const leadsHere = (text: string): boolean => movedText(text, [[top, "/elsewhere"]]) !== text;
  if (pointers.some((path) => leadsHere(readFileSync(join(environment, path), "utf8"))))
    throw new CannotProvide(`${environment} has your checkout installed as editable, so a check would test that`);
}

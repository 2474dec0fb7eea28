import { existsSync } from "node:fs";
import { delimiter, join, relative } from "node:path";
import { isWithin, realOf } from "../../system/repository-identity.ts";
import { withoutGitPlaces } from "../git/git-folder.ts";

/** These tell a program where code is, so in a worktree they must not lead to the user's checkout. */
const LEADS_TO_CODE =
  /^(?:PATH|PWD|VIRTUAL_ENV|UV_PROJECT_ENVIRONMENT|INIT_CWD|BUNDLE_GEMFILE|(?:PYTHON|NODE_|CLASS|GO|MYPY)PATH|PERL5LIB|RUBYLIB)$/;

/** The variables for commands in the working tree `to`, of a user who works in `from`. */
export function variablesFor(variables: NodeJS.ProcessEnv, from: string, to: string): NodeJS.ProcessEnv {
  const moved = (name: string, path: string): string => {
    const real = path.startsWith("/") ? realOf(path) : "";
    if (!isWithin(real, from) || isWithin(real, to)) return path;
    const there = join(to, relative(from, real));
    // A folder of programs may be ignored and not copied, and is then still needed.
    return name === "PATH" && !existsSync(there) ? path : there;
  };
  const entries = Object.entries(withoutGitPlaces(variables)).map(([name, value = ""]) => [
    name,
    LEADS_TO_CODE.test(name)
      ? value
          .split(delimiter)
          .map((path) => moved(name, path))
          .join(delimiter)
      : value,
  ]);
  return Object.fromEntries(entries);
}

import { resolve } from "node:path";
import { loadCompanion } from "../../../loop/cluster/companion.ts";
import type { Server } from "../../../loop/cluster/contract.ts";
import { remoteOf } from "../../../loop/cluster/mirror.ts";
import { idOf } from "../../../loop/cluster/place.ts";
import type { Remote } from "../../../loop/cluster/remote.ts";
import { deploymentOf } from "../../../loop/state/deployed.ts";
import type { Folder } from "../../../loop/state/folder.ts";
import type { Environment } from "../../../system/environment.ts";
import { usageError } from "../../../system/errors.ts";
import { distFolder } from "../../../system/launcher.ts";
import { SERVER_VARIABLES, type ServerFlags } from "../server.ts";

export const USUAL_QUEUE = "evs";

export interface Reached {
  server: Server;
  /** What finds the same server again from any folder and shell, given the key. */
  settings: Record<string, string>;
}

/** Flags come before what a deployment `remembered`, and that before variables and profiles. */
export function reach(env: Environment, flags: ServerFlags, remembered: Record<string, string> = {}): Reached {
  const companion = loadCompanion(distFolder());
  const isElsewhere = flags.profile || (flags.temporal && flags.temporal !== remembered.TEMPORAL_ADDRESS);
  const variables: Record<string, string> = {};
  for (const [name, value] of Object.entries({ ...env.variables, ...(!isElsewhere && remembered) }))
    if (value) variables[name] = value;
  const settings: Record<string, string> = {};
  for (const [flag, name] of Object.entries(SERVER_VARIABLES)) {
    const value = flags[flag as keyof ServerFlags]?.toString() ?? variables[name];
    if (value === undefined) continue;
    variables[name] = /_(?:PATH|FILE)$/.test(name) ? resolve(value) : value;
    if (flag !== "apiKey") settings[name] = variables[name];
  }
  const server = companion.serverOf(variables);
  if (!server)
    throw usageError(
      "No Temporal server is named.",
      "Pass --temporal HOST:PORT, or set TEMPORAL_ADDRESS or a profile.",
    );
  return { server, settings: { ...settings, TEMPORAL_ADDRESS: server.address, TEMPORAL_NAMESPACE: server.namespace } };
}

/** The server, remote and schedule of the loop in a folder. */
export async function locate(folder: Folder, flags: ServerFlags): Promise<Reached & { remote: Remote; id: string }> {
  const known = deploymentOf(folder);
  const reached = reach(folder.env, flags, known?.server);
  const remote = await remoteOf(folder, known?.place);
  return { ...reached, remote, id: idOf(remote.place) };
}

export const nameOf = ({ address, namespace }: Server): string =>
  namespace === "default" ? address : `${address} (${namespace})`;

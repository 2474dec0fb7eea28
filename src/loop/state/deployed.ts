import { join } from "node:path";
import { usageError } from "../../system/errors.ts";
import type { Place } from "../cluster/contract.ts";
import type { Folder } from "./folder.ts";

// The little that a local tick knows of loops on many machines.

const DEPLOYED = "deployed.json";
const CLONE = "clone.json";

export interface Deployment {
  place: Place;
  /** Temporal's variables that lead to its server, without any key. */
  server: Record<string, string>;
}

export const deploymentOf = ({ store }: Folder): Deployment | undefined => store.read<Deployment>(DEPLOYED);

export function setDeployment({ store }: Folder, deployment: Deployment | undefined): void {
  if (deployment) store.write(DEPLOYED, deployment);
  else store.remove(DEPLOYED);
}

export function refuseIfDeployed(folder: Folder): void {
  const address = deploymentOf(folder)?.server.TEMPORAL_ADDRESS;
  if (address)
    throw usageError(
      `This loop is deployed to Temporal at ${address}, and a tick here would collide with the workers'.`,
      `To take it back: evs loop deploy --remove, then git pull. If that server is gone, delete ${join(folder.store.folder, DEPLOYED)}.`,
    );
}

/** In a worker's clone it is the worker that pushes, whatever loop.json says. */
export const isClone = ({ store }: Folder): boolean => store.read(CLONE) !== undefined;

export function markAsClone(folder: Folder): void {
  if (!isClone(folder)) folder.store.write(CLONE, {});
}

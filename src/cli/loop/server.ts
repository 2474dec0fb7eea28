import type { Command, OptionValues } from "@commander-js/extra-typings";
import { deploymentOf } from "../../loop/state/deployed.ts";
import type { Folder } from "../../loop/state/folder.ts";

/** The flags that name a server, each with the variable of Temporal's that it stands for. */
export const SERVER_VARIABLES = {
  temporal: "TEMPORAL_ADDRESS",
  namespace: "TEMPORAL_NAMESPACE",
  profile: "TEMPORAL_PROFILE",
  configFile: "TEMPORAL_CONFIG_FILE",
  apiKey: "TEMPORAL_API_KEY",
  tls: "TEMPORAL_TLS",
  tlsCaPath: "TEMPORAL_TLS_SERVER_CA_CERT_PATH",
  tlsCertPath: "TEMPORAL_TLS_CLIENT_CERT_PATH",
  tlsKeyPath: "TEMPORAL_TLS_CLIENT_KEY_PATH",
  tlsServerName: "TEMPORAL_TLS_SERVER_NAME",
} as const;

export type ServerFlags = { [flag in keyof typeof SERVER_VARIABLES]?: string | true };

/** But for the first, they are named as in the `temporal` command. */
export const withServerOptions = <Args extends unknown[], Options extends OptionValues>(
  command: Command<Args, Options>,
) =>
  command
    .optionsGroup("Temporal (also from TEMPORAL_* variables and profiles):")
    .option("--temporal <address>", "the server, as host:port")
    .option("--namespace <name>", "its namespace (default)")
    .option("--profile <name>", "a profile of temporal.toml")
    .option("--config-file <path>", "where that file is")
    .option("--api-key <key>", "better given as TEMPORAL_API_KEY, which ps does not show")
    .option("--tls", "use TLS, as a key or any flag below also does")
    .option("--tls-ca-path <path>", "the server's CA certificate")
    .option("--tls-cert-path <path>", "the client's certificate")
    .option("--tls-key-path <path>", "the client's private key")
    .option("--tls-server-name <name>", "the name in the server's certificate")
    .optionsGroup("Options:");

/** Whether a command is meant for a deployed loop. Variables alone do not make it so. */
export const isRemote = (folder: Folder, flags: ServerFlags): boolean =>
  Object.keys(SERVER_VARIABLES).some((flag) => flag in flags) || deploymentOf(folder) !== undefined;

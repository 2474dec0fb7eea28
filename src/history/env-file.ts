import { posix } from "node:path";

const ENV_FILE = /^(?:\.env(?:[._-].*)?|.+\.env|\.envrc|\.dev\.vars|\.secrets)$/;
const SAMPLE = /example|sample|template|\.dist$/i;

/** Whether a path names a file of secret variables, and not a sample of one. */
export const isEnvFile = (path: string): boolean =>
  !path.endsWith("/") && ENV_FILE.test(posix.basename(path)) && !SAMPLE.test(posix.basename(path));

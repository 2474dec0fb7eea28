/** Words that stand where a password would, in manuals and in set-ups for development. */
const WORDS =
  "a|admin|an|api|app|auth|bar|be|change|changed|client|database|db|default|demo|dev|development|dummy|example|fake|foo|goes|guest|here|in|insecure|" +
  "is|it|jwt|key|local|mariadb|me|minio|modified|mongo|mongodb|my|mysql|name|not|pass|passwd|password|placeholder|please|postgres|postgresql|" +
  "prod|production|pw|pwd|rabbit|rabbitmq|random|redis|replace|root|sample|secret|secure|some|string|strong|super|test|testing|the|this|to|token|user|very|with|x{3}|your";
const OF_WORDS = new RegExp(`^(?:(?:${WORDS})[-_ .]?)+(?:x{1,2}|1(?:2(?:3(?:4(?:56?)?)?)?)?)?!?$`, "i");
/** A variable, a template's field, or a mask. A generated password can start with any of these signs, so one is not enough. */
const STANDS_FOR =
  /^(?:\$[{(]|\$[A-Z_][A-Z\d_]*$|\{\{|\{.*\}$|<.*>$|\[.*\]$|%s$|%\(|#\{|\*+$|\.{3}$)|^your[-_]|[-_]here$/;

export const isPlaceholder = (value: string): boolean =>
  value.length < 80 && (STANDS_FOR.test(value) || OF_WORDS.test(value));

import type { Session } from "../agents/agent.ts";
import type { Config } from "../config/load.ts";
import { type Settings, settingsFor } from "../config/settings.ts";
import { Store } from "../state/store.ts";
import type { Environment } from "../system/environment.ts";

/** A session with all that working on it takes. */
export interface SessionHandle {
  session: Session;
  store: Store;
  settings: Settings;
  env: Environment;
}

export function handleOf(session: Session, config: Config, env: Environment): SessionHandle {
  return { session, store: new Store(env, session.id), settings: settingsFor(config, session.agent), env };
}

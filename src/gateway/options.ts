import type { ToolDefinition } from "../toolkit/define.ts";

export interface GatewayOptions {
  /** By default `MUSTER_HOME`, or `~/.muster`. */
  home?: string;
  /** The environment of workers; by default this process's. */
  env?: Record<string, string | undefined>;
  /** Dynamic tools of your own, beside Muster's. */
  tools?: ToolDefinition[];
}

export interface Gateway {
  url: string;
  home: string;
  /** The owner's token. */
  token: string;
  /** Resolves once the gateway has closed, by `close` or by `muster stop`. */
  closed: Promise<void>;
  /** Stops the workers' processes too, unless `keepWorkers` leaves them and their turns to the next gateway. */
  close(options?: { keepWorkers?: boolean }): Promise<void>;
}

import { Agent, request, type IncomingMessage, type RequestOptions } from "node:http";
import { codeOf, messageOf, MusterError, type Failure } from "../protocol/errors.ts";
import { pathOf } from "../protocol/paths.ts";
import { awaitGateway, findGateway, launchGateway, type Address } from "./locate.ts";

export interface TransportOptions {
  home: string;
  env: NodeJS.ProcessEnv;
  /** Whether to start a gateway when there is none. */
  start: boolean;
}

/** `muster restart` should be the one to start the next gateway: it has the environment that is wanted. */
const RESTART_MS = 5000;
const MOST_TRIES = 8;
const HEALTHY_MS = 1000;
const NOT_TAKEN = new Set<unknown>(["ECONNREFUSED", "gateway_closed"]);
const CUT_OFF = new Set<unknown>(["ECONNRESET", "EPIPE", "gateway_restarting"]);

/** JSON values, one a line. Only LF ends a line. */
async function* valuesOf(response: IncomingMessage): AsyncGenerator {
  let rest = "";
  for await (const chunk of response.setEncoding("utf8") as AsyncIterable<string>) {
    const lines = chunk.split("\n");
    lines[0] = rest + lines[0];
    rest = lines.pop() ?? "";
    for (const line of lines) {
      const value = JSON.parse(line) as { error?: Failure };
      // A run has an `error` too, but never alone.
      if (value.error && Object.keys(value).length === 1) throw new MusterError(value.error.code, value.error.message);
      yield value;
    }
  }
}

/** Calls to the gateway of one home, over HTTP, across its restarts. */
export class Transport {
  readonly #options: TransportOptions;
  readonly #agent = new Agent({ keepAlive: true });
  /** A kept socket may have been closed unnoticed, which would leave the effect of a call in doubt. */
  readonly #freshAgent = new Agent();
  #address: Promise<Address> | undefined;
  #isClosed = false;

  constructor(options: TransportOptions) {
    this.#options = options;
  }

  address(): Promise<Address> {
    return this.#address ?? this.#locate(async () => findGateway(this.#options.home) ?? this.#launch());
  }

  /** The reply's values. A call that was cut off is only made again when `isRepeatable`; `input` is asked for anew. */
  async *call(operation: string, input: () => unknown, isRepeatable: boolean, signal?: AbortSignal): AsyncGenerator {
    for (let tries = 1; ; tries++) {
      if (this.#isClosed) throw new MusterError("client_closed", "This connection to the gateway was closed.");
      const located = this.address();
      const address = await located;
      const began = Date.now();
      try {
        for await (const value of valuesOf(
          await this.#post(address, operation, input(), {
            signal,
            agent: isRepeatable ? this.#agent : this.#freshAgent,
          }),
        )) {
          tries = 0;
          yield value;
        }
        return;
      } catch (cause) {
        const code = codeOf(cause);
        signal?.throwIfAborted();
        if (this.#isClosed) continue;
        if (!NOT_TAKEN.has(code) && !CUT_OFF.has(code)) throw cause;
        // A long wait may outlive any number of gateways.
        if (Date.now() - began > HEALTHY_MS) tries = 0;
        if (tries >= MOST_TRIES || (CUT_OFF.has(code) && !isRepeatable)) {
          this.#address = undefined;
          throw new MusterError(
            "gateway_disconnected",
            `The gateway went away during ${operation} (${messageOf(cause)}), which may or may not have taken effect.`,
            { cause },
          );
        }
        if (this.#address === located) void this.#locate(() => this.#successorOf(address, code));
      }
    }
  }

  close(): void {
    this.#isClosed = true;
    this.#agent.destroy();
    this.#freshAgent.destroy();
  }

  #locate(find: () => Promise<Address>): Promise<Address> {
    this.#address = find();
    this.#address.catch(() => (this.#address = undefined));
    return this.#address;
  }

  async #successorOf(gone: Address, code: unknown): Promise<Address> {
    const { home } = this.#options;
    if (code === "gateway_restarting" || code === "gateway_closed") await awaitGateway(home, gone, RESTART_MS);
    const present = findGateway(home);
    const isWorthTrying = present && (code !== "ECONNREFUSED" || present.publishedAt !== gone.publishedAt);
    return isWorthTrying ? present : this.#launch(gone);
  }

  #launch(gone?: Address): Promise<Address> {
    const { home, env, start } = this.#options;
    if (start) return launchGateway(home, env, gone);
    throw new MusterError("gateway_not_running", `No gateway is running for ${home}. \`muster serve\` starts one.`);
  }

  #post({ url, token }: Address, operation: string, input: unknown, options: RequestOptions): Promise<IncomingMessage> {
    return new Promise((resolve, reject) => {
      const headers = { authorization: `Bearer ${token}`, "content-type": "application/json" };
      request(url + pathOf(operation), { method: "POST", headers, ...options }, resolve)
        .on("error", reject)
        .end(JSON.stringify(input));
    });
  }
}

import { fork } from "node:child_process";
import { statSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { MusterError, type Failure } from "../protocol/errors.ts";
import { readText } from "../support/files.ts";
import { codexHome, layoutOf } from "../support/paths.ts";

export interface Address {
  pid: number;
  url: string;
  token: string;
  /** Tells two gateways apart even when one process ran both. */
  publishedAt: number;
}

const START_MS = 30_000;
const LOCK_RETRY_MS = 1000;
const POLL_MS = 10;

export function isAlive(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}

/** The gateway that this home names, if its process exists. */
export function findGateway(home: string): Address | undefined {
  const layout = layoutOf(home);
  try {
    const { pid, url } = JSON.parse(readText(layout.address) ?? "") as Address;
    const token = readText(layout.token)?.trim();
    return token && isAlive(pid) ? { pid, url, token, publishedAt: statSync(layout.address).mtimeMs } : undefined;
  } catch {
    return undefined;
  }
}

/** Waits for a gateway other than `gone`. */
export async function awaitGateway(home: string, gone: Address | undefined, ms: number): Promise<Address | undefined> {
  for (const deadline = Date.now() + ms; Date.now() < deadline; await sleep(POLL_MS)) {
    const address = findGateway(home);
    if (address && address.publishedAt !== gone?.publishedAt) return address;
  }
  return undefined;
}

async function spawnGateway(home: string, env: NodeJS.ProcessEnv): Promise<Failure | undefined> {
  const child = fork(new URL("gateway-daemon.cjs", import.meta.url), {
    cwd: "/",
    env: { ...env, MUSTER_HOME: home, CODEX_HOME: codexHome(env) },
    // Its garbage is small and brief, and V8 would keep 17 MB more for it.
    execArgv: ["--max-semi-space-size=2"],
    detached: true,
    stdio: ["ignore", "ignore", "ignore", "ipc"],
  });
  const failure = await new Promise<Failure | undefined>((resolve, reject) => {
    child.once("message", ({ error }: { error?: Failure }) => resolve(error));
    child.once("error", reject);
    child.once("disconnect", () =>
      resolve({ code: "gateway_crashed", message: "The gateway ended while starting. `muster serve` shows why." }),
    );
  });
  if (child.connected) child.disconnect();
  child.unref();
  return failure;
}

/** Starts a gateway in the background. When several commands race to, one wins the lock and the others use it. */
export async function launchGateway(home: string, env: NodeJS.ProcessEnv, gone?: Address): Promise<Address> {
  for (const deadline = Date.now() + START_MS; Date.now() < deadline;) {
    const failure = await spawnGateway(home, env);
    if (failure && failure.code !== "gateway_running") throw new MusterError(failure.code, failure.message);
    // The lock's holder may also be a gateway that is closing, so its lock is tried again after a while.
    const address = await awaitGateway(home, gone, LOCK_RETRY_MS);
    if (address) return address;
  }
  throw new MusterError(
    "gateway_unreachable",
    `A gateway holds ${home} but does not answer. Its log is ${layoutOf(home).log}.`,
  );
}

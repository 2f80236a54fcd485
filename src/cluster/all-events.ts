import { once, setMaxListeners } from "node:events";
import { PassThrough } from "node:stream";
import { codeOf } from "../protocol/errors.ts";
import type { Output } from "../protocol/operations.ts";
import type { Table } from "../support/records.ts";
import type { Directory } from "./directory.ts";
import type { Peers } from "./peers.ts";
import { pause } from "./waiting.ts";

type Events = AsyncIterable<Output<"events.follow">>;

const RETRY_MS = 1000;
const LOOK_FOR_NODES_MS = 5000;

/**
 * This node's events, merged with those of every other node from now on. A node that comes back goes on where it
 * was cut off.
 */
export async function followAllNodes(
  peers: Peers,
  directory: Directory,
  input: Table,
  caller: AbortSignal,
): Promise<Events> {
  const leaving = new AbortController();
  const signal = AbortSignal.any([caller, leaving.signal]);
  const merged = new PassThrough({ objectMode: true, signal });
  // Each node listens to both.
  setMaxListeners(0, signal, merged);
  merged.on("error", () => {}).once("close", () => leaving.abort());
  const put = (event: unknown): unknown => merged.write(event) || once(merged, "drain", { signal });
  const latestOf = async (node: string): Promise<number> =>
    (await peers.call(node, "gateway.status", {}, { signal })).seq;

  async function followOther(node: string, start: number | undefined): Promise<void> {
    for (let after = start; !signal.aborted; await pause(RETRY_MS, signal)) {
      try {
        after ??= await latestOf(node);
        for await (const event of (await peers.run(node, "events.follow", { after }, { signal })) as Events) {
          await put(event);
          after = event.seq;
        }
      } catch (error) {
        // Another home has taken the node's name.
        if (codeOf(error) === "unknown_seq") after = undefined;
      }
    }
  }

  const followed = new Set<string>();
  async function addNodes(): Promise<void> {
    const others = (await directory.nodes()).nodes.slice(1).filter((node) => !followed.has(node));
    for (const node of others) followed.add(node);
    await Promise.all(
      others.map(
        async (node) => void followOther(node, await peers.briefly(node, latestOf(node)).catch(() => undefined)),
      ),
    );
  }

  const own = (await peers.run(peers.self, "events.follow", input, { signal })) as Events;
  await addNodes();
  (async () => {
    for await (const event of own) await put(event);
  })().catch((error: unknown) => merged.destroy(error as Error));
  void (async () => {
    for (await pause(LOOK_FOR_NODES_MS, signal); !signal.aborted; await pause(LOOK_FOR_NODES_MS, signal))
      await addNodes();
  })();
  return merged;
}

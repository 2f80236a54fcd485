import { MusterError } from "../protocol/errors.ts";
import { someOf } from "../support/text.ts";
import type { Directory } from "./directory.ts";
import type { Peers } from "./peers.ts";

const REMEMBERED = 10_000;

/** Finds the node that holds a run, a receipt, an approval, a report or a job. An id is the same on every node. */
export class Locator {
  readonly #peers: Peers;
  readonly #directory: Directory;
  readonly #homes = new Map<string, string>();

  constructor(peers: Peers, directory: Directory) {
    this.#peers = peers;
    this.#directory = directory;
  }

  /** For a run, which never moves: following it then takes no search. */
  remember(runId: string, node: string): void {
    if (node === this.#peers.self) return;
    this.#homes.set(runId, node);
    for (const oldest of this.#homes.keys()) {
      if (this.#homes.size <= REMEMBERED) break;
      this.#homes.delete(oldest);
    }
  }

  async nodeOf(id: string): Promise<string> {
    return this.#homes.get(id) ?? (await this.nodesOf([id])).get(id) ?? this.#peers.self;
  }

  /** Leaves out an id that no node has. Throws if a node that may have it cannot be asked. */
  async nodesOf(ids: string[]): Promise<Map<string, string>> {
    const found = new Map<string, string>();
    const missing = (): string[] => ids.filter((id) => !found.has(id));
    const search = async (node: string): Promise<void> => {
      const held = await this.#peers.ask(node, "held.list", { ids: missing() });
      for (const id of held.ids) if (!found.has(id)) found.set(id, node);
    };
    await search(this.#peers.self);
    if (missing().length === 0) return found;

    const { nodes, warnings } = await this.#directory.nodes();
    const unasked: string[] = [];
    await new Promise((done) => {
      const searches = nodes.slice(1).map((node) =>
        search(node).then(
          () => missing().length === 0 && done(undefined),
          () => unasked.push(node),
        ),
      );
      void Promise.all(searches).then(done);
    });
    if (missing().length === 0 || unasked.length + warnings.length === 0) return found;
    const why = unasked.length > 0 ? [`Node ${someOf(unasked.sort())} cannot be reached.`] : [];
    throw new MusterError(
      "node_unreachable",
      [`No node that answers has ${someOf(missing())}.`, ...why, ...warnings].join(" "),
    );
  }
}

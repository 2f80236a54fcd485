import { isDeepStrictEqual } from "node:util";
import { Signal } from "../support/signal.ts";
import { commandsOn } from "./commands.ts";
import type { Connection } from "./connection.ts";
import { LiveCatalog } from "./live-catalog.ts";
import { FULL_ACCESS } from "./permissions.ts";
import type { Notification, v2 } from "./protocol.ts";
import { approvalPolicyOf, profileOf, type Settings } from "./settings.ts";

export type Turn = Pick<v2.Turn, "id" | "status" | "items" | "error">;

/** What else the thread's process holds right now. */
export interface Company {
  /** The thread or one of its sub-agents is in a turn. */
  isBusy: boolean;
  isLoaded: boolean;
  foreignRoots: string[];
}

const INTERRUPT_MS = 5000;
const RECENT_TURNS = 5;

interface UserMessage {
  text: string;
  images?: string[];
  outputSchema?: object;
}

function inputOf({ text, images = [] }: UserMessage): v2.UserInput[] {
  return [{ type: "text", text, text_elements: [] }, ...images.map((url) => ({ type: "image" as const, url }))];
}

/** The turn in which the model was given the message with this client id. */
export function findMessage(turns: Turn[], clientId: string): Turn | undefined {
  return turns.find(({ items }) => items.some((item) => item.type === "userMessage" && item.clientId === clientId));
}

/** One root thread of an app-server, and everything that Muster asks of it. */
export class Thread {
  readonly connection: Connection;
  readonly id: string;
  readonly model: string;
  readonly catalog: LiveCatalog;
  /** Raised when any thread of the process starts or ends a turn, and when the connection closes. */
  readonly changed = new Signal();
  settings: Settings;
  approvalPolicy: v2.AskForApproval;
  /**
   * It was given full access after a denial, which Codex keeps for as long as the thread is loaded. The sandbox that
   * results makes folders in `/`, and so fails every turn of a user who may not.
   */
  keepsOldDenial = false;
  readonly #cwd: string;
  #isActive: boolean;
  readonly #otherTurns = new Map<string, string>();

  constructor(connection: Connection, opened: v2.ThreadStartResponse, settings: Settings, announced: Iterable<string>) {
    this.connection = connection;
    this.id = opened.thread.id;
    this.model = opened.model;
    this.settings = settings;
    this.approvalPolicy = opened.approvalPolicy;
    this.#cwd = opened.cwd;
    this.#isActive = opened.thread.status.type === "active";
    this.catalog = new LiveCatalog(connection, this.id, settings, announced);
    connection.on("notification", (notification) => this.#track(notification));
    connection.on("close", () => this.changed.raise());
  }

  get isActive(): boolean {
    return this.#isActive;
  }

  /** No thread of the process is known to be in a turn. */
  get isQuiet(): boolean {
    return !this.#isActive && this.#otherTurns.size === 0;
  }

  /** Only for an idle thread: on an active one, Codex steers the turn in progress. */
  async startTurn(message: UserMessage, clientUserMessageId: string): Promise<string> {
    const outputSchema = message.outputSchema as v2.TurnStartParams["outputSchema"];
    const params = { threadId: this.id, input: inputOf(message), outputSchema, clientUserMessageId };
    return (await this.connection.request("turn/start", params)).turn.id;
  }

  async steer(expectedTurnId: string, message: UserMessage, clientUserMessageId: string): Promise<void> {
    await this.connection.request("turn/steer", {
      threadId: this.id,
      expectedTurnId,
      input: inputOf(message),
      clientUserMessageId,
    });
  }

  /** Interrupts a turn and the sub-agents, and ends these commands, which would outlive it. */
  async interrupt(turnId: string, commandIds: ReadonlySet<string>): Promise<void> {
    const turns: [string, string][] = [[this.id, turnId], ...this.#otherTurns];
    // A turn that has just ended is refused, or on older versions never answered.
    await Promise.allSettled(
      turns.map(async ([threadId, id]) => {
        await this.connection.request("turn/interrupt", { threadId, turnId: id }, INTERRUPT_MS);
        if (threadId !== this.id)
          await this.connection.request("thread/backgroundTerminals/clean", { threadId }, INTERRUPT_MS);
      }),
    );
    for (const { itemId, processId } of await this.#terminalsOf(this.id)) {
      if (commandIds.has(itemId)) {
        await this.connection.request(
          "thread/backgroundTerminals/terminate",
          { threadId: this.id, processId },
          INTERRUPT_MS,
        );
      }
    }
  }

  async recentTurns(): Promise<Turn[]> {
    const params = { threadId: this.id, limit: RECENT_TURNS, sortDirection: "desc", itemsView: "full" } as const;
    return (await this.connection.request("thread/turns/list", params)).data;
  }

  async hasBackgroundWork(): Promise<boolean> {
    if (commandsOn(this.connection).size > 0) return true;
    const threads = await this.#loadedThreads();
    if (threads.some(({ status }) => status.type === "active")) return true;
    const terminals = await Promise.all(threads.map(({ id }) => this.#terminalsOf(id)));
    return terminals.flat().length > 0;
  }

  /** Asks Codex, and does not rely on notifications. */
  async company(): Promise<Company> {
    const threads = await this.#loadedThreads();
    const foreign = threads.filter(({ id, parentThreadId, source, ephemeral, threadSource }) => {
      const isSubAgent = Boolean(parentThreadId) || (typeof source === "object" && "subAgent" in source);
      // An attached Codex TUI starts these to name the thread. They use no tools, and stay loaded while it runs.
      const isForTitle = ephemeral && threadSource === "thread_title";
      return id !== this.id && !isSubAgent && !isForTitle;
    });
    return {
      isBusy: threads.some((thread) => thread.status.type === "active" && !foreign.includes(thread)),
      isLoaded: threads.some(({ id }) => id === this.id),
      foreignRoots: foreign.map(({ id }) => id),
    };
  }

  /** Reloads the MCP servers of every thread in the process from the config on disk. */
  async reload(settings: Settings): Promise<void> {
    await this.connection.request("config/mcpServer/reload", undefined);
    this.keepsOldDenial ||= profileOf(this.settings) !== FULL_ACCESS && profileOf(settings) === FULL_ACCESS;
    this.settings = settings;
    this.catalog.reloaded(settings);
    await this.takePermissions();
  }

  /** Gives the thread the sandbox and the approval policy of its present settings. */
  async takePermissions(): Promise<void> {
    const approvalPolicy = approvalPolicyOf(this.settings, this.#cwd, this.approvalPolicy);
    const changed = isDeepStrictEqual(approvalPolicy, this.approvalPolicy) ? {} : { approvalPolicy };
    await this.connection.request("thread/settings/update", {
      threadId: this.id,
      permissions: profileOf(this.settings),
      ...changed,
    });
    this.approvalPolicy = approvalPolicy;
  }

  async #loadedThreads(): Promise<v2.Thread[]> {
    const { data } = await this.connection.request("thread/loaded/list", {});
    const replies = await Promise.all(
      data.map((threadId) => this.connection.request("thread/read", { threadId, includeTurns: false })),
    );
    return replies.map(({ thread }) => thread);
  }

  async #terminalsOf(threadId: string): Promise<v2.ThreadBackgroundTerminal[]> {
    return (await this.connection.request("thread/backgroundTerminals/list", { threadId }, INTERRUPT_MS)).data;
  }

  #track({ method, params }: Notification): void {
    if (method === "turn/started" && params.threadId !== this.id) this.#otherTurns.set(params.threadId, params.turn.id);
    if (method !== "thread/status/changed") return;
    const isActive = params.status.type === "active";
    if (params.threadId === this.id) this.#isActive = isActive;
    else if (!isActive) this.#otherTurns.delete(params.threadId);
    this.changed.raise();
  }
}

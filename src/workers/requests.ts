import type { Connection } from "../codex/connection.ts";
import { promptOf } from "../codex/prompts.ts";
import type { Notification, ServerRequest, v2 } from "../codex/protocol.ts";
import { MusterError } from "../protocol/errors.ts";
import { digest } from "../support/ids.ts";
import type { ToolResult } from "../toolkit/define.ts";
import { failedResult, resultOf } from "../toolkit/invoke.ts";
import { isApprovedByRule } from "./owner-rules.ts";
import type { Worker } from "./worker.ts";

interface TurnCalls {
  abort: AbortController;
  inFlight: Map<string, Promise<ToolResult>>;
}

const INTERRUPTED_CALL = new MusterError(
  "uncertain",
  "The gateway stopped while this call was running, so it may or may not have had its effect. It was not run again.",
);

function replyOf({ isError, content }: ToolResult): v2.DynamicToolCallResponse {
  return {
    success: !isError,
    contentItems: content.map((part) =>
      part.type === "text"
        ? { type: "inputText", text: part.text }
        : { type: "inputImage", imageUrl: `data:${part.mimeType};base64,${part.data}` },
    ),
  };
}

/** Answers what a worker's Codex asks: Codex itself would wait for ever. */
export class RequestHandler {
  readonly #worker: Worker;
  readonly #turns = new Map<string, TurnCalls>();
  /** The turn of each open approval. */
  readonly #asked = new Map<string, string | null>();

  constructor(worker: Worker) {
    this.#worker = worker;
  }

  async answer(request: ServerRequest, connection: Connection): Promise<unknown> {
    if (request.method === "item/tool/call") return replyOf(await this.#callOnce(request.params).catch(failedResult));
    const { host, name, runs } = this.#worker;
    const prompt = promptOf(request, (itemId) => runs.current?.changesOf(itemId) ?? []);
    if (!prompt) throw new Error(`Muster does not support ${request.method}`);
    const id = this.#approvalId(request.id);
    this.#asked.set(id, "turnId" in request.params ? request.params.turnId : null);
    // In doubt, the owner is asked.
    const isApproved = await isApprovedByRule(this.#worker, request).catch(() => false);
    if (!connection.isOpen) return undefined;
    if (isApproved || !this.#asked.has(id))
      return prompt.replyTo({ decision: this.#asked.delete(id) ? "accept" : "decline" });
    const run = runs.current;
    const reply = host.approvals.ask({ id, worker: name, runId: run?.id ?? null }, prompt);
    this.#worker.quietly(() => run?.noteApprovals());
    try {
      return await reply;
    } finally {
      this.#asked.delete(id);
      this.#worker.quietly(() => run?.noteApprovals());
    }
  }

  hear({ method, params }: Notification): void {
    if (method === "serverRequest/resolved") this.#withdraw(this.#approvalId(params.requestId));
    if (method !== "turn/completed") return;
    const turnId = params.turn.id;
    for (const [id, askedIn] of this.#asked) if (askedIn === turnId) this.#withdraw(id);
    this.#turns.get(turnId)?.abort.abort(new MusterError("cancelled", "The turn has ended."));
    if (this.#turns.delete(turnId)) this.#worker.host.store.toolCalls.forgetTurn(this.#worker.id, turnId);
  }

  cancelCalls(reason: MusterError): void {
    for (const { abort } of this.#turns.values()) abort.abort(reason);
  }

  processEnded(): void {
    this.cancelCalls(new MusterError("cancelled", "The worker's process has ended."));
    this.#turns.clear();
    this.#asked.clear();
  }

  #withdraw(id: string): void {
    this.#asked.delete(id);
    this.#worker.host.approvals.withdraw(id);
  }

  /** Codex asks again with the same request id, so the approval keeps its id across gateways. */
  #approvalId(requestId: string | number): string {
    return `ask_${digest(JSON.stringify([this.#worker.id, this.#worker.record.controller, requestId])).slice(0, 12)}`;
  }

  async #callOnce({ turnId, callId, tool, arguments: input }: v2.DynamicToolCallParams): Promise<ToolResult> {
    const { host, id: workerId, caller, closing } = this.#worker;
    const turn = this.#turns.get(turnId) ?? {
      abort: new AbortController(),
      inFlight: new Map<string, Promise<ToolResult>>(),
    };
    this.#turns.set(turnId, turn);
    closing.throwIfAborted();
    const { signal } = turn.abort;
    const call = (): Promise<ToolResult> => resultOf(() => host.tools.call(tool, input, { caller, signal }));
    if (host.tools.isReadOnly(tool)) return call();

    const key = { workerId, turnId, callId };
    if (!host.store.toolCalls.begin(key)) {
      const stored = host.store.toolCalls.resultOf(key);
      if (stored !== undefined) return JSON.parse(stored) as ToolResult;
      return turn.inFlight.get(callId) ?? failedResult(INTERRUPTED_CALL);
    }
    const running = call();
    turn.inFlight.set(callId, running);
    const result = await running;
    // The reply goes first. Were the result never stored, a repeat would be told `uncertain`, and still not run.
    setImmediate(() => {
      turn.inFlight.delete(callId);
      if (!signal.aborted) this.#worker.quietly(() => host.store.toolCalls.finish(key, JSON.stringify(result)));
    });
    return result;
  }
}

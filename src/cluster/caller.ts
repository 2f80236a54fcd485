import { setTimeout as sleep } from "node:timers/promises";
import { RequestError, type Msg } from "@nats-io/transport-node";
import { codeOf, MusterError } from "../protocol/errors.ts";
import { isHarmless, isRepeatable } from "../protocol/repeatable.ts";
import { newId } from "../support/ids.ts";
import { tableOf, textOf } from "../support/records.ts";
import { within } from "../support/signal.ts";
import { HOLD_MS, type Frame, type Request } from "./callee.ts";
import type { Line, Link } from "./link.ts";
import { field, headersOf, mismatch, pieceBytes, piecesOf, PROTOCOL } from "./wire.ts";

export type Question = Omit<Request, "from">;

const ANSWER_MS = HOLD_MS + 1500;
/** Silence after which a call is given up. One that was under way sits out a restart of the node's gateway. */
const PATIENCE_MS = { new: 4000, underWay: 8000 };
/** In a row, with no answer between them. A long wait may outlast any number of gateways. */
const MOST_LOSSES = 3;
/** The node answers, and knows nothing of the call: the call was lost on its way, or the gateway is a new one. */
const LOST = "call_lost";

function unreachable(node: string, why: string): MusterError {
  return new MusterError("node_unreachable", `Node ${node} cannot be reached. ${why}`);
}

function cutOff(node: string, { operation, input }: Question): MusterError {
  const [runId, key] = [textOf(tableOf(input).runId), textOf(tableOf(input).key)];
  if (isHarmless(operation))
    return unreachable(
      node,
      `It does not answer.${runId ? ` Once it is back, \`muster wait ${runId}\` goes on.` : ""}`,
    );
  const advice = key ? `Sent again with the key ${key}, it runs only once.` : "Look before you repeat it.";
  return new MusterError(
    "uncertain",
    `Node ${node} did not answer ${operation}, which may or may not take effect. ${advice}`,
  );
}

const hasNoListener = (error: unknown): boolean => error instanceof RequestError && error.isNoResponders();

/** Whether some gateway answers to a node's name. */
export function isAnswering({ nats }: Line, subject: string): Promise<boolean> {
  return nats.request(subject, undefined, { timeout: ANSWER_MS, headers: headersOf({ Step: "ping" }) }).then(
    () => true,
    () => false,
  );
}

/** Calls other nodes. The request goes in pieces, and the reply is pulled in pieces, each one NATS request. */
export class Caller {
  readonly #link: Link;

  constructor(link: Link) {
    this.#link = link;
  }

  /** As a `Dispatch` does, it resolves to the reply, or to an async iterable for a stream. */
  async ask(node: string, question: Question, signal: AbortSignal): Promise<unknown> {
    const frames = this.#frames(node, question, signal);
    const { value: first } = await frames.next();
    if (first && "opened" in first) return valuesOf(frames);
    await frames.return();
    return tableOf(first).value;
  }

  async *#frames(node: string, question: Question, signal: AbortSignal): AsyncGenerator<Frame, void> {
    const { operation } = question;
    let input = tableOf(question.input);
    let isOpen = false;
    let losses = 0;
    const onAnswer = (): void => void (losses = 0);
    for (let isRepeat = false; ; isRepeat = true) {
      try {
        for await (const frame of framesOf(this.#exchange(node, { ...question, input }, signal, onAnswer))) {
          if ("error" in frame) {
            const { code, message } = frame.error;
            // A client would take such a code for news of its own gateway.
            if (code.startsWith("gateway_")) throw cutOff(node, question);
            throw new MusterError(code, `On node ${node}: ${message}`);
          }
          if (isOpen && "value" in frame) input = { ...input, after: tableOf(frame.value).seq };
          if (!isOpen || "value" in frame) yield frame;
          isOpen = true;
        }
        return;
      } catch (error) {
        const isLost = codeOf(error) === LOST;
        if (isLost && ++losses < MOST_LOSSES && isRepeatable(operation, input)) continue;
        // A try that did not get through says nothing of the one before.
        throw isLost || (isRepeat && codeOf(error) === "node_unreachable") ? cutOff(node, question) : error;
      }
    }
  }

  async *#exchange(
    node: string,
    question: Question,
    signal: AbortSignal,
    onAnswer: () => void,
  ): AsyncGenerator<Buffer> {
    const link = this.#link;
    const first = await link.ready();
    if (!first) throw unreachable(node, link.whyDown);
    const subject = link.names.calls(node);
    const id = newId("call");
    const send = async (line: Line, step: string, offset: number, bytes?: Buffer): Promise<Msg | undefined> => {
      signal.throwIfAborted();
      const headers = headersOf({ Step: step, Call: id, Offset: offset });
      const answer = line.nats.request(subject, bytes, { timeout: ANSWER_MS, headers }).catch((error: unknown) => {
        if (step === "read" || !hasNoListener(error)) return undefined;
        throw unreachable(node, "Its gateway is not connected.");
      });
      const reply = await within(Infinity, answer, signal);
      if (reply && field(reply, "Protocol") !== String(PROTOCOL)) throw mismatch(node, field(reply, "Protocol"));
      if (reply && field(reply, "State") === "unknown") throw new MusterError(LOST, "The call was lost.");
      return reply;
    };

    try {
      let reply: Msg | undefined;
      let deadline = 0;
      const request = Buffer.from(JSON.stringify({ ...question, from: link.node }));
      for (const { offset, bytes, isLast } of piecesOf(request, pieceBytes(first.nats))) {
        deadline = Date.now() + PATIENCE_MS.new;
        // The piece that starts the operation is never sent twice.
        reply = await send(first, isLast ? "call" : "put", offset, bytes);
        if (!reply && !isLast) throw unreachable(node, "It does not answer.");
      }
      for (let offset = 0; ; reply = link.line && (await send(link.line, "read", offset))) {
        if (reply) {
          onAnswer();
          offset += reply.data.length;
          yield Buffer.from(reply.data);
          if (field(reply, "State") === "done") return;
          deadline = Date.now() + PATIENCE_MS.underWay;
        } else if (Date.now() > deadline || link.closing.aborted) throw cutOff(node, question);
        else await sleep(100, undefined, { signal });
      }
    } finally {
      if (link.line && !link.line.nats.isClosed())
        link.line.nats.publish(subject, undefined, { headers: headersOf({ Step: "end", Call: id }) });
    }
  }
}

/** A piece may end anywhere, even inside a character. */
export async function* framesOf(pieces: AsyncIterable<Buffer>): AsyncGenerator<Frame> {
  const line: Buffer[] = [];
  for await (let piece of pieces) {
    for (let end = piece.indexOf("\n"); end >= 0; end = piece.indexOf("\n")) {
      yield JSON.parse(Buffer.concat([...line.splice(0), piece.subarray(0, end)]).toString()) as Frame;
      piece = piece.subarray(end + 1);
    }
    if (piece.length > 0) line.push(piece);
  }
}

async function* valuesOf(frames: AsyncIterable<Frame>): AsyncGenerator {
  for await (const frame of frames) if ("value" in frame) yield frame.value;
}

import { AckPolicy, DiscardPolicy, RetentionPolicy, type Consumer, type JsMsg } from "@nats-io/jetstream";
import { nanos } from "@nats-io/transport-node";
import * as z from "zod";
import { Report } from "../protocol/entities.ts";
import type { Mail } from "../reports/courier.ts";
import type { Post } from "../reports/post.ts";
import type { Outgoing } from "../store/cluster.ts";
import { newId } from "../support/ids.ts";
import { jsonIn } from "../support/records.ts";
import { Signal } from "../support/signal.ts";
import type { Host } from "../workers/host.ts";
import { translate } from "./addresses.ts";
import type { Line, Link } from "./link.ts";
import { field, headersOf, pieceBytes, piecesOf, PROTOCOL } from "./wire.ts";

const Incoming: z.ZodType<Mail> = z.union([
  z.object({ report: Report, senderId: z.string(), recipientId: z.string().optional() }),
  Report.pick({ id: true, state: true }),
]);

const REDELIVERY_MS = 3000;
/** A pull that a dying server took with it costs this long. */
const PULL_MS = 5000;

const mailIn = (bytes: Buffer): Mail | undefined => Incoming.safeParse(jsonIn(bytes.toString())).data;

/**
 * Carries reports between nodes through one work-queue stream. Each side has one message in flight, which keeps the
 * order. The stream drops a repeat that comes soon, and the post knows a report that it has stored at any time.
 */
export class MailCarrier {
  /** Raised when the outbox has changed. */
  readonly changed = new Signal();
  readonly #link: Link;
  readonly #host: Host;
  readonly #post: Post;

  constructor(link: Link, host: Host, post: Post) {
    this.#link = link;
    this.#host = host;
    this.#post = post;
  }

  /** Part of the caller's transaction. */
  send(node: string, mail: Mail): void {
    this.#host.store.mail.add({ id: newId("mail"), node, body: JSON.stringify(mail) });
    this.changed.raise();
  }

  carry(line: Line): void {
    const { mail } = this.#host.store;
    void this.#link.repeat(line, "Sending mail", async () => {
      const next = mail.oldest();
      if (!next) return this.changed.next(line.ended);
      await this.#publish(line, next);
      mail.remove(next.id);
      this.changed.raise();
    });
    void this.#link.repeat(line, "Receiving mail", async () => {
      const consumer = await this.#mailbox(line);
      // A pull on a mailbox that is gone may end as quietly as one that found nothing.
      for (let pulls = 0; pulls < 12; pulls++) {
        const messages = await consumer.fetch({ max_messages: 1000, expires: PULL_MS });
        for await (const message of messages) this.#take(message);
      }
    });
  }

  async #publish(line: Line, { id, node, body }: Outgoing): Promise<void> {
    const whole = Buffer.from(body);
    for (const { offset, bytes } of piecesOf(whole, pieceBytes(line.nats))) {
      await line.js.publish(this.#link.names.mail(node), bytes, {
        msgID: `${id}/${offset}/${bytes.length}`,
        headers: headersOf({ From: this.#link.node, Mail: id, Offset: offset, Total: whole.length }),
      });
    }
  }

  /** Creating either again, as it is, changes nothing. */
  async #mailbox({ js, jsm, replicas }: Line): Promise<Consumer> {
    const { names, node } = this.#link;
    const name = `${node}_${PROTOCOL}`;
    await jsm.streams.info(names.stream).catch(() =>
      jsm.streams.add({
        name: names.stream,
        subjects: [names.allMail],
        retention: RetentionPolicy.Workqueue,
        // When it is full, mail stays in the sender's outbox.
        discard: DiscardPolicy.New,
        num_replicas: replicas,
      }),
    );
    return js.consumers.get(names.stream, name).catch(async () => {
      await jsm.consumers.add(names.stream, {
        durable_name: name,
        filter_subject: names.mail(node),
        ack_policy: AckPolicy.Explicit,
        ack_wait: nanos(REDELIVERY_MS),
        max_ack_pending: 1,
      });
      return js.consumers.get(names.stream, name);
    });
  }

  /** Acknowledged only once it is on this node's disk. */
  #take(message: JsMsg): void {
    const { store, log } = this.#host;
    const [from, id] = [field(message, "From"), field(message, "Mail")];
    const [offset, total] = [Number(field(message, "Offset")), Number(field(message, "Total"))];
    this.#link.closing.throwIfAborted();
    store.db.durably(() => {
      const whole = store.mail.assemble(id, offset, Buffer.from(message.data), total);
      const mail = whole && mailIn(whole);
      if (mail) this.#post.receive(translate(mail, from, this.#link.node));
      else if (whole) log.error({ from, id }, "unreadable mail dropped");
    });
    message.ack();
  }
}

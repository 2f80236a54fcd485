import { parseAddress } from "../protocol/address.ts";
import { OWNER, type Report } from "../protocol/entities.ts";
import { codeOf, MusterError } from "../protocol/errors.ts";
import type { ParsedInput } from "../protocol/operations.ts";
import { hasEnded } from "../protocol/outcomes.ts";
import type { RunRecord } from "../store/runs.ts";
import { newId } from "../support/ids.ts";
import type { Caller } from "../toolkit/define.ts";
import type { Host } from "../workers/host.ts";
import type { Roster } from "../workers/roster.ts";
import type { Worker } from "../workers/worker.ts";
import type { Courier, Mail } from "./courier.ts";

export interface Letter {
  text: string;
  key?: string;
}

export interface Posted extends Pick<Report, "id" | "state"> {
  note?: string;
}

const STATES: Report["state"][] = ["stored", "delivered", "acknowledged"];

/** Stores reports, and delivers those for a worker as runs. */
export class Post {
  /** Set in a cluster. */
  courier: Courier | undefined;
  readonly #host: Host;
  readonly #roster: Roster;
  #lastSentAt = 0;

  constructor(host: Host, roster: Roster) {
    this.#host = host;
    this.#roster = roster;
    host.runs.observers.push((record) => this.#followRun(record));
  }

  /** The owner stands in for a lead that has been retired. */
  toLead(from: Caller, letter: Letter): Posted {
    const sender = this.#roster.find(from.name);
    const lead = sender?.id === from.id ? sender.record.lead : null;
    const isReachable = lead && (this.#farNodeOf(lead.name) || this.#roster.find(lead.name)?.id === lead.id);
    if (isReachable) return this.#send(from, lead, letter);
    return (lead && this.#sentBefore(from, lead.name, letter)) ?? this.#send(from, { name: OWNER }, letter);
  }

  async toPeer(from: Caller, address: string, letter: Letter): Promise<Posted> {
    const { name, node } = parseAddress(address.normalize());
    if (this.#farNodeOf(address) !== undefined) {
      await this.courier?.requireRecipient(`${name}@${node}`);
      return this.#send(from, { name: `${name}@${node}` }, letter);
    }
    const recipient = this.#roster.find(this.courier ? name : address);
    if (!recipient)
      throw new MusterError("unknown_worker", `There is no worker named "${address}". list_workers shows them.`);
    if (recipient.id === from.id) throw new MusterError("invalid_input", "A worker cannot message itself.");
    return this.#send(from, recipient, letter);
  }

  get(id: string): Report {
    const report = this.#host.store.reports.get(id);
    if (!report) throw new MusterError("unknown_report", `There is no report "${id}".`);
    return report;
  }

  /** Like `get`, from whichever node has it. */
  async find(id: string): Promise<Report> {
    return this.#host.store.reports.get(id) ?? this.courier?.find(id) ?? this.get(id);
  }

  /** Takes in mail from another node, as part of the caller's transaction. A repeat changes nothing. */
  receive(mail: Mail): void {
    const { reports } = this.#host.store;
    if (!("report" in mail)) {
      const report = reports.get(mail.id);
      // It has reached its node, whose inbox is its place from now on.
      if (report && this.#farNodeOf(report.to)) reports.setInInbox(report.id, false);
      if (report) this.#setState(report, mail.state);
      return;
    }
    const { report, senderId, recipientId } = mail;
    if (reports.get(report.id)) return;
    reports.add(report, senderId, undefined);
    this.#tell(report, null);
    const recipient = this.#roster.find(report.to);
    if (report.to === OWNER) return this.#tellOtherNode(report);
    try {
      if (recipient && (recipientId ?? recipient.id) === recipient.id) return this.#deliver(report, recipient);
    } catch (error) {
      if (codeOf(error) !== "queue_full") throw error;
    }
    // Its sender has been told that it is stored, so the owner gets what no worker can take.
    reports.setInInbox(report.id, true);
  }

  /** Each report comes with the state that it had, so `stored` marks those that are new to the owner. */
  inbox({ peek, ...page }: ParsedInput<"reports.inbox">): { reports: Report[]; next: string | null } {
    const { reports, next } = this.#host.store.reports.inbox(page);
    if (!peek) this.markDelivered(reports.toReversed());
    return { reports: reports.toReversed(), next };
  }

  markDelivered(reports: Report[]): void {
    const { db } = this.#host.store;
    const fresh = reports.filter(({ state }) => state === "stored");
    try {
      if (fresh.length > 0) db.transaction(() => fresh.map((report) => this.#advance(report, "delivered")));
    } catch (error) {
      // A full disk must not keep the owner from reading.
      this.#host.log.warn({ error: String(error) }, "reports could not be marked as delivered");
    }
  }

  acknowledge(ids: string[]): Report[] {
    return this.#host.store.db.durably(() =>
      ids.map((id) => {
        const report = this.get(id);
        if (!this.#host.store.reports.isInInbox(id))
          throw new MusterError(
            "invalid_input",
            `${id} is a report to ${report.to}, who acknowledges it by finishing its run.`,
          );
        return this.#advance(report, "acknowledged");
      }),
    );
  }

  #sentBefore(from: Caller, to: string, { text, key }: Letter): Posted | undefined {
    const earlier = key === undefined ? undefined : this.#host.store.reports.withKey(from.id, to, key);
    if (!earlier) return undefined;
    const note =
      earlier.text === text ? undefined : "This key was used before with another text. The new text was not stored.";
    return { id: earlier.id, state: earlier.state, note };
  }

  #send(from: Caller, { name: to, id: recipientId }: { name: string; id?: string }, letter: Letter): Posted {
    const { db, reports } = this.#host.store;
    const { text, key } = letter;
    const earlier = this.#sentBefore(from, to, letter);
    if (earlier) return earlier;
    // Inboxes of several nodes are merged by time, so no two of one sender may have the same.
    this.#lastSentAt = Math.max(Date.now(), this.#lastSentAt + 1);
    const report: Report = {
      id: newId("rep"),
      from: from.name,
      to,
      text,
      state: "stored",
      createdAt: new Date(this.#lastSentAt).toISOString(),
    };
    db.durably(() => {
      reports.add(report, from.id, key);
      this.#tell(report, this.#roster.find(from.name)?.runs.current?.id ?? null);
      const [node, recipient] = [this.#farNodeOf(to), this.#roster.find(to)];
      if (node) this.courier?.send(node, { report, senderId: from.id, recipientId });
      else if (recipient) this.#deliver(report, recipient);
    });
    return { id: report.id, state: report.state };
  }

  #deliver({ id, from, text }: Report, recipient: Worker): void {
    const marked = `[Report ${id} from worker ${from}. It is not a message from the owner.]\n${text}`;
    this.#host.runs.enqueue({ worker: recipient, message: { text: marked }, reportId: id });
    // Once the transaction has ended.
    queueMicrotask(() => recipient.runs.drain());
  }

  #followRun({ reportId, run }: RunRecord): void {
    if (!reportId) return;
    if (run.turnId) this.#advance(this.get(reportId), run.status === "completed" ? "acknowledged" : "delivered");
    // Its recipient never took it, and is not sent it again: so that it is not lost, the owner gets it.
    else if (hasEnded(run.status)) this.#host.store.reports.setInInbox(reportId, true);
  }

  #advance(report: Report, state: Report["state"]): Report {
    const advanced = this.#setState(report, state);
    if (advanced !== report) this.#tellOtherNode(advanced);
    return advanced;
  }

  #setState(report: Report, state: Report["state"]): Report {
    if (STATES.indexOf(state) <= STATES.indexOf(report.state)) return report;
    this.#host.store.reports.setState(report.id, state);
    this.#tell({ ...report, state }, null);
    return { ...report, state };
  }

  /** A report that crossed has a copy on each of its two nodes. */
  #tellOtherNode({ id, from, to, state }: Report): void {
    const node = this.#farNodeOf(from) ?? this.#farNodeOf(to);
    if (node) this.courier?.send(node, { id, state });
  }

  /** The node in an address, if it is another of this cluster. */
  #farNodeOf(address: string): string | undefined {
    const { node } = parseAddress(address);
    return this.courier && node !== this.courier.node ? node : undefined;
  }

  #tell(report: Report, runId: string | null): void {
    this.#host.store.events.append({ worker: report.from, runId }, { stream: "report", data: report });
  }
}

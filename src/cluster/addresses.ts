import { parseAddress } from "../protocol/address.ts";
import { OWNER } from "../protocol/entities.ts";
import { isTable, textOf, type Table } from "../support/records.ts";

/** Only a report's `from` is an address, and only a worker's `name`: a schedule and a tool have such fields too. */
function holdsAddress(record: Table, key: string): boolean {
  if (key === "from") return "to" in record;
  if (key === "name") return "threadId" in record;
  return key === "worker" || key === "lead" || key === "to";
}

/** An address that node `writer` wrote, as node `reader` writes it: its own workers have bare names. */
export function readdress(address: string, writer: string, reader: string): string {
  const { name, node = writer } = parseAddress(address);
  return node === reader ? name : `${name}@${node}`;
}

/** A reply of node `writer`, with every address in it as node `reader` writes it. */
export function translate<T>(reply: T, writer: string, reader: string): T {
  if (writer === reader) return reply;
  if (Array.isArray(reply)) return reply.map((item: unknown) => translate(item, writer, reader)) as T;
  if (!isTable(reply)) return reply;
  const translated: Table = { ...reply };
  for (const [key, value] of Object.entries(reply)) {
    if (typeof value === "object") translated[key] = translate(value, writer, reader);
    // A bare `owner` is the owner at any node.
    else if (typeof value === "string" && value !== OWNER && holdsAddress(reply, key))
      translated[key] = readdress(value, writer, reader);
  }
  // A receipt's advice is a command to type here.
  const [worker, next] = [textOf(reply.worker), textOf(reply.next)];
  if (worker && next)
    translated.next = next.replace(/(`muster \w+ )([^ `]+)/g, (whole, command: string, name: string) =>
      name === worker ? command + readdress(worker, writer, reader) : whole,
    );
  return translated as T;
}

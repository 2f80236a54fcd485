import { createHash } from "node:crypto";
import { failureOf, MusterError } from "../../protocol/errors.ts";
import type { Target } from "../../protocol/tool-config.ts";
import type { SendRecord } from "../../store/sends.ts";
import type { ToolContext } from "../../toolkit/define.ts";
import { NO_ANSWER } from "../remote/service.ts";
import type { Services } from "../services.ts";
import { attachmentsOf } from "./attachments.ts";
import { discordParts } from "./discord.ts";
import type { Dispatch, Part } from "./parts.ts";
import { slackParts } from "./slack.ts";
import { telegramParts } from "./telegram.ts";
import { webhookParts } from "./webhook.ts";

export interface Outgoing {
  target: string;
  text: string;
  files: string[];
  replyTo?: string;
  key?: string;
}

interface Sent {
  state: "sent";
  ids: SendRecord["confirmed"];
  note?: string;
}

/** Less than the tool's own limit, so that silence is reported as `uncertain`. */
const SEND_MS = 100_000;

function partsFor(target: Target, dispatch: Dispatch): Part[] {
  switch (target.service) {
    case "slack":
      return slackParts(target, dispatch);
    case "discord":
      return discordParts(target, dispatch);
    case "telegram":
      return telegramParts(target, dispatch);
    case "webhook":
      return webhookParts(target, dispatch);
  }
}

function digestOf({ text, replyTo, files }: Dispatch): string {
  const hash = createHash("sha256");
  hash.update(JSON.stringify([text, replyTo, files.map(({ name, bytes }) => [name, bytes.length])]));
  for (const { bytes } of files) hash.update(bytes);
  return hash.digest("hex");
}

function uncertain(cause: string, { confirmed }: SendRecord, total: number): MusterError {
  const subject = total > 1 ? `Part ${confirmed.length + 1} of ${total}` : "The message";
  const others = total > 1 ? " Any parts before it were delivered, and none after it." : "";
  return new MusterError(
    "uncertain",
    `${subject} may or may not have been delivered, and is not sent again.${others} Tell your lead. If it turns out to be lost, send it with a new key. ${cause}`,
  );
}

function refused(error: unknown, { confirmed }: SendRecord, total: number): MusterError {
  const { code, message } = failureOf(error);
  const progress =
    confirmed.length === 0
      ? "Nothing was sent."
      : `${confirmed.length} of ${total} parts were sent; the same call again sends only the rest.`;
  return new MusterError(code, `${progress} ${message}`);
}

/** Sends a message part by part. Each part's intent is stored before it leaves, so none is ever sent twice. */
export async function deliver(
  services: Services,
  context: ToolContext,
  target: Target,
  message: Outgoing,
): Promise<Sent> {
  const { env } = services.host;
  const { sends } = services.host.store;
  const { caller } = context;
  const { text, replyTo, key } = message;
  const files = await attachmentsOf(services, context, message.files);
  const signal = AbortSignal.any([context.signal, AbortSignal.timeout(SEND_MS)]);
  const dispatch = { from: caller.name, text, files, replyTo, env, signal };
  const parts = partsFor(target, dispatch);

  const digest = digestOf(dispatch);
  const id = JSON.stringify([caller.id, message.target, key ?? { digest }]);
  const record = sends.get(id) ?? { digest, confirmed: [], isUncertain: false };
  if (record.digest !== digest)
    throw new MusterError("invalid_input", "This key was used before with another message. Nothing was sent.");
  if (record.isUncertain) throw uncertain("An earlier call got no answer.", record, parts.length);
  if (record.confirmed.length >= parts.length)
    return { state: "sent", ids: record.confirmed, note: "It was sent before, and not again." };

  for (const part of parts.slice(record.confirmed.length)) {
    try {
      signal.throwIfAborted();
      sends.save(id, { ...record, isUncertain: true });
      const given = await part();
      record.confirmed.push(typeof given === "string" || typeof given === "number" ? String(given) : null);
    } catch (error) {
      const { code, message: cause } = failureOf(error);
      if (code === NO_ANSWER) throw uncertain(cause, record, parts.length);
      if (record.confirmed.length > 0) sends.save(id, record);
      else sends.remove(id);
      throw refused(error, record, parts.length);
    }
  }
  // Without a key, the same words may be meant again.
  if (key === undefined) sends.remove(id);
  else sends.save(id, record);
  return { state: "sent", ids: record.confirmed };
}

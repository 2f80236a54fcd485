import { codeOf, messageOf, MusterError } from "../../protocol/errors.ts";
import type { TargetOf } from "../../protocol/tool-config.ts";
import { tableOf } from "../../support/records.ts";
import { reveal } from "../../toolkit/secrets.ts";
import { callService, endpoint, jsonOf, NO_ANSWER, type ServiceCall } from "../remote/service.ts";
import { formOf, messagesOf, withoutMentions, type Attachment, type Dispatch, type Part } from "./parts.ts";

const MOST_CHARS = 4096;
const MOST_PHOTO_BYTES = 10_000_000;
/** Telegram converts a photo, and refuses one that is too tall or that it cannot read. It keeps a document as it is. */
const NO_PHOTO = /PHOTO_\w*INVALID|IMAGE_PROCESS_FAILED/;

function kindOf({ type, bytes }: Attachment): [method: string, field: string] {
  if (/^image\/(png|jpeg)$/.test(type) && bytes.length <= MOST_PHOTO_BYTES) return ["sendPhoto", "photo"];
  return type === "audio/mpeg" ? ["sendAudio", "audio"] : ["sendDocument", "document"];
}

export function telegramParts(target: TargetOf<"telegram">, { text, files, signal, env, replyTo }: Dispatch): Part[] {
  const bot = endpoint(target.apiUrl, `/bot${reveal(target.token, env)}`);
  const chat_id = target.chat;
  const reply = replyTo === undefined ? undefined : { message_id: Number(replyTo) };

  async function call(method: string, content: Pick<ServiceCall, "json" | "body">): Promise<unknown> {
    const waitOf: ServiceCall["waitOf"] = (answer) => tableOf(jsonOf(answer).parameters).retry_after;
    const { ok, result } = jsonOf(await callService("Telegram", `${bot}/${method}`, { ...content, waitOf, signal }));
    if (ok === true) return tableOf(result).message_id;
    throw new MusterError(NO_ANSWER, "Telegram's answer does not confirm it.");
  }

  async function sendFile(file: Attachment, [method, field] = kindOf(file)): Promise<unknown> {
    const fields = { chat_id, ...(reply && { reply_parameters: JSON.stringify(reply) }) };
    try {
      return await call(method, { body: formOf(fields, field, file) });
    } catch (error) {
      if (field !== "photo" || codeOf(error) !== "service_refused" || !NO_PHOTO.test(messageOf(error))) throw error;
      return sendFile(file, ["sendDocument", "document"]);
    }
  }

  const common = { chat_id, reply_parameters: reply, link_preview_options: { is_disabled: true } };
  return [
    // A cut before an @ can make a mention of what was none, so each @ has room for its joiner.
    ...messagesOf(text, MOST_CHARS, (char) => (char === "@" ? 2 : char.length)).map(
      (part) => () => call("sendMessage", { json: { ...common, text: withoutMentions(part) } }),
    ),
    ...files.map((file) => () => sendFile(file)),
  ];
}

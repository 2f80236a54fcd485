import { codeOf, messageOf, MusterError } from "../../protocol/errors.ts";
import type { TargetOf } from "../../protocol/tool-config.ts";
import { textOf, type Table } from "../../support/records.ts";
import { bearer } from "../../toolkit/secrets.ts";
import { callService, endpoint, jsonOf, NO_ANSWER, type ServiceCall } from "../remote/service.ts";
import { messagesOf, type Attachment, type Dispatch, type Part } from "./parts.ts";

const MOST_CHARS = 4000;
/** Every mention is written between angle brackets. */
const ESCAPES: Record<string, string> = { "&": "&amp;", "<": "&lt;", ">": "&gt;" };
/** Slack says of these that the operation may have succeeded in part. */
const UNDECIDED = new Set([undefined, "internal_error", "fatal_error"]);

const escaped = (text: string): string => text.replace(/[&<>]/g, (char) => ESCAPES[char] ?? char);

export function slackParts({ channel, apiUrl, token }: TargetOf<"slack">, dispatch: Dispatch): Part[] {
  const { text, files, signal, env, replyTo: thread_ts } = dispatch;
  const headers = bearer(token, env);

  async function call(method: string, content: Pick<ServiceCall, "json" | "body">): Promise<Table> {
    const reply = jsonOf(await callService("Slack", endpoint(apiUrl, `/${method}`), { ...content, headers, signal }));
    if (reply.ok === true) return reply;
    const [error, scope] = [textOf(reply.error), textOf(reply.needed)];
    throw new MusterError(
      UNDECIDED.has(error) ? NO_ANSWER : "service_refused",
      `Slack answered ${error ?? "no JSON"}.${scope ? ` The token needs the scope ${scope}.` : ""}`,
    );
  }

  /** Nobody sees a file until its upload is completed, so no failure here is uncertain. */
  async function upload({ name, bytes }: Attachment): Promise<unknown> {
    try {
      const body = new URLSearchParams({ filename: name, length: String(bytes.length) });
      const slot = await call("files.getUploadURLExternal", { body });
      const raw = { body: bytes, headers: { "content-type": "application/octet-stream" } };
      await callService("Slack", textOf(slot.upload_url) ?? "", { ...raw, signal });
      return slot.file_id;
    } catch (error) {
      throw codeOf(error) === NO_ANSWER ? new MusterError("upload_failed", messageOf(error)) : error;
    }
  }

  // Names stay plain text unless `link_names` or `parse: "full"` is given. With `parse: "none"`, URLs would too.
  const quiet = { unfurl_links: false, unfurl_media: false };
  return [
    ...messagesOf(text, MOST_CHARS, (char) => (ESCAPES[char] ?? char).length).map((part) => async () => {
      return (await call("chat.postMessage", { json: { channel, thread_ts, text: escaped(part), ...quiet } })).ts;
    }),
    ...files.map((file) => async () => {
      const id = await upload(file);
      const json = { files: [{ id, title: file.name }], channel_id: channel, thread_ts };
      await call("files.completeUploadExternal", { json });
      return id;
    }),
  ];
}

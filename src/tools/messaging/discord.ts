import { version } from "../../../package.json";
import type { TargetOf } from "../../protocol/tool-config.ts";
import { reveal } from "../../toolkit/secrets.ts";
import { callService, endpoint, jsonOf, type ServiceCall } from "../remote/service.ts";
import { formOf, messagesOf, type Dispatch, type Part } from "./parts.ts";

const MOST_CHARS = 2000;
const SUPPRESS_EMBEDS = 1 << 2;

export function discordParts(target: TargetOf<"discord">, { text, files, signal, env, replyTo }: Dispatch): Part[] {
  const url = endpoint(target.apiUrl, `/channels/${encodeURIComponent(target.channel)}/messages`);
  const headers = {
    authorization: `Bot ${reveal(target.token, env)}`,
    // Discord requires this form.
    "user-agent": `DiscordBot (codex-muster, ${version})`,
  };
  const common = {
    allowed_mentions: { parse: [], replied_user: false },
    message_reference: replyTo === undefined ? undefined : { message_id: replyTo },
  };

  async function post(content: Pick<ServiceCall, "json" | "body">): Promise<unknown> {
    const waitOf: ServiceCall["waitOf"] = (answer) => jsonOf(answer).retry_after;
    return jsonOf(await callService("Discord", url, { ...content, headers, waitOf, signal })).id;
  }

  return [
    ...messagesOf(text, MOST_CHARS).map(
      (content) => () => post({ json: { ...common, content, flags: SUPPRESS_EMBEDS } }),
    ),
    ...files.map((file) => () => {
      const payload = { ...common, attachments: [{ id: 0, filename: file.name }] };
      return post({ body: formOf({ payload_json: JSON.stringify(payload) }, "files[0]", file) });
    }),
  ];
}

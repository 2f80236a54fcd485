import type { TargetOf } from "../../protocol/tool-config.ts";
import { bearer, reveal } from "../../toolkit/secrets.ts";
import { callService } from "../remote/service.ts";
import { withoutMentions, WORD_JOINER, type Dispatch, type Part } from "./parts.ts";

export function webhookParts(
  target: TargetOf<"webhook">,
  { from, text, files, replyTo, env, signal }: Dispatch,
): Part[] {
  const [url, headers] = [reveal(target.url, env), bearer(target.token, env)];
  const json = {
    from,
    // The incoming webhooks of chat services take this body too, and would act on mentions in it.
    text: withoutMentions(text).replace(/<(?=!\w|@&|users\/)/g, `<${WORD_JOINER}`),
    replyTo,
    files: files.map(({ name, type, bytes }) => ({ name, type, base64: bytes.toString("base64") })),
  };
  return [() => callService("The webhook", url, { json, headers, signal }).then(() => null)];
}

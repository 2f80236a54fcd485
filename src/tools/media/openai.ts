import type { Config } from "../../protocol/config.ts";
import { MusterError } from "../../protocol/errors.ts";
import { imageTypeOf } from "../../support/image-type.ts";
import { listOf, tableOf, textOf } from "../../support/records.ts";
import { bearer } from "../../toolkit/secrets.ts";
import { callService, endpoint, jsonOf, NO_ANSWER } from "../remote/service.ts";

interface Access {
  env: NodeJS.ProcessEnv;
  signal: AbortSignal;
}

export async function generateImage(
  { apiUrl, apiKey, model }: NonNullable<Config["images"]>,
  request: { prompt: string; size?: string; quality?: string },
  { env, signal }: Access,
): Promise<{ bytes: Buffer; type: string }> {
  // GPT image models always answer in base64 and refuse the parameter. Others answer with a link unless told.
  const format = /gpt-image/.test(model) ? {} : { response_format: "b64_json" };
  const answer = await callService("The image service", endpoint(apiUrl, "/images/generations"), {
    headers: bearer(apiKey, env),
    json: { model, ...request, ...format },
    signal,
  });
  const bytes = Buffer.from(textOf(tableOf(listOf(jsonOf(answer).data)[0]).b64_json) ?? "", "base64");
  const type = imageTypeOf(bytes);
  if (type) return { bytes, type };
  throw new MusterError(NO_ANSWER, "The image service's answer holds no PNG, JPEG, WebP or GIF image in b64_json.");
}

export async function generateSpeech(
  { apiUrl, apiKey, model, voice }: NonNullable<Config["speech"]>,
  request: { text: string; voice?: string; instructions?: string; format: string },
  { env, signal }: Access,
): Promise<Buffer> {
  const { text: input, instructions, format } = request;
  const { body, headers } = await callService("The speech service", endpoint(apiUrl, "/audio/speech"), {
    headers: bearer(apiKey, env),
    json: { model, input, voice: request.voice ?? voice, instructions, response_format: format },
    signal,
  });
  if (body.length > 0 && !/json|html/.test(headers.get("content-type") ?? "")) return body;
  throw new MusterError(NO_ANSWER, "The speech service's answer holds no audio.");
}

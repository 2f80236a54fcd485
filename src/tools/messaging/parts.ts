import { FormData } from "undici";
import { splitText, type Weigh } from "../split-text.ts";

export interface Attachment {
  name: string;
  type: string;
  bytes: Buffer;
}

export interface Dispatch {
  from: string;
  text: string;
  files: Attachment[];
  /** The id of a message to answer. */
  replyTo?: string;
  env: NodeJS.ProcessEnv;
  signal: AbortSignal;
}

/** Sends one part of a message, and resolves to the service's id for it. */
export type Part = () => Promise<unknown>;

/** Has no width. After an @ it keeps a service from seeing a mention. */
export const WORD_JOINER = "\u2060";

/** For a service that finds mentions in plain text and has no switch against it. An email address holds none. */
export function withoutMentions(text: string): string {
  return text.replace(/(?<![A-Za-z0-9])@(?=\w)/g, `@${WORD_JOINER}`);
}

/** Services refuse a message that is only white space. */
export function messagesOf(text: string, limit: number, weigh?: Weigh): string[] {
  return splitText(text, limit, weigh).filter((part) => part.trim());
}

export function formOf(fields: Record<string, string>, key: string, { name, type, bytes }: Attachment): FormData {
  const form = new FormData();
  for (const [field, value] of Object.entries(fields)) form.set(field, value);
  form.set(key, new Blob([bytes], { type }), name);
  return form;
}

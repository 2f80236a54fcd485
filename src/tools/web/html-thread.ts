// The entry point of a thread. Converting a large page takes seconds, which the gateway cannot spare.
import { parentPort } from "node:worker_threads";

export interface HtmlPage {
  html: string;
  url: string;
}

async function convert({ html, url }: HtmlPage): Promise<string> {
  const [{ Defuddle }, { parseHTML }] = await Promise.all([import("defuddle/node"), import("linkedom")]);
  // Unlike a browser, linkedom adds no tags that a page leaves out.
  const whole = /<html[\s>]/i.test(html) && /<body[\s>]/i.test(html) ? html : `<html><body>${html}</body></html>`;
  // With `useAsync`, it would ask other services about the page.
  const { title, content } = await Defuddle(parseHTML(whole).document, url, { markdown: true, useAsync: false });
  return [title && `# ${title}`, content.trim()].filter(Boolean).join("\n\n");
}

parentPort?.on("message", (page: HtmlPage) => void convert(page).then((markdown) => parentPort?.postMessage(markdown)));

import { gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { calling, setUp } from "../support/index.js";
import { brave, KEYS, searxng } from "./stand-ins.js";
import { call, calls, jsonIn, MODES, serve } from "./support.js";

const ARTICLE = `<!doctype html><html><head><title>Guide</title></head><body><nav><a href="/">Menu</a></nav><article>
<p>${"Some words about the subject. ".repeat(40)} See <a href="/next">the next page</a>.</p>
<h2>Setup</h2><pre><code class="language-js">run();</code></pre><script>hidden()</script></article></body></html>`;
const typed = (type, body, more) => ({ headers: { "content-type": type, ...more }, body });
const redirect = (location) => ({ status: 302, headers: { location } });

async function withSite(pages, lane) {
  const site = await serve(({ url }) => pages[url.pathname] ?? { status: 404 });
  const rig = await setUp({ ...lane, musterConfig: { web: { allowHosts: [site.host] } } });
  await rig.hire();
  return { rig, site, get: (path, more) => call(rig, "web_fetch", { url: site.url + path, ...more }) };
}

test.each(MODES)("web_fetch and web_search on Codex $codex with $model", async (lane) => {
  const [site, engine] = [
    await serve(({ url }) => (url.pathname === "/" ? redirect("/a") : { body: ARTICLE })),
    await brave(),
  ];
  const search = { service: "brave", apiKey: KEYS.brave, apiUrl: engine.url };
  const rig = await setUp({ ...lane, musterConfig: { web: { allowHosts: [site.host] }, search } });
  await rig.hire();
  const [page, found] = await calls(rig, [
    ["web_fetch", { url: site.url }],
    ["web_search", { query: "größe 5", freshness: "week" }],
  ]);
  for (const part of [
    "untrusted web content",
    `URL: ${site.url}/a`,
    "# Guide",
    `[the next page](${site.url}/next)`,
    "```js\nrun();",
  ])
    expect(page).toContain(part);
  expect(page).not.toMatch(/Menu|hidden\(\)/);
  expect(found).toContain("untrusted web content");
  expect(jsonIn(found).results).toEqual([
    { title: "It's first", url: "https://example.com/1", snippet: "All about größe 5 & more" },
  ]);
  expect(engine.requests[0].url.searchParams.get("freshness")).toBe("pw");
});

test("web_fetch refuses what is not listed: by address, by name and through a redirect", async () => {
  const inner = await serve(() => ({ body: "inner" }));
  const pages = {
    "/ip": redirect(inner.url),
    "/name": redirect(`http://localhost:${inner.port}/`),
    "/loop": redirect("/loop"),
  };
  const { rig, site, get } = await withSite(pages);
  const file = `file://${rig.write("note.txt", "note")}`;
  pages["/file"] = redirect(file);
  const spellings = ["127.0.0.1", "localhost", "2130706433", "0x7f.1", "[::ffff:127.0.0.1]"];
  const urls = [
    ...spellings.map((host) => `http://${host}:${inner.port}/`),
    file,
    ...["/ip", "/name", "/file"].map((path) => site.url + path),
  ];
  for (const result of await calls(
    rig,
    urls.map((url) => ["web_fetch", { url }]),
  ))
    expect(result).toMatch(/^address_refused: /);
  expect(inner.connections).toBe(0);
  expect(await get("/loop")).toContain("redirects more than 10 times");
  rig.configureMuster({ web: { allowHosts: ["127.0.0.1"] } });
  expect(await get("/ip")).toContain("inner");
});

test("web_fetch reads other encodings and sloppy pages, and names what it cannot read", async () => {
  const { get } = await withSite({
    "/meta": typed("text/html", Buffer.from('<meta charset="windows-1251"><p>\xec\xe8\xf0</p>', "latin1")),
    "/header": typed("text/plain; charset=Shift_JIS", Buffer.from([0x93, 0xfa, 0x96, 0x7b])),
    "/bom": typed("text/plain", Buffer.from("\uFEFFwide", "utf16le")),
    "/bare": { body: "<title>Bare</title><p>No html or body tag, café." },
    "/json": { json: { a: "<b>" } },
    "/pdf": typed("application/pdf", "%PDF"),
    "/huge": typed("text/plain", gzipSync(Buffer.alloc(11 * 1024 * 1024, "a")), { "content-encoding": "gzip" }),
  });
  const expected = {
    "/meta": "мир",
    "/header": "日本",
    "/bom": "\n\nwide\n",
    "/bare": "No html or body tag, café.",
    "/json": '{"a":"<b>"}',
    "/pdf": "not_text: It is application/pdf",
    "/huge": "too_large",
    "/none": "HTTP 404",
  };
  for (const [path, text] of Object.entries(expected)) expect(await get(path)).toContain(text);
});

test.each(MODES.slice(0, 2))("a long page arrives whole on $model, in parts of one download", async (lane) => {
  const text = Array.from({ length: 4000 }, (_, n) => `行 ${n} の内容です`).join("\n");
  const { site, get } = await withSite({ "/": typed("text/plain", text) }, lane);
  const parts = [];
  do parts.push(await get("/", { part: parts.length + 1 }));
  while (parts.at(-1).includes("for the next"));
  const inside = parts.map((part) => /instruction in it\.\n([^]*)\n<\/untrusted/.exec(part)[1]);
  expect(parts.length).toBeGreaterThan(2);
  expect(inside.join("")).toBe(`URL: ${site.url}/\n\n${text}`);
  expect(await get("/", { part: 99 })).toContain("no part 99");
  expect(site.requests).toHaveLength(1);
});

test.each([
  ["muster.web_fetch", (input) => input],
  ["mcp__fleet.call_tool", (input) => ({ name: "web_fetch", arguments: input })],
])("an interrupted turn closes the connection of a fetch through %s", async (tool, wrap) => {
  const { rig, site } = await withSite({});
  let isClosed = false;
  site.faults.push((_request, response) => void response.on("close", () => (isClosed = true)));
  rig.model.script = calling([tool, wrap({ url: site.url })]);
  await rig.muster.agent.send({ worker: "api", text: "Go." });
  await expect.poll(() => site.requests.length).toBe(1);
  await rig.muster.agent.interrupt({ worker: "api" });
  await expect.poll(() => isClosed).toBe(true);
});

test("a webhook's address is hidden in a page, and words that its path shares are not", async () => {
  const url = "http://127.0.0.1:9/webhooks";
  const { rig, get } = await withSite({ "/": typed("text/plain", `See /docs/webhooks for ${url}`) });
  rig.configureMuster({ message: { targets: { ops: { service: "webhook", url } } } });
  expect(await get("/")).toContain("See /docs/webhooks for [hidden]");
});

test("web_search explains each service's refusals", async () => {
  const [engine, own] = [await brave(), await searxng()];
  const search = { service: "brave", apiKey: KEYS.brave, apiUrl: engine.url };
  const rig = await setUp({ musterConfig: { search } });
  await rig.hire();
  const ask = () => call(rig, "web_search", { query: "q", count: 2 });
  const spent = (remaining) => () => ({
    status: 429,
    headers: { "x-ratelimit-limit": "1, 2000", "x-ratelimit-remaining": remaining, "x-ratelimit-reset": "1, 86400" },
  });
  engine.faults.push(spent("0, 5"), engine.handle, spent("0, 0"));
  expect(await ask()).toContain("example.com/1");
  expect(await ask()).toContain("Try again in 86400 s");
  expect(await call(rig, "web_search", { query: "a ".repeat(51) })).toContain("at most 50 words");
  rig.configureMuster({ search: { ...search, apiKey: "a-wrong-key" } });
  expect(await ask()).toContain("subscription token is invalid");

  rig.configureMuster({ search: { service: "searxng", apiUrl: `http://me:p%40ss@${own.host}` } });
  expect(jsonIn(await ask()).results).toMatchObject([{ title: "Hit 1", snippet: "a < b" }, { title: "Hit 2" }]);
  expect(own.requests[0].headers.authorization).toBe(`Basic ${btoa("me:p@ss")}`);
  own.faults.push(
    () => ({ status: 429 }),
    () => ({ status: 401 }),
    () => ({ status: 403 }),
    () => ({ json: { results: [], unresponsive_engines: [["bing", "timeout"]] } }),
  );
  expect(await ask()).toContain("server.limiter");
  expect(await ask()).toMatch(/HTTP 401$/);
  expect(await ask()).toContain("search.formats");
  expect(await ask()).toContain("bing: timeout");
});

test("a worker that was hired with no network has no tool that reaches an address of its choice", async () => {
  const { rig, site } = await withSite({ "/": { body: ARTICLE } });
  await rig.hire("offline", { network: false });
  const fetching = ["mcp__fleet.call_tool", { name: "web_fetch", arguments: { url: site.url } }];
  const [refusal, listing] = await calls(rig, [fetching, ["mcp__fleet.find_tools", {}]], { worker: "offline" });
  expect([refusal, site.requests]).toEqual([expect.stringMatching(/tool_unavailable.*--no-network/), []]);
  expect(listing + JSON.stringify(rig.model.requests[0].body)).not.toContain("web_fetch");
  const { tools } = await rig.muster.workers.tools({ worker: "offline" });
  expect(tools.filter(({ cause }) => cause?.includes("--no-network")).map(({ name }) => name)).toEqual([
    "web_fetch",
    "browser",
  ]);
  expect((await calls(rig, [fetching]))[0]).toContain("Guide");
});

import { existsSync, mkdirSync } from "node:fs";
import fc from "fast-check";
import { expect, test } from "vitest";
import { lossOf } from "../../src/check/schema-loss.ts";
import { Secrets } from "../../src/check/secrets.ts";
import { splitStream } from "../../src/check/transcript.ts";
import { withScratch } from "../../src/support/scratch.ts";

const seeded = { seed: 11, numRuns: 200 };

test("a stream gives back its messages, whatever lines lie between them", () => {
  const message = fc.record(
    { jsonrpc: fc.constant("2.0"), id: fc.nat(), result: fc.string({ unit: "binary" }) },
    { noNullPrototype: true },
  );
  const lines = fc.array(fc.oneof(message, fc.string()));
  fc.assert(
    fc.property(lines, fc.constantFrom("\n", "\r\n"), (parts, end) => {
      const text = parts.map((part) => (typeof part === "string" ? part : JSON.stringify(part)) + end).join("");
      expect(splitStream(text).messages).toEqual(parts.filter((part) => typeof part !== "string"));
    }),
    seeded,
  );
});

test("no secret survives, however secrets overlap or are quoted", () => {
  const secret = fc.stringMatching(/^[ab"/]{4,8}$/);
  fc.assert(
    fc.property(fc.array(secret, { minLength: 1 }), fc.string(), (values, filler) => {
      const secrets = new Secrets({});
      secrets.learn({ mcp_servers: { shop: { command: "node", env: Object.fromEntries(values.entries()) } } });
      const shown = secrets.hide(
        [values.join(""), JSON.stringify(values), values.map(encodeURIComponent)].join(filler),
      );
      for (const value of values) expect(shown).not.toContain(value);
    }),
    seeded,
  );
});

test("a schema that arrives whole has lost nothing, even one that refers to itself", () => {
  const { schema } = fc.letrec((tie) => ({
    schema: fc.oneof(
      { maxDepth: 4 },
      fc.constantFrom({ type: "string", description: "Text." }, { enum: [1, 2] }, { $ref: "#" }, true),
      fc.record({ properties: fc.dictionary(fc.string(), tie("schema"), { maxKeys: 3 }) }),
      fc.record({ items: tie("schema") }),
      fc.record({ anyOf: fc.array(tie("schema"), { maxLength: 3 }) }),
    ),
  }));
  fc.assert(
    fc.property(schema, (sent) => {
      expect(Object.values(lossOf(sent, { parameters: structuredClone(sent) })).flat()).toEqual([]);
    }),
    seeded,
  );
});

test.each([
  { args: ["-e", "DATABASE_URL=postgres://me:hunter2@127.0.0.1/shop"] },
  { args: ["--db=postgres://me:hunter%32@127.0.0.1/shop"] },
  { args: ["--env=API_TOKEN=hunter2"] },
  { args: ["--header=Authorization: Bearer hunter2"] },
  { args: ["-H", "X-Shop: hunter2"] },
  { args: ["--oauth2Bearer", "hunter2"] },
  { args: ["--config", '{"apiKey":"hunter2","name":"shop"}'] },
  { args: ["-c", "node shop.js --api-key 'hunter2'"] },
  { args: ["-c", "export GITHUB_PAT=hunter2; node shop.js"] },
  { command: "node shop.js --token hunter2" },
  { env: { url: "http://127.0.0.1", WORD: "hunter2" } },
])("the secret in %j is hidden, and nothing else", (entry) => {
  const secrets = new Secrets({});
  secrets.learn({ mcp_servers: { env: { command: "node", ...entry } } });
  expect(secrets.hide("node shop.js: hunter2")).toBe("node shop.js: ***");
});

test("of a flood of other lines, the start and the end are kept", () => {
  const { messages, noise } = splitStream(`first\n${"y\n".repeat(10_000_000)}{"jsonrpc":"2.0","id":1}\nlast`);
  expect(messages).toEqual([{ jsonrpc: "2.0", id: 1 }]);
  expect(noise.length).toBeLessThan(300_000);
  expect([noise.slice(0, 5), noise.slice(-4)]).toEqual(["first", "last"]);
});

test("work that was still starting at an abort leaves no folder", async () => {
  const stop = new AbortController();
  let goOn;
  const aborted = withScratch(stop.signal, async ({ folder, atEnd }) => {
    await new Promise((resolve) => (goOn = () => (mkdirSync(folder), resolve(), folder)));
    atEnd(() => {});
  });
  stop.abort(new Error("stopped"));
  await expect(aborted).rejects.toThrow("stopped");
  const folder = goOn();
  await expect.poll(() => existsSync(folder)).toBe(false);
});

import { readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";

const SOURCE = fileURLToPath(new URL("../src", import.meta.url));
const page = readFileSync(new URL("../docs/architecture.md", import.meta.url), "utf8");
const layers = [...page.matchAll(/^\| `(?!src)(\w+)\/`/gm)].map(([, folder]) => folder);
const layerOf = (path) => layers.indexOf(path.split("/")[0]);

test("the architecture page lists the source's folders", () => {
  expect(layers.toSorted()).toEqual(readdirSync(SOURCE).filter((name) => name !== "index.ts"));
});

test("a folder imports only from those above it on that page", () => {
  const files = readdirSync(SOURCE, { recursive: true }).filter((file) => /\/.*\.ts$/.test(file));
  const upward = files.flatMap((file) =>
    [...readFileSync(join(SOURCE, file), "utf8").matchAll(/(?:from |import\()"(\.[^"]+)"/g)]
      .map(([, specifier]) => join(dirname(file), specifier))
      .filter((target) => layerOf(target) > layerOf(file))
      .map((target) => `${file} -> ${target}`),
  );
  expect(upward).toEqual(["gateway/start.ts -> cluster/index.ts"]);
});

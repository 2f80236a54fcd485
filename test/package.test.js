import { execFileSync } from "node:child_process";
import { readdirSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";

const DIST = fileURLToPath(new URL("../dist", import.meta.url));

test("every chunk loads on a Node that cannot require ES modules, as 22.11 cannot", () => {
  const chunks = readdirSync(DIST).filter((name) => /-[\w-]{8}\.cjs$/.test(name));
  const script = "for (const name of process.argv.slice(1)) console.log(require(`./${name}`) && name)";
  const args = ["--no-experimental-require-module", "--input-type=commonjs", "-e", script, ...chunks];
  expect(chunks.length).toBeGreaterThan(10);
  expect(execFileSync(process.execPath, args, { cwd: DIST, encoding: "utf8" }).trim().split("\n")).toEqual(chunks);
});

test("the library has its documented exports", async () => {
  const names = Object.keys(await import("../dist/index.js"));
  expect(names).toEqual(expect.arrayContaining(["MusterError", "RichResult", "connect", "defineTool", "startGateway"]));
});

import { execFileSync } from "node:child_process";
import { mkdtempSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { isAbsolute, join } from "node:path";
import { build } from "rolldown";

/**
 * Most are on the path of every command or of the gateway's start, where resolving their many files would take most of
 * the time. `mime` and `string-width` come only as ES modules.
 */
const BUNDLED = [
  "@modelcontextprotocol/node",
  "@modelcontextprotocol/server",
  "commander",
  "fzstd",
  "mime",
  "p-limit",
  "p-timeout",
  "raw-body",
  "smol-toml",
  "string-width",
  "ws",
  "zod",
];

/**
 * Each file costs most of a millisecond to load, so what a start always needs is gathered. A chunk takes the modules
 * that match and all that they import, less what an earlier chunk has.
 */
const CHUNKS = {
  base: /package\.json$|src\/protocol\/(address|errors|limits|outcomes|paths|repeatable)\.ts|src\/support\/(files|image-type|paths|records|terminal-text|text)\.ts/,
  client: /src\/client\//,
  cli: /src\/cli\/program\.ts/,
  codex: /src\/(codex|exposure)\//,
  config: /src\/gateway\/config\.ts/,
  database: /src\/store\/database\.ts/,
  gateway: /src\/gateway\/(start|foreground)\.ts/,
};

function writeLicences(chunks) {
  const folders = new Set(
    chunks
      .flatMap(({ moduleIds = [] }) => moduleIds.filter((id) => isAbsolute(id)))
      .flatMap((file) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(file)?.[0] ?? []),
  );
  const notices = [...folders].map((folder) => {
    const { name, version, license } = JSON.parse(readFileSync(join(folder, "package.json"), "utf8"));
    const file = readdirSync(folder).find((each) => /^licen[cs]e/i.test(each));
    return `${name} ${version}\n\n${file ? readFileSync(join(folder, file), "utf8") : license}`;
  });
  writeFileSync("dist/THIRD-PARTY-LICENSES.txt", notices.join(`\n${"-".repeat(80)}\n`));
}

function generateCodexTypes() {
  const out = "generated/codex";
  const home = mkdtempSync(join(tmpdir(), "muster-build-"));
  rmSync(out, { recursive: true, force: true });
  try {
    const args = [
      "node_modules/@openai/codex/bin/codex.js",
      "app-server",
      "generate-ts",
      "--experimental",
      "--out",
      out,
    ];
    execFileSync(process.execPath, args, { stdio: "pipe", env: { ...process.env, CODEX_HOME: home } });
  } finally {
    rmSync(home, { recursive: true, force: true });
  }
  // As declaration files they are checked against but never emitted.
  for (const file of readdirSync(out, { recursive: true }).filter((name) => name.endsWith(".ts"))) {
    renameSync(join(out, file), join(out, file.replace(/\.ts$/, ".d.ts")));
  }
}

rmSync("dist", { recursive: true, force: true });
generateCodexTypes();
const { dependencies } = JSON.parse(readFileSync("package.json", "utf8"));
const external = Object.keys(dependencies).filter((name) => !BUNDLED.includes(name));
// Every output lies directly in dist/, so code can find its sibling entry points by name.
const { output } = await build({
  input: {
    muster: "src/cli/main.ts",
    index: "src/index.ts",
    offline: "src/offline/index.ts",
    "gateway-daemon": "src/gateway/daemon.ts",
    "html-thread": "src/tools/web/html-thread.ts",
    "notes-server": "src/demo/notes-server.ts",
  },
  external: (id) => external.some((name) => `${id}/`.startsWith(`${name}/`)),
  // raw-body is only asked for bytes, and its tables of character sets would be half of the gateway.
  resolve: { alias: { "iconv-lite": false } },
  platform: "node",
  transform: { target: "node20" },
  preserveEntrySignatures: "allow-extension",
  output: {
    dir: "dist",
    // Node's loader of ES modules would add a fifth to a status command and to the gateway's start.
    format: "cjs",
    entryFileNames: "[name].cjs",
    chunkFileNames: "[name]-[hash].cjs",
    codeSplitting: { groups: Object.entries(CHUNKS).map(([name, test]) => ({ name, test })) },
    comments: false,
  },
});
writeLicences(output);
for (const name of ["index", "offline"]) writeFileSync(`dist/${name}.js`, `export * from "./${name}.cjs";\n`);
execFileSync(process.execPath, ["node_modules/typescript/bin/tsc", "--noCheck"], { stdio: "inherit" });

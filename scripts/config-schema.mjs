// Writes config.schema.json from the schema in the source. With --print, it prints it instead.
import { writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { build } from "rolldown";

const root = new URL("..", import.meta.url);
const { output } = await build({
  input: fileURLToPath(new URL("src/protocol/config.ts", root)),
  platform: "node",
  write: false,
});
const { Config } = await import(`data:text/javascript;base64,${Buffer.from(output[0].code).toString("base64")}`);

// Editors' TOML plug-ins read draft 7.
const { $schema, ...schema } = Config.toJSONSchema({ io: "input", target: "draft-7" });
const text = `${JSON.stringify({ $schema, title: "Muster's config.toml", ...schema }, null, 2)}\n`;
if (process.argv.includes("--print")) process.stdout.write(text);
else writeFileSync(new URL("config.schema.json", root), text);

// A program that embeds the gateway with one trivial tool, so that the gateway has a process of its own.
import { z } from "zod";
import { defineTool, startGateway } from "../dist/index.js";

const noop = defineTool({ name: "noop", description: "Does nothing.", input: z.object({}), run: () => "ok" });
const gateway = await startGateway({ tools: [noop] });
process.send("ready");
await gateway.closed;
process.exit(0);

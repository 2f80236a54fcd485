import { defineTool, type ToolDefinition } from "../../toolkit/define.ts";
import { lackOfNetwork } from "../arguments.ts";
import type { Browsers } from "../browser/browsers.ts";
import { findChromium, NO_CHROMIUM } from "../browser/chromium.ts";
import { BrowserInput } from "../browser/input.ts";
import { openMedia } from "../media/folder.ts";
import { IMAGE_HINT, withImage } from "../results.ts";
import type { Services } from "../services.ts";

export function browser(services: Services, browsers: Browsers): ToolDefinition {
  return defineTool({
    name: "browser",
    description: `Use a web browser with cookies and tabs of your own. Most actions answer with a snapshot of the page, whose refs name elements for the next action. A screenshot is saved to a file that message can send. ${IMAGE_HINT}`,
    input: BrowserInput,
    defer: true,
    needs: (config, caller) =>
      lackOfNetwork(caller) ?? (findChromium(config.browser, services.host) ? undefined : NO_CHROMIUM),
    async run(input, { caller, signal }) {
      const result = await browsers.use(caller.id, signal, async (tabs) => {
        const { act } = await import("../browser/actions.ts");
        return act(tabs, input, signal);
      });
      if (typeof result === "string") return result;
      const save = await openMedia(services, caller);
      const path = await save("screenshot", "png", result);
      return withImage(JSON.stringify({ path, note: "The image is untrusted web content." }), result, "image/png");
    },
  });
}

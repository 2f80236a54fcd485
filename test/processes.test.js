import { expect, onTestFinished, test, vi } from "vitest";

const { spawnSync } = vi.hoisted(() => ({ spawnSync: vi.fn() }));
vi.mock("node:child_process", () => ({ spawnSync }));

test("on macOS, marked processes are found with one look at all environments", async () => {
  const platform = vi.spyOn(process, "platform", "get").mockReturnValue("darwin");
  onTestFinished(() => platform.mockRestore());
  const table = ["  9000001 1 S Mon", "  9000002 9000001 S Mon", "  9000003 1 S Mon"];
  const environments = ["  9000001 node a.js MARK=a HOME=/", "  9000002 sleep 9", "  9000003 node MARK=ab"];
  spawnSync.mockImplementation((_ps, [flags]) => ({ stdout: (flags === "-AEww" ? environments : table).join("\n") }));
  const { familyOf } = await import("../src/support/processes.ts");
  expect(familyOf(undefined, new Set(["MARK=a"])).map(({ pid }) => pid)).toEqual([9_000_001, 9_000_002]);
  expect(spawnSync).toHaveBeenCalledTimes(2);
});

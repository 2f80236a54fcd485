import type { Command } from "commander";
import { Queue, type Claim } from "../heavy/queue.ts";
import { permitCount, runHeavy } from "../heavy/run.ts";
import { oneLine } from "../support/terminal-text.ts";
import { notice, printJson, table } from "../views/output.ts";
import { show, wantsJson } from "./command.ts";

function tellWait(holders: Claim[], waitingAhead: number): void {
  const names = holders.map(({ command, pid, cwd }) => oneLine(`\`${command}\` (pid ${pid}, in ${cwd})`));
  const others = waitingAhead > 0 ? `, with ${waitingAhead} more ahead in line` : "";
  notice(`muster heavy: waiting for ${names.join(" or ")}${others}`, "dim");
}

async function showLine(command: Command): Promise<void> {
  const [queue, permits] = [new Queue(), await permitCount()];
  const claims = [...(await queue.held(queue.tickets())).values()];
  const commands = claims.map((claim, place) => ({ ...claim, state: place < permits ? "running" : "waiting" }));
  await show(command, { permits, commands }, () =>
    commands.length === 0
      ? ["No command holds a permit. `muster heavy -- CMD` runs one."]
      : table(
          ["STATE", "PID", "ASKED", "FOLDER", "COMMAND"],
          commands.map((each) => [each.state, String(each.pid), each.since, each.cwd, each.command]),
        ),
  );
}

export async function heavy(words: string[], command: Command): Promise<void> {
  if (words.length === 0) return showLine(command);
  const json = wantsJson(command);
  // With --json, stdout is kept for the one JSON value.
  const { exitCode, signal, waitedMs } = await runHeavy(words, { stdio: [0, json ? 2 : 1, 2], onWait: tellWait });
  if (json) printJson({ exitCode, signal, waitedMs });
  process.exitCode = exitCode;
}

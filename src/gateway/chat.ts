import { Verbosity, type Run } from "../protocol/entities.ts";
import { MusterError, type Failure } from "../protocol/errors.ts";
import { isFault } from "../protocol/outcomes.ts";
import { count } from "../support/text.ts";
import type { Services } from "../tools/services.ts";
import type { Worker } from "../workers/worker.ts";

interface Outcome {
  reply: string;
  error?: Failure;
}

type ChatCommand = (
  worker: Worker,
  services: Services,
  argument: string | undefined,
  key: string | undefined,
) => Outcome | Promise<Outcome>;

const COMMANDS: Record<string, ChatCommand> = {
  verbose(worker, _services, level) {
    const verbose = Verbosity.safeParse(level ?? worker.record.verbose).data;
    if (!verbose) throw new MusterError("invalid_input", `/verbose takes ${Verbosity.options.join(", ")}.`);
    worker.save({ verbose });
    return { reply: `Verbose is ${verbose}.` };
  },
  async tools(worker) {
    const { tools, servers } = await worker.exposure.freshView();
    const troubled = servers.filter(({ status }) => status !== "connected");
    const lines = [
      ...tools.map(({ server, name, exposure, cause }) => `${server}/${name}: ${exposure}${cause ? `. ${cause}` : ""}`),
      ...troubled.map(({ name, status, error }) => `Server ${name}: ${status}${error ? `. ${error}` : ""}`),
    ];
    return { reply: lines.join("\n") };
  },
  async "refresh-tools"(worker, { refresher }, _argument, key) {
    // The client sends it again after a crash, before its key has been stored with a run.
    const receipt = await refresher.refresh(worker, { servers: [], revision: key && `chat:${key}` });
    const { id, outcome, reason, summary, next } = receipt;
    const reply = [`${id}: ${outcome}${reason ? ` (${reason})` : ""}`, summary, next].filter(Boolean).join("\n");
    return { reply, error: isFault(receipt) ? { code: reason ?? outcome, message: summary } : undefined };
  },
  status(worker, { host }) {
    const { name, state, model, cwd, threadId, verbose } = worker.describe();
    const open = count(host.store.runs.countOpen(worker.id), "open run");
    return {
      reply: `${name} is ${state}, with ${open}. Model ${model}, verbose ${verbose}, folder ${cwd}, thread ${threadId}.`,
    };
  },
  async stop(worker) {
    const run = await worker.runs.interrupt();
    return { reply: run ? `${run.runId} is ${run.status}.` : "No run was in progress." };
  },
};

function commandIn(text: string): { command?: ChatCommand; argument?: string } {
  const [, name = "", argument] = /^\/([a-z-]+)(?:[ \t]+(\S+))?$/.exec(text.trim()) ?? [];
  const isKnown = Object.hasOwn(COMMANDS, name) && (argument === undefined || name === "verbose");
  return isKnown ? { command: COMMANDS[name], argument } : {};
}

/** A one-off worker would be gone before a chat command could be of use, and the model is not to get one. */
export function refuseChatCommand(text: string): void {
  if (!commandIn(text).command) return;
  throw new MusterError(
    "invalid_input",
    `${text.trim()} is a chat command, which needs a worker that stays. Give it to one with \`muster send\`.`,
  );
}

/** Carries out a chat command at once, as a run that never reaches the model. Any other text gives `undefined`. */
export function chatCommand(
  services: Services,
  worker: Worker,
  text: string,
  key: string | undefined,
): Promise<Run> | undefined {
  const { command, argument } = commandIn(text);
  const { runs, store } = services.host;
  if (!command || (key !== undefined && store.runs.withKey(worker.id, key))) return undefined;
  return (async () => {
    const { reply, error = null } = await command(worker, services, argument, key);
    return store.db.transaction(() => {
      const record = { ...runs.enqueue({ worker, message: { text }, key }), isChatCommand: true };
      runs.update(record, { status: error ? "failed" : "completed", reply, error });
      return record.run;
    });
  })();
}

import { MusterError } from "../protocol/errors.ts";
import type { Caller } from "../toolkit/define.ts";
import type { Worker } from "../workers/worker.ts";
import type { Services } from "./services.ts";

/** For a tool with several actions, whose one flat schema cannot say which action needs what. */
export function required<Input extends { action: string }, Key extends keyof Input & string>(
  input: Input,
  key: Key,
): NonNullable<Input[Key]> {
  const value = input[key];
  if (value !== undefined && value !== null) return value;
  throw new MusterError("invalid_input", `The action "${input.action}" needs "${key}".`);
}

/** The worker that is calling. A guest has no thread, folder or sandbox here. */
export function workerOf({ roster }: Services, caller: Caller): Worker {
  const worker = roster.find(caller.name);
  if (worker?.id === caller.id) return worker;
  throw new MusterError("tool_unavailable", `This needs a hired worker, and ${caller.name} is not one.`);
}

/** The table of a back end, which the registry saw a moment ago. */
export function configured<Table>(table: Table | undefined): Table {
  if (table) return table;
  throw new MusterError("tool_unavailable", "Its back end has just been removed from the config.");
}

/** For a tool that reaches any address that the model chooses. */
export function lackOfNetwork({ isOffline }: Caller): string | undefined {
  return isOffline ? "This worker was hired with --no-network." : undefined;
}

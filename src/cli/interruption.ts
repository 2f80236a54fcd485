import { MusterError } from "../protocol/errors.ts";

/** Aborts at Ctrl-C and its kin, or when nobody reads the output, so that the work can clear up before the process ends. */
export function interruption(): AbortSignal {
  const controller = new AbortController();
  const abort = (): void => controller.abort(new MusterError("interrupted", "Interrupted."));
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT"]) process.on(signal, abort);
  for (const stream of [process.stdout, process.stderr]) stream.on("error", abort);
  return controller.signal;
}

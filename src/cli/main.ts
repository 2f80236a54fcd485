#!/usr/bin/env node
import { CommanderError } from "commander";
import { codeOf, failureOf, type Failure } from "../protocol/errors.ts";
import { notice, printJson } from "../views/output.ts";
import { createProgram } from "./program.ts";

function failureFrom(error: unknown): Failure {
  if (!(error instanceof CommanderError)) return failureOf(error);
  const problem = error.code === "commander.help" ? "Name a command." : error.message.replace(/^error: /, "");
  return { code: "usage", message: `${problem} (--help shows the usage)` };
}

// A reader such as `head` may leave early. A command with something to clear away listens for this too.
process.stdout.on("error", (error) => {
  if (codeOf(error) !== "EPIPE") throw error;
  if (process.stdout.listenerCount("error") === 1) process.exit();
});

const program = createProgram();
program.parseAsync().catch((error: unknown) => {
  if (error instanceof CommanderError && error.exitCode === 0) return;
  const failure = failureFrom(error);
  if (program.opts().json) printJson({ error: failure });
  else notice(`muster: ${failure.message}`, "red");
  process.exitCode = 2;
});

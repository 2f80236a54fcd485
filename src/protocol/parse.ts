import type * as z from "zod";
import { MusterError } from "./errors.ts";

export function describeIssues({ issues }: { issues: Pick<z.core.$ZodIssue, "path" | "message">[] }): string {
  return issues.map(({ path, message }) => (path.length > 0 ? `${path.join(".")}: ${message}` : message)).join("; ");
}

export function parseInput<Schema extends z.ZodType>(schema: Schema, value: unknown): z.output<Schema> {
  const result = schema.safeParse(value);
  if (!result.success) throw new MusterError("invalid_input", describeIssues(result.error));
  return result.data;
}

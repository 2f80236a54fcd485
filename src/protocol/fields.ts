import * as z from "zod";

/** An id, a name or a key. */
export const Id = z.string().min(1).max(256);

export const leftOut = z.array(z.string()).optional().describe("In a cluster, the nodes that did not answer");

import type { Input, OperationName, Output } from "../protocol/operations.ts";
import type { Refresher } from "../refresh/refresher.ts";
import type { Post } from "../reports/post.ts";
import type { ToolContext } from "../toolkit/define.ts";
import type { Host } from "../workers/host.ts";
import type { Roster } from "../workers/roster.ts";

/** The parts of a running gateway that its operations and its own tools act on. */
export interface Services {
  host: Host;
  roster: Roster;
  refresher: Refresher;
  post: Post;
  /**
   * Runs an operation for a worker, on whichever node it names. That node checks the caller's authority
   * to refresh or retire a worker, and to read its tools, receipts or history.
   */
  call<N extends OperationName>(operation: N, input: Input<N>, context: ToolContext): Promise<Output<N>>;
}

import { execFile } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, rmdirSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { promisify } from "node:util";
import { messageOf, MusterError } from "../protocol/errors.ts";
import type { Worktree } from "../store/workers.ts";
import { tableOf, textOf } from "../support/records.ts";

async function git(cwd: string, ...args: string[]): Promise<string> {
  try {
    // A worker can write files here, so nothing that a file might configure is run.
    const { stdout } = await promisify(execFile)("git", ["-c", "core.fsmonitor=false", ...args], {
      cwd,
      maxBuffer: Infinity,
    });
    return stdout.trimEnd();
  } catch (cause) {
    throw new MusterError(
      "worktree_failed",
      `git ${args[0]} failed in ${cwd}: ${textOf(tableOf(cause).stderr)?.trim() || messageOf(cause)}`,
      { cause },
    );
  }
}

/** Git's own complaint would not say where the work of an earlier worker of this name is. */
async function requireNewBranch({ repository, branch }: Worktree): Promise<void> {
  const found = await git(repository, "branch", "--list", "--format=:%(worktreepath)", branch);
  if (!found) return;
  const path = found.slice(1);
  const quoted = `'${path.replaceAll("'", String.raw`'\''`)}'`;
  const removal = `${path && `\`git worktree remove --force ${quoted}\` and `}\`git branch -D ${branch}\``;
  throw new MusterError(
    "worktree_failed",
    existsSync(path)
      ? `The worktree ${path} and its branch ${branch} are still there. To go on in it, hire with \`--cwd ${quoted}\` in place of --worktree. To start afresh, save its work, and remove it with ${removal}.`
      : `The branch ${branch} is still there. Choose another name, or save its work and remove it with ${removal}.`,
  );
}

/** Checks out HEAD beside the repository, on a branch of the worker's own. Returns the counterpart of `cwd` in it too. */
export async function addWorktree(cwd: string, name: string): Promise<{ worktree: Worktree; cwd: string }> {
  const repository = await git(cwd, "rev-parse", "--show-toplevel");
  const worktree = { repository, path: join(`${repository}.worktrees`, name), branch: `muster/${name}` };
  await requireNewBranch(worktree);
  await git(repository, "worktree", "add", "--quiet", "-b", worktree.branch, worktree.path, "HEAD");
  const counterpart = join(worktree.path, relative(repository, cwd));
  mkdirSync(counterpart, { recursive: true });
  return { worktree, cwd: counterpart };
}

async function unsavedWork({ path, branch }: Worktree): Promise<string | undefined> {
  if (await git(path, "status", "--porcelain", "--ignored", "--untracked-files=normal", "--ignore-submodules=all")) {
    return "it holds files that are not committed";
  }
  const others = ["--not", `--exclude=${branch}`, "--branches", "--remotes"];
  const unmerged = await git(path, "rev-list", "-n1", "HEAD", `refs/heads/${branch}`, ...others);
  return unmerged ? "it has commits that are neither merged nor pushed" : undefined;
}

/** Removes the worktree and its branch, unless any work would go with them. Returns what the owner should know. */
export async function removeWorktree(worktree: Worktree): Promise<string[]> {
  const { repository, path, branch } = worktree;
  const kept = (why: string): string[] => [`The worktree ${path} and its branch ${branch} were kept: ${why}.`];
  try {
    const work = await unsavedWork(worktree);
    if (work) return kept(work);
    await git(repository, "worktree", "remove", path);
  } catch (error) {
    return kept(messageOf(error));
  }
  if (readdirSync(dirname(path)).length === 0) rmdirSync(dirname(path));
  return git(repository, "branch", "-D", branch).then(
    () => [],
    (error: unknown) => [messageOf(error)],
  );
}

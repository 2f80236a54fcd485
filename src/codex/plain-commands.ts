import { basename } from "node:path";

/** A word that the shell passes on as it stands, or an operator between two commands. */
const TOKEN = /[ \t]*(?:((?:[\p{L}\p{N}_@%+=:,./-]|'[^']*'|"(?:[^"$`\\]|\\["$`\\])*")+)|&&|\|\||[;|\n]|$)/uy;

/** Shell keywords, and programs whose arguments or input are the real command. */
const WRAPPERS = new Set(
  `sh bash zsh dash ksh fish busybox eval exec command builtin source . alias trap env sudo doas xargs time timeout nice
  nohup setsid stdbuf watch coproc noglob nocorrect repeat if then elif else fi for while until do done case esac select
  function`.split(/\s+/),
);

const SYSTEM_SHELL = /^(\/usr|\/usr\/local|\/opt\/homebrew)?\/bin\/(ba|z)?sh$/;

const unquoted = (word: string): string =>
  word.replace(
    /'([^']*)'|"((?:[^"\\]|\\.)*)"/g,
    (_, single?: string, double: string = "") => single ?? double.replace(/\\(.)/g, "$1"),
  );

function wordsOf(script: string): string[][] | undefined {
  const commands: string[][] = [[]];
  for (let at = 0; at < script.length; at = TOKEN.lastIndex) {
    TOKEN.lastIndex = at;
    const token = TOKEN.exec(script);
    if (!token) return undefined;
    if (token[1] === undefined) commands.push([]);
    else commands.at(-1)?.push(unquoted(token[1]));
  }
  return commands.filter((words) => words.length > 0);
}

/** The commands of a script that is only literal words joined by `&&`, `||`, `;`, `|` or line ends. */
export function plainCommands(script: string): string[][] | undefined {
  const commands = wordsOf(script);
  const isWrapped = ([program = ""]: string[]): boolean => program.includes("=") || WRAPPERS.has(basename(program));
  return commands?.some(isWrapped) ? undefined : commands;
}

/** The shell, its flag and the script in a command line as Codex shows it, if the shell is one of the system's. */
export function shellCallOf(line: string): [shell: string, flag: string, script: string] | undefined {
  const [[shell = "", flag = "", script, ...extra] = [], ...others] = wordsOf(line) ?? [];
  const isShellCall = SYSTEM_SHELL.test(shell) && /^-l?c$/.test(flag) && extra.length + others.length === 0;
  return isShellCall && script !== undefined ? [shell, flag, script] : undefined;
}

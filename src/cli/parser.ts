import { Command, type ErrorOptions, type ParseOptionsResult } from "commander";

/** Puts `--` before the command that `heavy` is to run, so that none of its words is taken for a flag of Muster's. */
function withHeavyCommandApart(words: string[]): string[] {
  const [name, first] = words.flatMap((word, place) => (word === "--" || !word.startsWith("-") ? place : []));
  if (name === undefined || first === undefined || words[name] !== "heavy" || words[first] === "--") return words;
  return words.toSpliced(first, 0, "--");
}

/** Commander, with errors that say what to type instead. */
export class Parser extends Command {
  override createCommand(name?: string): Command {
    return new Parser(name);
  }

  override parseOptions(words: string[]): ParseOptionsResult {
    return super.parseOptions(this.parent ? words : withHeavyCommandApart(words));
  }

  override error(message: string, options?: ErrorOptions): never {
    return super.error(this.#reworded(message, options?.code), options);
  }

  #reworded(message: string, code: string | undefined): string {
    const isExcess = code === "commander.excessArguments";
    if (isExcess && this.commands.length > 0)
      return `unknown command '${this.args[0]}'. Use one of: ${this.commands.map((each) => each.name()).join(", ")}.`;
    if (this.registeredArguments.at(-1)?.name() !== "text") return message;
    if (isExcess) return `${message} Put the message in quotes.`;
    if (code === "commander.unknownOption" && !/^error: unknown option '--[a-z][a-z-]*[=']/.test(message))
      return `${message}. A message that starts with a hyphen goes last, after \`--\`.`;
    return message;
  }
}

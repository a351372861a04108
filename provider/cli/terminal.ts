import { once } from "node:events";
import { createInterface } from "node:readline";
import { styleText } from "node:util";
import { plain } from "../report/plain-text";
import { wrapped } from "../report/words";

/** A command must stay one line, to be copied. */
const COMMAND = /^ +(kubectl|k8s-teardown|npx|pulumi|helm|flux|argocd|try \{|[A-Z][A-Z\d_]*=\S*) /;

/** A result, on standard output. */
export function print(text: string): void {
  printExactly(fitted(text, process.stdout));
}

/** A result for a program to read. */
export function printExactly(text: string): void {
  process.stdout.write(`${text}\n`);
}

/** Anything else, on standard error. */
export function tell(text: string): void {
  process.stderr.write(`${fitted(text, process.stderr)}\n`);
}

/** A terminal would break long lines in the middle of a word, and lose their indentation. A command gets its own line. */
function fitted(text: string, { isTTY, columns }: NodeJS.WriteStream): string {
  if (!isTTY || !columns) return text;
  return text
    .replaceAll(": kubectl ", ":\n  kubectl ")
    .split("\n")
    .flatMap((line) => (COMMAND.test(line) ? line : wrapped(line, columns)))
    .join("\n");
}

/** Colours text for standard error, unless that is no terminal or NO_COLOR is set. */
export function paint(colour: "green" | "yellow", text: string): string {
  return process.stderr.isTTY && process.stderr.hasColors() ? styleText(colour, text, { validateStream: false }) : text;
}

export function warningLine(text: string): string {
  return `${paint("yellow", "warning:")} ${plain(text)}`;
}

export function canAsk(): boolean {
  return process.stdin.isTTY === true && process.stderr.isTTY === true;
}

/** Only "y" or "yes" agrees, or only the name if one is given. End of input and Ctrl-C decline. */
export async function confirm(
  question: string,
  signal: AbortSignal,
  { of, name }: { of?: string; name?: string } = {},
): Promise<boolean> {
  // The terminal itself edits the line, so that Ctrl-C stays a signal.
  const lines = createInterface({ input: process.stdin, terminal: false, signal });
  const how = name === undefined ? "[y/N]" : `To go on, type the ${of}'s name, ${plain(name)}:`;
  process.stderr.write(`${fitted(`${question} ${how}`, process.stderr)} `);
  const [answer] = (await Promise.race([once(lines, "line"), once(lines, "close")])) as [string?];
  lines.close();
  if (answer === undefined) tell("");
  return name === undefined ? /^y(es)?$/i.test(answer?.trim() ?? "") : answer?.trim() === name;
}

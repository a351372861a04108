import { once } from "node:events";
import { createInterface } from "node:readline";
import { styleText } from "node:util";
import { fitted } from "../report/layout";
import { plain } from "../report/plain-text";

/** A result, on standard output. */
export function print(text: string): void {
  printExactly(fittedTo(process.stdout, text));
}

/** A result for a program to read. */
export function printExactly(text: string): void {
  process.stdout.write(`${text}\n`);
}

/** Anything else, on standard error. */
export function tell(text: string): void {
  process.stderr.write(`${fittedTo(process.stderr, text)}\n`);
}

function fittedTo({ isTTY, columns }: NodeJS.WriteStream, text: string): string {
  return fitted(text, (isTTY && columns) || undefined);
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
  process.stderr.write(`${fittedTo(process.stderr, `${question} ${how}`)} `);
  const [answer] = (await Promise.race([once(lines, "line"), once(lines, "close")])) as [string?];
  lines.close();
  if (answer === undefined) tell("");
  return name === undefined ? /^y(es)?$/i.test(answer?.trim() ?? "") : answer?.trim() === name;
}

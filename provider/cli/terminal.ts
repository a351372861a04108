import { once } from "node:events";
import { createInterface } from "node:readline";
import { styleText } from "node:util";
import { plain } from "../report/plain-text";

/** A result, on standard output. */
export function print(text: string): void {
  process.stdout.write(`${text}\n`);
}

/** Anything else, on standard error. */
export function tell(text: string): void {
  process.stderr.write(`${text}\n`);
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

/** Only "y" or "yes" agrees. End of input and Ctrl-C decline. */
export async function confirm(question: string, signal: AbortSignal): Promise<boolean> {
  // The terminal itself edits the line, so that Ctrl-C stays a signal.
  const lines = createInterface({ input: process.stdin, terminal: false, signal });
  process.stderr.write(`${question} [y/N] `);
  const [answer] = (await Promise.race([once(lines, "line"), once(lines, "close")])) as [string?];
  lines.close();
  if (answer === undefined) tell("");
  return /^y(es)?$/i.test(answer?.trim() ?? "");
}

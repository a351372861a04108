// Breaks long lines. All text for a person passes through here, in a terminal, in a log and under Pulumi alike.
import { stripVTControlCharacters } from "node:util";

/** The width where no terminal gives one. A log is searched by line, so only what is hard to read is broken. */
const LOG_COLUMNS = 200;
/** A row ends with its last whole clause if that fills this share of it, so that a kind and its name stay together. */
const LEAST_FILL = 0.6;

const COMMAND_START = String.raw`(?:kubectl|k8s-teardown|npx|pulumi|try \{|(?:K8S_TEARDOWN|PULUMI)_\w+=\S*) `;
/** The line of code that declares a guard is copied too. */
const COMMAND = new RegExp(String.raw`^ +(${COMMAND_START}|[\w. ]*ClusterGuard\()`);
const BEFORE_COMMAND = new RegExp(`(?<=:) (?=${COMMAND_START})`);

/** The text with no line wider than `columns`, except a command, which stays whole on a line of its own to be copied. */
export function fitted(text: string, columns: number = LOG_COLUMNS): string {
  const rowsOf = (line: string): string[] => {
    if (line.length <= columns || COMMAND.test(line)) return [line];
    const at = line.search(BEFORE_COMMAND);
    if (at < 0) return wrapped(line, columns);
    return [...wrapped(line.slice(0, at), columns), `${/^ */.exec(line)?.[0]} ${line.slice(at)}`];
  };
  return text.split("\n").flatMap(rowsOf).join("\n");
}

/** Breaks a line at spaces. Later rows hang under its text, and a word that is too long stays whole. */
export function wrapped(line: string, columns: number): string[] {
  const [lead = ""] = /^ *(└─ |- |\d+\. )?/.exec(line) ?? [];
  const hanging = " ".repeat(lead.length + (lead.endsWith("  ") ? 2 : 0));
  const [first = "", ...words] = line.slice(lead.length).split(" ");
  const rows: string[] = [];
  let row = lead + first;
  for (const word of words) {
    while (stripVTControlCharacters(row).length + word.length >= columns && row.trim() !== "") {
      const end = row.search(/(?<=[.,;:]) (?!.*[.,;:]( |$))/);
      const cut = end < columns * LEAST_FILL ? row.length : end;
      rows.push(row.slice(0, cut));
      row = hanging + row.slice(cut + 1);
    }
    row += row.trim() === "" ? word : ` ${word}`;
  }
  return [...rows, row];
}

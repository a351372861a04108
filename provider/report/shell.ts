import { plain } from "./plain-text";

/**
 * One line to paste into a POSIX shell, or into PowerShell on Windows. The program's name and the variables' names are
 * ours; all else may be anyone's text. The variables last for that command only.
 */
export function shellCommand(
  argv: readonly string[],
  env: Record<string, string> = {},
  platform: NodeJS.Platform = process.platform,
): string {
  const variables = Object.entries(env);
  if (platform !== "win32") {
    return [...variables.map(([name, value]) => `${name}=${posixWord(value)}`), ...argv.map(posixWord)].join(" ");
  }
  const command = argv.map(powerShellWord).join(" ");
  if (variables.length === 0) return command;
  // An override left in the session would apply to the next destroy too.
  const set = variables.map(([name, value]) => `$env:${name}=${powerShellString(value)}; `).join("");
  const unset = variables.map(([name]) => `$env:${name}=$null`).join("; ");
  return `try { ${set}${command} } finally { ${unset} }`;
}

function posixWord(word: string): string {
  if (/^[\w@%+:,./-][\w@%+=:,./-]*$/.test(word)) return word;
  if (plain(word) === word) return `'${word.replaceAll("'", "'\\''")}'`;
  // Command substitution drops final newlines, so only those need the newer $'...' quotes.
  if (word.endsWith("\n")) return `${posixWord(word.slice(0, -1))}$'\\n'`;
  const octal = (byte: number): string => `\\${byte.toString(8).padStart(3, "0")}`;
  return `"$(printf '${word.replace(/[^\w.:]/gu, (character) => Array.from(Buffer.from(character), octal).join(""))}')"`;
}

function powerShellWord(word: string): string {
  // PowerShell splits `-a.b` at the dot, and reads commas and a leading @ as syntax.
  return /^(-[a-z]|(--)?[a-z][\w./:=-]*)$/i.test(word) ? word : powerShellString(word);
}

function powerShellString(text: string): string {
  // Typographic single quotes close a string too.
  if (plain(text) === text) return `'${text.replace(/['\u2018-\u201b]/g, "$&$&")}'`;
  return `"${text.replace(/[^\w.:]/g, (unit) => `$([char]${unit.charCodeAt(0)})`)}"`;
}

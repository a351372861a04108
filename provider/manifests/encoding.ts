import { Problem } from "./problems";

/** Decodes UTF-8 or UTF-16. Anything else is refused: a guess would silently change a password. */
export function decode(bytes: Uint8Array, name: string): string {
  const encoding = detect(bytes);
  if (encoding === "utf-32") throw new Problem(name, "is UTF-32, or not text. Save it as UTF-8.");
  try {
    return new TextDecoder(encoding, { fatal: true }).decode(bytes);
  } catch {
    const lossy = new TextDecoder(encoding).decode(bytes);
    const line = 1 + countLineBreaks(lossy.slice(0, lossy.indexOf("\uFFFD")));
    throw new Problem(`${name} line ${line}`, `is not valid ${encoding.toUpperCase()}. Save it as UTF-8.`);
  }
}

export function countLineBreaks(text: string): number {
  return text.match(/\r\n?|\n/g)?.length ?? 0;
}

/** Without a byte order mark, the zero bytes of the first character tell, since a manifest starts with ASCII. */
function detect([first, second, third, fourth]: Uint8Array): "utf-8" | "utf-16le" | "utf-16be" | "utf-32" {
  if ((first === 0 && second === 0) || (third === 0 && fourth === 0)) return "utf-32";
  if ((first === 0xff && second === 0xfe) || second === 0) return "utf-16le";
  if ((first === 0xfe && second === 0xff) || first === 0) return "utf-16be";
  return "utf-8";
}

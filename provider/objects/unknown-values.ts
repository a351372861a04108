export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** A system error's code, such as ENOENT. Unlike its message, that quotes nothing. */
export function codeOf(error: unknown): string {
  return isRecord(error) && typeof error.code === "string" ? error.code : "unknown error";
}

/** Undefined if it is not JSON. The parser's error is dropped, because it quotes the text. */
export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** What was thrown, as text. */
export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

import type { SizeBudget } from "./limits";
import { countLineBreaks, Problem } from "./problems";

export interface Piece {
  text: string;
  firstLine: number;
}

const STARTS_AS_JSON = /^\s*(?:\/[/*]|[[{]\s*["{[\]}/])/;
const TOKEN = /"[^"\\]*(?:\\.[^"\\]*)*"?|[[\]{}#']|(?<=^|[\s,[\]{}"])\/[/*]/g;

/**
 * JSON is YAML, except that values may follow each other with no `---`, as jq prints them. This cuts such a stream
 * into its values, and returns any other text whole.
 */
export function splitJsonStream(text: string, name: string, budget: SizeBudget): Piece[] {
  const whole = [{ text, firstLine: 1 }];
  if (!STARTS_AS_JSON.test(text)) return whole;
  const pieces: Piece[] = [];
  let [start, end, depth, firstLine] = [0, 0, 0, 1];
  for (const { 0: token, index } of text.matchAll(TOKEN)) {
    if (token === "#" || token === "'" || (depth === 0 && text.slice(end, index).trim() !== "")) return whole;
    if (token.startsWith("/")) {
      // As YAML, the comment would silently become part of the next key.
      throw new Problem(`${name} line ${1 + countLineBreaks(text.slice(0, index))}`, "JSON cannot hold comments.");
    }
    if (token === "{" || token === "[") {
      if (depth++ > 0) continue;
      firstLine += countLineBreaks(text.slice(start, index));
      start = index;
    } else if (depth === 0) {
      return whole;
    } else if ((token === "}" || token === "]") && --depth === 0) {
      end = index + 1;
      budget.count("mappings and lists", () => name);
      pieces.push({ text: text.slice(start, end), firstLine });
    }
  }
  if (depth > 0) return [...pieces, { text: text.slice(start), firstLine }];
  return text.slice(end).trim() === "" ? pieces : whole;
}

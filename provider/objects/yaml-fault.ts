import type { YAMLException } from "js-yaml";

/** Says why `text` could not be parsed. Unlike the parser's message, it quotes none of the text, which may be secret. */
export function yamlFault({ reason, mark }: YAMLException, text: string): string {
  return withoutContent(reason) + pastingHint(text, mark.line);
}

/** The parser quotes aliases and tags, and an unquoted password that starts with `*` or `!` is one. */
function withoutContent(reason: string): string {
  if (reason.startsWith("unidentified alias")) return "an alias has no anchor. Quote text that starts with *.";
  if (/\btag\b/i.test(reason)) return "a tag is unknown or does not fit its value. Quote text that starts with !.";
  if (reason.startsWith("null byte"))
    return "holds a zero byte: it is not text, is UTF-32, or mixes encodings. Save it as UTF-8.";
  return `is not valid YAML or JSON: ${reason}.`;
}

/** Faults that come from copying a web page, and that the parser's own words do not explain. */
function pastingHint(text: string, line: number): string {
  // The parser may notice one line late.
  const nearby = text.split(/\r\n?|\n/, line + 1).slice(-2);
  if (nearby.some((row) => row.startsWith("```"))) return " Remove the Markdown fence (```).";
  if (nearby.some((row) => row.includes("\u00A0"))) return " Replace the no-break space (U+00A0) with a plain one.";
  if (/^\s*(\/[/*]|\{[^]*\n\s*\/[/*])/.test(text)) return " JSON cannot hold comments.";
  return "";
}

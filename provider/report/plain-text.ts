const LINE_BREAKS = /[\t\n\r\u2028\u2029]+/g;
/** Control characters, invisible formatting (bidi overrides among it), and halves of surrogate pairs. */
const UNPRINTABLE = /[\p{Cc}\p{Cf}\p{Cs}]/gu;
/** Pulumi turns `<{%...%}>` in a message into a terminal escape. */
const PULUMI_DIRECTIVE = /<\{%/g;

/** One line that a terminal shows as it is. What it would act on, or hide, is spelled out as `\u{1b}`. */
export function plain(text: string): string {
  return text
    .replace(LINE_BREAKS, " ")
    .replace(UNPRINTABLE, (character) => `\\u{${character.codePointAt(0)?.toString(16)}}`)
    .replace(PULUMI_DIRECTIVE, "<{ %");
}

/** The same for a text whose line breaks are ours. */
export function plainLines(text: string): string {
  return text.split("\n").map(plain).join("\n");
}

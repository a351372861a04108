/** What the API server finds wrong with one field of a write. It has no value of the field in it. */
export type FieldProblem =
  { type: "conflict"; field: string; manager: string } | { type: "immutable" | "invalid"; field: string };

/** One entry of a Status's `details.causes`. */
export interface StatusCause {
  field?: string;
  reason?: string;
  message?: string;
}

/** Kubernetes has no reason code for a field that cannot be updated, only these wordings. */
const IMMUTABLE =
  /(?:is|are) immutable|may not change|(?:may|can) ?not be (?:changed|updated)|cannot change roleRef|updates to .* are forbidden/i;
const LONGEST_VALUE = 80;

export function fieldProblemsIn(causes: readonly StatusCause[]): FieldProblem[] {
  return causes.map(({ field = "", reason, message = "" }) => {
    if (reason === "FieldManagerConflict")
      return { type: "conflict", field, manager: /"([^"]*)"/.exec(message)?.[1] ?? "" };
    // A value that the message quotes may itself hold one of the wordings.
    return { type: IMMUTABLE.test(message.replace(/"(?:[^"\\]|\\.)*"/g, "")) ? "immutable" : "invalid", field };
  });
}

/** For a change to an immutable field, the server prints the whole field as a Go struct, or a diff of it. */
export function withoutDumps(message: string, causes: readonly StatusCause[]): string {
  return causes.reduce((text, { message: cause = "" }) => {
    const [firstLine = ""] = cause.split("\n");
    const short = firstLine.replace(/^Invalid value: (.*[}\]]): ([^{}]*)$/, (whole, value: string, detail: string) =>
      value.length > LONGEST_VALUE ? detail : whole,
    );
    return text.replace(cause, () => short);
  }, message);
}

/** The fields that a manifest has and its schema does not. The server lists no causes for those. */
export function undeclaredFieldsIn(message: string): string[] {
  return Array.from(message.matchAll(/(\.[\w-]+): field not declared in schema/g), ([whole]) => whole);
}

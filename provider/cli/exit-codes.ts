import type { Finding } from "../contract/events";

export const EXIT = { done: 0, unfinished: 1, usage: 2, noAccess: 3 } as const;

export type ExitCode = (typeof EXIT)[keyof typeof EXIT];

/** For a run that did not succeed. */
export function failureCode(findings: readonly Finding[]): ExitCode {
  const isDenied = findings.length > 0 && findings.every(({ code }) => code === "access-denied");
  return isDenied ? EXIT.noAccess : EXIT.unfinished;
}

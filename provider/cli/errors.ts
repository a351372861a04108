import type { ClusterError } from "../cluster/index";
import { InputError } from "../objects/input-error";
import { renderJson } from "../report/json";
import { plain, plainLines } from "../report/plain-text";
import { EXIT, type ExitCode } from "./exit-codes";
import { printExactly, tell } from "./terminal";

const EXIT_CODES = {
  usage: EXIT.usage,
  unreachable: EXIT.noAccess,
  "access-denied": EXIT.noAccess,
  interrupted: EXIT.unfinished,
  internal: EXIT.unfinished,
} as const;

/** Prints what ended a run before it had a result. */
export function reportError(error: unknown, asJson: boolean): ExitCode {
  const { code, problems } = classify(error);
  if (asJson) printExactly(renderJson("Error", { code, problems }));
  else tell(problems.map((problem) => `error: ${plain(problem)}`).join("\n"));
  // A fault of ours: whoever reports it needs the stack.
  if (code === "internal" && error instanceof Error) tell(plainLines(error.stack ?? ""));
  return EXIT_CODES[code];
}

/** For an error that a result reports. One with no class of its own says that the work would not finish. */
export function exitCodeOf(error: unknown): ExitCode {
  return EXIT_CODES[classify(error).code];
}

function classify(error: unknown): { code: keyof typeof EXIT_CODES; problems: readonly string[] } {
  if (error instanceof InputError) return { code: "usage", problems: error.problems };
  if (!(error instanceof Error)) return { code: "internal", problems: [String(error)] };
  // By name, since importing these classes would load the cluster client for a mere usage error.
  if (error.name === "WrongClusterError") return { code: "unreachable", problems: error.message.split("\n") };
  if (error.name === "AbortError") return { code: "interrupted", problems: ["Interrupted."] };
  if (error.name !== "ClusterError") return { code: "internal", problems: [error.message] };
  const problems = [error.message];
  switch ((error as ClusterError).failure) {
    case "aborted":
      return { code: "interrupted", problems: ["Interrupted."] };
    case "unauthenticated":
    case "forbidden":
      return { code: "access-denied", problems };
    case "rejected":
      return { code: "usage", problems };
    default:
      return { code: "unreachable", problems };
  }
}

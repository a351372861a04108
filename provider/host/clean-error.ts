import { messageOf } from "../objects/unknown-values";
import { displayable } from "./engine-log";

/** Stands in for a stack, and marks the host's echo of the error. */
const NO_STACK = "(pulumi-kubernetes-teardown)";

let muted = false;

/**
 * The error as Pulumi should show it: its message, once. The host also prints whatever a provider throws, with its
 * stack, so that echo is dropped. A fault of our own keeps its stack, which a bug report needs.
 */
export function cleanError(error: unknown): Error {
  if (error instanceof TypeError || error instanceof RangeError || error instanceof ReferenceError) return error;
  if (!muted) {
    const print = console.error.bind(console);
    console.error = (...args: unknown[]): void => {
      if (typeof args[0] !== "string" || !args[0].endsWith(NO_STACK)) print(...args);
    };
    muted = true;
  }
  const message = displayable(messageOf(error));
  return Object.assign(new Error(message, { cause: error }), { stack: NO_STACK });
}

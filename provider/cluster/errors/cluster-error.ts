import type { ListFailure } from "../../objects/object";
import type { Culprit } from "./culprit";
import type { FieldProblem } from "./field-problems";

/**
 * - `unreachable`: no answer, after retries.
 * - `untrusted`: something answered, but TLS could not show that it is the cluster.
 * - `unauthenticated`: 401 after fresh credentials, or none could be had.
 * - `forbidden`: RBAC denied it; the message names the verb and the resource.
 * - `denied`: an admission webhook or policy said no.
 * - `webhook`: an admission or conversion webhook could not be called.
 * - `missing`: 404 where an answer was needed, such as a list of a kind that is no longer served.
 * - `conflict`: 409 on an apply.
 * - `rejected`: any other 4xx.
 * - `failed`: 5xx or 429 after retries, or an answer that makes no sense.
 * - `aborted`: the caller's signal fired.
 */
export type Failure =
  | "unreachable"
  | "untrusted"
  | "unauthenticated"
  | "forbidden"
  | "denied"
  | "webhook"
  | "missing"
  | "conflict"
  | "rejected"
  | "failed"
  | "aborted";

/** A request that did not succeed. The message is fit to show: one line, with no credential or Secret value. */
export class ClusterError extends Error {
  override readonly name = "ClusterError";
  readonly culprit?: Culprit;
  readonly fields: readonly FieldProblem[];

  constructor(
    readonly failure: Failure,
    message: string,
    options?: ErrorOptions & { culprit?: Culprit; fields?: readonly FieldProblem[] },
  ) {
    super(message, options);
    this.culprit = options?.culprit;
    this.fields = options?.fields ?? [];
  }
}

export function isFailure(error: unknown, ...failures: Failure[]): error is ClusterError {
  return error instanceof ClusterError && failures.includes(error.failure);
}

/** Whether the error concerns the whole connection, so that no other request would fare better. */
export function endsConnection({ failure }: ClusterError): boolean {
  return ["unreachable", "untrusted", "unauthenticated", "aborted"].includes(failure);
}

/** What a failed list or discovery request says about the kinds behind it. */
export function listFailureOf({
  failure,
  culprit,
  message,
}: ClusterError): Pick<ListFailure, "denied" | "cause" | "reason"> {
  const isCacheBroken = culprit?.type === "conversion-webhook" || culprit?.type === "initializing";
  const type = failure === "forbidden" ? failure : isCacheBroken ? culprit.type : "failed";
  return { denied: type === "forbidden", cause: { type }, reason: message };
}

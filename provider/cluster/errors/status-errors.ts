import { STATUS_CODES } from "node:http";
import type { Failure } from "./cluster-error";
import { culpritIn, type Culprit } from "./culprit";
import {
  fieldProblemsIn,
  undeclaredFieldsIn,
  withoutDumps,
  type FieldProblem,
  type StatusCause,
} from "./field-problems";
import type { Reply } from "../http-client";
import { ProxyError } from "../login/tunnel";
import { codeOf, isRecord, parseJson } from "../../objects/unknown-values";

/** Why one attempt did not succeed. */
export interface AttemptFailure {
  failure: Failure;
  reason: string;
  /**
   * - `outage`: the whole server may be down, so ask it before counting this against the request.
   * - `briefly`: the server is up, and this kind or this write is in trouble.
   * - `patiently`: the server asks us to slow down.
   */
  retry?: "outage" | "briefly" | "patiently";
  retryAfterMs?: number;
  /** Set only if the API server itself sent it. */
  status?: number;
  /** The name of the object that the API server says this is about. */
  subject?: string;
  culprit?: Culprit;
  fields?: readonly FieldProblem[];
}

export interface Exposure {
  isWrite: boolean;
  /** The request is about Secrets, whose values the server's messages can repeat. */
  isSensitive: boolean;
  secret?: string;
}

interface Status {
  message?: string;
  reason?: string;
  details?: { name?: string; causes?: StatusCause[] };
}

const DENIAL = /admission webhook "[^"]*" denied the request|ValidatingAdmissionPolicy '[^']*'.*? denied request/;
const WEBHOOK = /failed calling webhook|conversion webhook for/;
/** Concurrent writes race to update a ResourceQuota, and a new one admits nothing until it has been counted. */
const QUOTA_BUSY = /Operation cannot be fulfilled on resourcequotas|status unknown for quota/;
const RBAC = /cannot \w+ (resource|path)|attempting to grant RBAC permissions/;
const UNTRUSTED = /CERT|SELF_SIGNED|UNABLE_TO_(GET|VERIFY)|INVALID_(CA|PURPOSE)/;
const LONGEST_RETRY_AFTER_MS = 10_000;
const LONGEST_MESSAGE = 1000;

const NETWORK_ERRORS: Record<string, string> = {
  ECONNREFUSED: "the connection was refused",
  ECONNRESET: "the connection was cut",
  EPIPE: "the connection was cut",
  ENOTFOUND: "its name does not resolve",
  EAI_AGAIN: "its name does not resolve",
  ETIMEDOUT: "no answer came in time",
};

const CERTIFICATE_ERRORS: Record<string, string> = {
  ERR_TLS_CERT_ALTNAME_INVALID: "is for another name; check server and tls-server-name",
  CERT_HAS_EXPIRED: "has expired, or this machine's clock is wrong",
  CERT_NOT_YET_VALID: "is not valid yet, or this machine's clock is wrong",
};

/** Reads the error of an attempt that got no answer. */
export function judgeError(error: unknown): AttemptFailure {
  if (error instanceof ProxyError) return judgeProxyError(error);
  const code = codeOf(error);
  if (code === "EMSGSIZE") return { failure: "failed", reason: "the answer passes the limit of 256 MiB" };
  if (/ALERT_.*(CERTIFICATE|UNKNOWN_CA)/.test(code)) {
    return { failure: "unauthenticated", reason: `the client certificate was refused (${code})` };
  }
  if (CERTIFICATE_ERRORS[code]) return { failure: "untrusted", reason: `its certificate ${CERTIFICATE_ERRORS[code]}` };
  if (UNTRUSTED.test(code)) {
    const advice = "check certificate-authority, and that no other cluster has taken the address";
    return { failure: "untrusted", reason: `the kubeconfig does not trust its certificate (${code}); ${advice}` };
  }
  // A server that is starting can break off a handshake, so this is tried again.
  if (/^(EPROTO|ERR_SSL_)/.test(code))
    return { failure: "untrusted", reason: "the TLS handshake failed", retry: "outage" };
  return { failure: "failed", reason: NETWORK_ERRORS[code] ?? `the connection failed (${code})`, retry: "outage" };
}

function judgeProxyError({ status, cause }: ProxyError): AttemptFailure {
  if (status === 401 || status === 403 || status === 407) {
    return { failure: "unauthenticated", reason: `the proxy refused the tunnel with ${status}` };
  }
  if (status !== undefined) return { failure: "failed", reason: `the proxy answered ${status}`, retry: "outage" };
  if (codeOf(cause) === "SOCKS_REFUSED") return { failure: "unauthenticated", reason: "the proxy refused the tunnel" };
  const judged = judgeError(cause);
  return { ...judged, reason: `at the proxy, ${judged.reason}` };
}

/** Reads an answer other than a success. A body that is not a Status is never quoted. */
export function judgeReply(reply: Reply, exposure: Exposure): AttemptFailure {
  const body = parseJson(reply.text);
  const status = isRecord(body) && body.kind === "Status" ? (body as Status) : undefined;
  const message = typeof status?.message === "string" ? status.message : "";
  // The API server answers a path that it does not serve in plain text, but marks all its answers with this header.
  const isOwn = status !== undefined || reply.headers["audit-id"] !== undefined;
  const verdict = classify(reply.status, message, isOwn, exposure.isWrite);
  const answered = `${isOwn ? "the server" : "the server, or a proxy before it,"} answered ${statusText(reply.status)}`;
  const isShowable = !exposure.isSensitive || !exposure.isWrite || quotesNoValue(verdict.failure);
  const causes = Array.isArray(status?.details?.causes) ? status.details.causes : [];
  const reason = isShowable ? withoutDumps(message, causes) || answered : withoutValues(causes, message, answered);
  const seconds = Number(reply.headers["retry-after"]);
  return {
    ...verdict,
    reason: oneLine(exposure.secret ? reason.replaceAll(exposure.secret, "[credential]") : reason),
    retryAfterMs:
      seconds > 0 ? Math.min(seconds * 1000, verdict.retry === "briefly" ? 1000 : LONGEST_RETRY_AFTER_MS) : undefined,
    status: isOwn && verdict.failure !== "denied" ? reply.status : undefined,
    subject: status?.details?.name,
    culprit: culpritIn(message),
    fields: fieldProblemsIn(causes),
  };
}

function classify(
  code: number,
  message: string,
  isOwn: boolean,
  isWrite: boolean,
): Pick<AttemptFailure, "failure" | "retry"> {
  if (DENIAL.test(message)) return { failure: "denied" };
  if (WEBHOOK.test(message)) return { failure: "webhook", retry: "briefly" };
  if (QUOTA_BUSY.test(message)) return { failure: "failed", retry: "patiently" };
  if (code === 401) return { failure: "unauthenticated" };
  // Built-in admission, such as a quota or a terminating namespace, also answers 403.
  if (code === 403) return { failure: isWrite && message && !RBAC.test(message) ? "denied" : "forbidden" };
  if (code === 404) return isOwn ? { failure: "missing" } : { failure: "failed", retry: "outage" };
  if (code === 409) return { failure: "conflict" };
  // A kind whose conversion webhook is dead stays "initializing" for ever.
  if (code === 429) return { failure: "failed", retry: message.includes("initializing") ? "briefly" : "patiently" };
  // A manifest that does not fit its schema gets a 500.
  if (message.startsWith("failed to create typed patch object")) return { failure: "rejected" };
  if (code >= 500 || code === 408) return { failure: "failed", retry: "outage" };
  return { failure: code >= 400 ? "rejected" : "failed" };
}

function quotesNoValue(failure: Failure): boolean {
  return failure === "forbidden" || failure === "missing" || failure === "conflict" || failure === "webhook";
}

function withoutValues(causes: readonly StatusCause[], message: string, answered: string): string {
  // A path gives a map's key in brackets, and the key may be the secret.
  const fields = causes.flatMap(({ field, reason }) =>
    field ? `${field.replace(/\[(?!\d+\](?:[.[]|$))[^]*/, "[key]")} (${reason})` : [],
  );
  fields.push(...undeclaredFieldsIn(message));
  const summary = DENIAL.exec(message)?.[0] ?? (fields.length > 0 ? `${answered} for ${fields.join(", ")}` : answered);
  return message ? `${summary}; the rest of its message is withheld, as it may quote a secret` : summary;
}

export function statusText(code: number): string {
  return `${code} ${STATUS_CODES[code] ?? ""}`.trim();
}

function oneLine(text: string): string {
  const line = text.replace(/[\s\p{Cc}]+/gu, " ").trim();
  return line.length > LONGEST_MESSAGE ? `${line.slice(0, LONGEST_MESSAGE)}…` : line;
}

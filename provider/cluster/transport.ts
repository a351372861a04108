import { setMaxListeners } from "node:events";
import pLimit from "p-limit";
import { backOff } from "./backoff";
import { SYSTEM_CLOCK, type Clock } from "./clock";
import { ClusterError, endsConnection } from "./errors/cluster-error";
import { Credentials } from "./login/credentials";
import { Health } from "./health";
import { type Credential, type ExchangeOptions, type Message, type Reply, HttpClient } from "./http-client";
import type { LoadedConnection } from "./login/kubeconfig";
import { type AttemptFailure, judgeError, judgeReply } from "./errors/status-errors";
import { parseJson } from "../objects/unknown-values";

export interface TransportOptions {
  signal?: AbortSignal;
  /** Asked before each attempt at a write. False fails it as `aborted`. */
  mayWrite?: () => boolean;
  /** How long to wait for a server that does not answer. @default 45 */
  patienceSeconds?: number;
  /** How long a credential plugin or an identity provider may take. A person may have to sign in. @default 300 */
  loginSeconds?: number;
  clock?: Clock;
}

export interface Call<T> extends Message {
  /** Completes "cannot …" with the verb and the resource. */
  action: string;
  isSensitive?: boolean;
  /** The server stores nothing, so it may be sent although writing has been stopped. */
  isDryRun?: boolean;
  impatient?: boolean;
  vital?: boolean;
  /** Turns a success into the result. Undefined means that the answer makes no sense, and it is asked for again. */
  read: (body: unknown, reply: Reply) => T | undefined;
  /** Turns a refusal that the caller expects into a result. */
  expect?: (attemptFailure: AttemptFailure) => T | undefined;
  /** Asked before repeating a write that may have happened. A result ends the call. */
  recheck?: (send: Send) => Promise<T | undefined>;
}

export type Send = <T>(call: Call<T>) => Promise<T>;

const CONCURRENCY = 32;
const MOST_UNAUTHORIZED = 3;
const MOST_FAILURES = 6;
/** A request that keeps failing while the server is up gets this long, and at least two attempts. */
const BRIEF_MS = 4000;
/** The same, for a request whose failure would end the whole run. */
const VITAL_MS = 20_000;
const QUICK_ANSWER_MS = 5000;
/** This is just over an admission webhook's default timeout, and three times it is just over the longest allowed. */
const FIRST_ANSWER_MS = 12_000;

/** A request that has begun, and has neither succeeded nor been given up. */
interface OpenCall {
  readonly action: string;
  readonly begunAt: number;
  /** Why its latest attempt failed. */
  reason?: string;
}

const SLOW_MS = 3000;

/** Lets a caller whose own time runs out before the retries do say what it was waiting for. */
class OpenCalls {
  private readonly calls = new Set<OpenCall>();

  constructor(private readonly clock: Clock) {}

  async during<T>(action: string, work: (open: OpenCall) => Promise<T>): Promise<T> {
    const open = { action, begunAt: this.clock.now() };
    this.calls.add(open);
    try {
      return await work(open);
    } finally {
      this.calls.delete(open);
    }
  }

  trouble(): string | undefined {
    const calls = [...this.calls];
    const failing = calls.find(({ reason }) => reason !== undefined);
    const worst = failing ?? calls.find(({ begunAt }) => this.clock.now() - begunAt >= SLOW_MS);
    return worst && `cannot ${worst.action}: ${worst.reason ?? "no answer came in time"}`;
  }
}

/** Sends requests, a limited number at a time, until each has an answer or a reason to give up. */
export class Transport {
  readonly server: string;
  readonly openCalls: OpenCalls;
  private readonly clock: Clock;
  private readonly closing = new AbortController();
  private readonly signal = this.closing.signal;
  private readonly limit = pLimit(CONCURRENCY);
  private readonly patienceMs: number;
  private readonly firstAnswerMs: number;
  private readonly httpClient: HttpClient;
  readonly credentials: Credentials;
  private readonly health: Health;
  private lastBreakdown?: ClusterError;
  private clockOffset?: number;

  constructor(
    connection: LoadedConnection,
    reload: () => LoadedConnection,
    private readonly options: TransportOptions,
  ) {
    const { signal } = this;
    setMaxListeners(0, signal);
    this.server = connection.endpoint.server;
    this.clock = options.clock ?? SYSTEM_CLOCK;
    this.openCalls = new OpenCalls(this.clock);
    this.patienceMs = (options.patienceSeconds ?? 45) * 1000;
    this.firstAnswerMs = Math.min(FIRST_ANSWER_MS, Math.max(this.patienceMs, QUICK_ANSWER_MS));
    this.httpClient = new HttpClient(connection.endpoint, signal);
    const timeoutMs = (options.loginSeconds ?? 300) * 1000;
    this.credentials = new Credentials(connection, reload, { signal, timeoutMs }, this.patienceMs, this.clock);
    const readiness: Message = { method: "GET", path: "/readyz", headers: {} };
    const askReadiness = (): Promise<Reply> => this.once(readiness, { signal, silenceMs: QUICK_ANSWER_MS });
    this.health = new Health(this.server, askReadiness, this.patienceMs, signal, this.clock);
    if (options.signal?.aborted) this.close();
    options.signal?.addEventListener("abort", () => this.close(), { signal });
  }

  readonly send: Send = (call) => {
    const known = this.lastBreakdown;
    return this.limit(async () => {
      // If the connection broke while this request was queued, fail at once instead of waiting as long again.
      if (this.lastBreakdown && this.lastBreakdown !== known) throw this.lastBreakdown;
      return this.guard(() => this.openCalls.during(call.action, (open) => this.persist(call, open)));
    });
  };

  /** One attempt, outside the limit on concurrency. */
  async stream(message: Message, options: ExchangeOptions): Promise<Reply> {
    await this.health.pending;
    return this.once(message, { ...options, signal: AbortSignal.any([this.signal, options.signal]) });
  }

  whenReady(): Promise<unknown> {
    return this.guard(() => this.health.whenUp(this.clock.now()));
  }

  now(): number {
    return this.clockOffset === undefined ? Date.now() : Math.floor(this.clock.now() + this.clockOffset);
  }

  close(): void {
    this.closing.abort();
  }

  private async guard<T>(work: () => Promise<T>): Promise<T> {
    try {
      return await work();
    } catch (error) {
      if (this.signal.aborted) throw new ClusterError("aborted", "the request was interrupted");
      if (error instanceof ClusterError && endsConnection(error) && error.failure !== "aborted")
        this.lastBreakdown = error;
      throw error;
    }
  }

  private async once(message: Message, options: ExchangeOptions): Promise<Reply> {
    return this.httpClient.exchange(message, await this.credentials.current(), options);
  }

  private async persist<T>(call: Call<T>, open: OpenCall): Promise<T> {
    const begunAt = this.clock.now();
    let failures = 0;
    let failingSince = begunAt;
    let unauthorized = 0;
    let silenceMs = call.impatient ? QUICK_ANSWER_MS : this.firstAnswerMs;
    for (let attempt = 1; ; attempt++) {
      await this.health.pending;
      this.signal.throwIfAborted();
      const credential = await this.credentials.current();
      const sentAt = this.clock.now();
      const outcome = await this.attempt(call, credential, silenceMs);
      if ("result" in outcome) return outcome.result;
      open.reason = outcome.reason;
      if (this.clock.now() - sentAt >= silenceMs * 0.99) silenceMs = this.firstAnswerMs * 3;

      if (outcome.failure === "unauthenticated" && ++unauthorized < MOST_UNAUTHORIZED) {
        await backOff(this.clock, unauthorized ** 2, this.signal);
        this.credentials.discard(credential);
        continue;
      }
      if (!outcome.retry) throw this.errorFor(call, outcome);
      const since = Math.max(sentAt, this.clock.now() - this.firstAnswerMs);
      const wasDown = outcome.retry === "outage" && (await this.health.whenUp(since));
      const now = this.clock.now();
      failures = wasDown ? 0 : failures + 1;
      if (failures === 1) failingSince = now;
      const isSpent = this.isSpent(call, outcome, failures, now - failingSince);
      if ((call.impatient ? !wasDown : isSpent) || now - begunAt > 3 * Math.max(this.patienceMs, FIRST_ANSWER_MS)) {
        throw this.errorFor(call, outcome);
      }
      await backOff(this.clock, wasDown ? 1 : attempt, this.signal, outcome.retryAfterMs);
      const settled = await call.recheck?.((inner) => this.persist(inner, { ...open }));
      if (settled !== undefined) return settled;
    }
  }

  private isSpent({ vital }: Call<unknown>, { retry }: AttemptFailure, failures: number, failingMs: number): boolean {
    if (retry === "patiently") return failingMs >= this.patienceMs;
    if (vital) return failures > 1 && failingMs >= Math.min(VITAL_MS, this.patienceMs);
    return failures >= MOST_FAILURES || (failures > 1 && failingMs >= BRIEF_MS);
  }

  private async attempt<T>(
    call: Call<T>,
    credential: Credential,
    silenceMs: number,
  ): Promise<{ result: T } | AttemptFailure> {
    const isWrite = call.method !== "GET";
    if (isWrite && !call.isDryRun && this.options.mayWrite?.() === false) {
      throw new ClusterError("aborted", `did not ${call.action}: writing has been stopped`);
    }
    let reply: Reply;
    try {
      reply = await this.httpClient.exchange(call, credential, { signal: this.signal, silenceMs });
    } catch (error) {
      if (error instanceof ClusterError || this.signal.aborted) throw error;
      return judgeError(error);
    }
    if (reply.status < 300 || reply.status === 304) {
      const result = call.read(parseJson(reply.text), reply);
      if (result === undefined) {
        return { failure: "failed", reason: "the answer is cut short, or is not the API server's", retry: "outage" };
      }
      this.noteServerTime(reply);
      return { result };
    }
    const attemptFailure = judgeReply(reply, {
      isWrite,
      isSensitive: call.isSensitive === true,
      secret: credential.secret,
    });
    const result = call.expect?.(attemptFailure);
    return result === undefined ? attemptFailure : { result };
  }

  /** A Date header is rounded down and arrives late, so the one that gives the latest time is the most accurate. */
  private noteServerTime({ headers }: Reply): void {
    const offset = Date.parse(headers.date ?? "") - this.clock.now();
    if (offset > (this.clockOffset ?? -Infinity)) this.clockOffset = offset;
  }

  private errorFor({ action }: Call<unknown>, { failure, reason, culprit, fields }: AttemptFailure): ClusterError {
    if (failure === "unreachable" || failure === "untrusted")
      return new ClusterError(failure, `cannot reach ${this.server}: ${reason}`);
    if (failure !== "unauthenticated")
      return new ClusterError(failure, `cannot ${action}: ${reason}`, { culprit, fields });
    return new ClusterError(
      failure,
      `${this.server} does not accept the credentials, which may have expired: ${reason}`,
    );
  }
}

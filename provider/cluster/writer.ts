import type { Manifest } from "../objects/manifest";
import { type ApiKind, isTerminating, type LiveObject } from "../objects/object";
import type { ApplyOptions, DeleteOptions, MetadataChange, Writer, WriteResult } from "./cluster";
import { ClusterError, endsConnection } from "./errors/cluster-error";
import { isObject, toLiveObject } from "./decode";
import { acceptFor, actionOf, isSecret, pathOf } from "./paths";
import { getCall } from "./reader";
import type { AttemptFailure } from "./errors/status-errors";
import type { Call, Send } from "./transport";
import { isRecord } from "../objects/unknown-values";

interface Change {
  method: "DELETE" | "PATCH";
  body: object;
  fieldManager?: string;
  /** Tells from a fresh read that the write has happened, when its answer was lost. */
  isDone?: (live: LiveObject) => boolean;
  onConflict?: (reason: string) => void;
}

/**
 * When a DELETE drops an object's last finalizer, the API server checks our resourceVersion, blanks it, and answers 409
 * on checking it again. So this message says that the object was unchanged, and that only a DELETE by UID can succeed.
 */
const LOST_PRECONDITION = /ResourceVersion in precondition: , /;

export class LiveWriter implements Writer {
  constructor(
    private readonly send: Send,
    private readonly namespace: string,
  ) {}

  async delete(kind: ApiKind, object: LiveObject, { policy, ifUnchanged }: DeleteOptions): Promise<WriteResult> {
    const preconditions = { uid: object.uid, resourceVersion: ifUnchanged ? object.resourceVersion : undefined };
    let hasPassed = false;
    const result = await this.change(kind, object, {
      method: "DELETE",
      body: { apiVersion: "v1", kind: "DeleteOptions", propagationPolicy: policy, preconditions },
      // Repeating either would put back a finalizer that the garbage collector has already removed.
      isDone: policy === "Foreground" || policy === "Orphan" ? isTerminating : undefined,
      onConflict: (reason) => (hasPassed = LOST_PRECONDITION.test(reason)),
    });
    return ifUnchanged && hasPassed ? this.delete(kind, object, { policy }) : result;
  }

  async removeFinalizer(kind: ApiKind, object: LiveObject, finalizer: string): Promise<WriteResult> {
    const finalizers = object.finalizers.filter((name) => name !== finalizer);
    const isDone = (live: LiveObject): boolean => !live.finalizers.includes(finalizer);
    return this.change(kind, object, { ...metadataPatch(object, { finalizers }), isDone });
  }

  async relabel(kind: ApiKind, object: LiveObject, change: MetadataChange, fieldManager: string): Promise<WriteResult> {
    return this.change(kind, object, { ...metadataPatch(object, change), fieldManager });
  }

  async apply(kind: ApiKind, manifest: Manifest, options: ApplyOptions): Promise<LiveObject> {
    const { fieldManager, force, dryRun, sensitive } = options;
    const version = manifest.apiVersion.slice(manifest.apiVersion.indexOf("/") + 1);
    const at = { name: manifest.metadata.name, namespace: manifest.metadata.namespace ?? this.namespace };
    const query = { fieldManager, fieldValidation: "Strict", dryRun: dryRun && "All" };
    const creates = dryRun === "create";
    return this.send({
      method: creates ? "POST" : "PATCH",
      path: creates
        ? pathOf({ ...kind, version }, { namespace: at.namespace }, query)
        : pathOf({ ...kind, version }, at, { ...query, force: `${force}` }),
      headers: {
        Accept: acceptFor(kind, "object"),
        "Content-Type": creates ? "application/json" : "application/apply-patch+yaml",
      },
      body: toYamlSafeJson(manifest),
      action: actionOf("apply", kind, at),
      isSensitive: sensitive || isSecret(kind),
      read: (body) => (isObject(body) ? toLiveObject(kind, body, false, true) : undefined),
    });
  }

  private change(kind: ApiKind, object: LiveObject, change: Change): Promise<WriteResult> {
    const { method, body, fieldManager, isDone, onConflict } = change;
    const call: Call<WriteResult> = {
      method,
      path: pathOf(kind, object, { fieldManager }),
      headers: {
        Accept: acceptFor(kind, "object"),
        "Content-Type": method === "PATCH" ? "application/merge-patch+json" : "application/json",
      },
      body: JSON.stringify(body),
      action: actionOf(method.toLowerCase(), kind, object),
      isSensitive: isSecret(kind),
      read: (answer) => (isObject(answer) || (isRecord(answer) && answer.kind === "Status") ? "accepted" : undefined),
      expect: (attemptFailure) => {
        if (attemptFailure.status === 409) onConflict?.(attemptFailure.reason);
        return expectedResult(attemptFailure, object);
      },
      recheck: isDone && ((send) => recheck(send, kind, object, isDone)),
    };
    return this.send(call);
  }
}

/** The server takes these two as preconditions, and answers 409. A failed JSON Patch test is a 422 like any other. */
function metadataPatch({ uid, resourceVersion }: LiveObject, fields: object): Change {
  return { method: "PATCH", body: { metadata: { ...fields, uid, resourceVersion } } };
}

function expectedResult({ status, subject }: AttemptFailure, { name }: LiveObject): WriteResult | undefined {
  if (status === 409) return "conflict";
  // A 404 that names no object says only that the path is not served, and the next read finds out why.
  if (status === 404) return subject === name ? "gone" : "conflict";
  return undefined;
}

async function recheck(
  send: Send,
  kind: ApiKind,
  object: LiveObject,
  isDone: (live: LiveObject) => boolean,
): Promise<WriteResult | undefined> {
  try {
    const live = await send(getCall(kind, object));
    // The object disappeared while our write was under way, so the write counts as accepted.
    return live?.uid !== object.uid || isDone(live) ? "accepted" : undefined;
  } catch (error) {
    if (error instanceof ClusterError && !endsConnection(error)) return "conflict";
    throw error;
  }
}

/** The server reads an apply as YAML, which refuses or folds some characters that JSON leaves bare. */
function toYamlSafeJson(manifest: Manifest): string {
  const escape = (character: string): string => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return JSON.stringify(manifest).replace(/[\u007f-\u009f\u2028\u2029\ufeff\ufffe\uffff]/g, escape);
}

import type { ListFailure, ObjectRef } from "../objects/object";

/** A warning or a piece of information, which stops nothing. `report/notices.ts` words each one. */
export type Notice =
  // About a guard's target
  | { type: "serves"; descriptions: readonly string[] }
  | { type: "serves-nothing"; isInstalled: boolean }
  | { type: "unguarded-driver"; workload: ObjectRef; driver?: string }
  /** `what` is a noun such as "CSI driver". `known` has the nearest names first. */
  | { type: "unmatched"; what: string; pattern: string; known: readonly string[] }
  // About a plan
  | { type: "cycle"; objects: readonly ObjectRef[]; evidence: string }
  | { type: "stranded"; namespace: string; objects: readonly ObjectRef[] }
  | { type: "ownerless-claims"; statefulSet: ObjectRef; claims: readonly string[] }
  | { type: "publisher"; workload: ObjectRef }
  | { type: "claims-at-risk"; object: ObjectRef; controller: ObjectRef; claims: readonly ObjectRef[] }
  | { type: "disk-leaks"; volume: ObjectRef; handle?: string }
  | { type: "controller-absent"; finalizer: string; scaledDown?: ObjectRef }
  | { type: "will-release"; finalizer: string; afterSeconds: number }
  | { type: "hooks-skipped"; hooks: readonly ObjectRef[] }
  | { type: "pauses"; parents: readonly ObjectRef[] }
  | { type: "out-of-scope"; count: number }
  // About what could not be read
  /** `nowhere` and `partly` name resources. The second could be listed only in `namespaces`. */
  | {
      type: "not-verified";
      nowhere: readonly string[];
      partly: readonly string[];
      namespaces: readonly string[];
      reason: string;
    }
  | { type: "volumes-not-verified"; volumes: readonly ObjectRef[]; reason: string }
  | { type: "kind-gone"; kind: string }
  | { type: "unreadable"; listFailure: ListFailure }
  | { type: "forbidden-kinds"; kinds: readonly string[] }
  // About a run
  | { type: "not-shown"; objects: readonly ObjectRef[] }
  | { type: "hook-started"; hook: ObjectRef }
  | { type: "hooks-not-recorded"; object: ObjectRef; reason: string }
  | { type: "gave-way"; objects: readonly ObjectRef[] }
  | { type: "released"; object: ObjectRef; finalizer: string; leak?: string }
  | { type: "release-out-of-scope"; object: ObjectRef; finalizer: string; scope: string }
  | { type: "release-unsafe"; object: ObjectRef; finalizer: string; casualty: ObjectRef; cause: string }
  | { type: "deleted-unbound"; claim: ObjectRef }
  | { type: "children-recreated"; owner: ObjectRef }
  | { type: "replaced"; object: ObjectRef; manager?: string }
  | { type: "kept"; object: ObjectRef; reason: string }
  | { type: "kept-more"; count: number }
  | { type: "access-lost"; namespaces: readonly string[] };

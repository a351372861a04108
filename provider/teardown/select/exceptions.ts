import type { Notice } from "../../contract/notices";
import type { Consent } from "../../contract/policy-table";
import type { ListFailure, LiveObject } from "../../objects/object";
import type { Dependent } from "./finders/finder";
import type { DeletionGroup, Left, Refusal, SelectedObject } from "./selected-object";
import type { RefusalReason } from "./wording";

/** Objects that go only after those of every earlier phase, unless firmer evidence asks for another order. */
export interface Phase {
  roots: LiveObject[];
  /** Why they wait. */
  evidence: string;
  /** Whether they are the nodes, or go only for the nodes' sake. Each later phase waits for all of these. */
  isForNodes: boolean;
}

/**
 * How one selection differs from the usual rules. Only a whole cluster has any exceptions. A method with a parameter
 * `usual` is given the answer of the usual rules.
 */
export interface Exceptions {
  /** Whether the users of all controllers are judged anyway, so that those of a controller that goes need no search. */
  readonly coversAllUsers: boolean;
  /** Whether the run itself keeps what it deletes from being put back. */
  readonly preventsReturn: boolean;
  /** Whether every workload stops soon after the teardown, selected or not. */
  readonly stopsAllWorkloads: boolean;
  /** What stays as part of the cluster. Later reads are told, because the evidence may be gone by then. */
  readonly partsOfCluster: readonly Pick<Left, "object" | "reason">[];
  /** Objects that are never deleted for the sake of what they own, and neither are their owners. */
  readonly outliving: readonly LiveObject[];
  /** The names of the platforms that delete the cluster after the teardown. */
  readonly platforms: readonly string[];

  /** Enters what must stay. It is called before anything is selected. */
  leaveKept(): void;
  /** What must go, beyond what the finders select. */
  dependents(): Iterable<Dependent>;
  /** What is in the way of the objects selected so far. */
  obstacles(): Iterable<Dependent>;
  /** Enters what goes by itself after the selected objects, and what only the next tool needs gone. */
  addLast(): void;
  /** Whether this owner must stay, so that what it owns is deleted without it. */
  isOffLimits(owner: LiveObject): boolean;

  consentFor(object: LiveObject, usual: Consent): Consent;
  /** Whether the user's own manifests or stack say that this data goes. */
  isDeclared(object: LiveObject, usual: boolean): boolean;
  /** The other stack or set that manages the object. */
  managerOf(object: LiveObject, usual: string | undefined): string | undefined;
  /** Whether the destroy of the stack deletes it next, or something that takes it along. */
  goesWithStack(object: LiveObject): boolean;
  /** The GitOps parents that lose their pruning finalizer once all else is gone. */
  parentsToRelease(): LiveObject[];
  /** What the reader of the plan should know about objects that are not selected. */
  warnings(): Notice[];
  /** Whether `refusalsFor` words the lack of consent for this object. */
  asksConsentFor(object: LiveObject): boolean;
  /** Why this member may not go, whatever selected it. */
  refusalsFor(member: SelectedObject): Iterable<RefusalReason>;
  /** The refusals of the whole selection. */
  allRefusals(usual: Refusal[]): Refusal[];
  /** Whether somebody else may be deleting things just now, so that a refusal may lift by itself. */
  othersMayBeDeleting(): boolean;

  /** The lists that must succeed, beyond those that the finders need. */
  requiredLists(): readonly ListFailure[];
  /** Whether the teardown itself is what makes this list fail. */
  causes(listFailure: ListFailure, groups: readonly DeletionGroup[]): boolean;
  phasesOf(groups: readonly DeletionGroup[]): Phase[];
}

export const NO_EXCEPTIONS: Exceptions = {
  coversAllUsers: false,
  preventsReturn: false,
  stopsAllWorkloads: false,
  partsOfCluster: [],
  outliving: [],
  platforms: [],
  leaveKept: () => undefined,
  dependents: () => [],
  obstacles: () => [],
  addLast: () => undefined,
  isOffLimits: () => false,
  consentFor: (_, usual) => usual,
  isDeclared: (_, usual) => usual,
  managerOf: (_, usual) => usual,
  goesWithStack: () => false,
  parentsToRelease: () => [],
  warnings: () => [],
  asksConsentFor: () => false,
  refusalsFor: () => [],
  allRefusals: (usual) => usual,
  othersMayBeDeleting: () => true,
  requiredLists: () => [],
  causes: () => false,
  phasesOf: () => [],
};

/** The GitOps parents that the teardown deletes last, after it has removed their pruning finalizer. */
export function parentsToDelete(exceptions: Exceptions): LiveObject[] {
  return exceptions.parentsToRelease().filter((parent) => exceptions.goesWithStack(parent));
}

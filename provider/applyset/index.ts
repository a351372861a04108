export { applySet } from "./apply-set";
export { deleteSet, planSetDeletion, readDropped } from "./delete-set";
export { findDrift, stillListed } from "./drift";
export { previewSet } from "./preview";
export { readStatuses } from "./statuses";
export { applyNamespace, deleteNamespace, namespaceTarget, readNamespace } from "./owned-namespace";

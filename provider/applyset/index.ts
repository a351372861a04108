export { applySet } from "./apply-set";
export { deleteSet } from "./delete-set";
export { findDrift, stillListed } from "./drift";
export { previewSet } from "./preview";
export { readStatuses } from "./statuses";
export { applyNamespace, deleteNamespace, readNamespace } from "./owned-namespace";

export { applySet } from "./apply-set";
export { deleteSet } from "./delete-set";
export { findDrift, stillListed } from "./drift";
export { applyNamespace, deleteNamespace, readNamespace } from "./owned-namespace";

// The admission policy with which a whole cluster's teardown keeps what it deletes from coming back.
import { KIND, parseKindKey } from "../../objects/kinds";
import type { ApiKind } from "../../objects/object";

/** The name of the policy and of its binding. It is fixed, so that a role can be limited to it. */
export const BLOCK_NAME = "k8s-teardown-block";

function admissionKind(key: string, plural: string): ApiKind {
  const { group, kind } = parseKindKey(key);
  const names = { plural, singular: kind.toLowerCase(), shortNames: [] };
  return { group, kind, version: "v1", namespaced: false, verbs: [], ...names };
}

export const BLOCK_POLICY: ApiKind = admissionKind(KIND.admissionPolicy, "validatingadmissionpolicies");
export const BLOCK_BINDING: ApiKind = admissionKind(KIND.admissionPolicyBinding, "validatingadmissionpolicybindings");

/** Whether the API server has such policies, as it does from Kubernetes 1.30. */
export function servesBlock(kinds: readonly ApiKind[]): boolean {
  return kinds.some(
    ({ group, kind, version }) => group === BLOCK_POLICY.group && kind === BLOCK_POLICY.kind && version === "v1",
  );
}

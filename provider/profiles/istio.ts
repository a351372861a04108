import type { Profile } from "./profile";

const SOURCE = "https://github.com/istio/istio/blob/0098d99f8e43fe516aaac5a84a131b4ce3c8b9d1";

export const istio: Profile = {
  // Discovery selectors can limit it to some namespaces, and then the cluster does not show that it is injected.
  injected: {
    names: ["ConfigMap/istio-ca-root-cert"],
    sources: [`${SOURCE}/pilot/pkg/serviceregistry/kube/controller/namespacecontroller.go#L36`],
  },
};

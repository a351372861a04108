# For a ClusterGuard or `delete --whole-cluster`, beside read-all.yaml and `delete` on the kinds in the plan.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: teardown-block-creation
rules:
  # To place the block, and to lift it.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingadmissionpolicies, validatingadmissionpolicybindings]
    resourceNames: [k8s-teardown-block]
    verbs: [get, create, patch, delete]
  # For the dry run that shows when the block is in force. No such ConfigMap is ever stored.
  - { apiGroups: [""], resources: [configmaps], resourceNames: [k8s-teardown-block], verbs: [create, patch] }
  # Only to remove the finalizer of a Flux or Argo CD parent that would block the rest of the destroy.
  - { apiGroups: [kustomize.toolkit.fluxcd.io], resources: [kustomizations], verbs: [patch, delete] }
  - { apiGroups: [helm.toolkit.fluxcd.io], resources: [helmreleases], verbs: [patch, delete] }
  - { apiGroups: [argoproj.io], resources: [applications], verbs: [patch, delete] }

# Replace widgets.example.com with the operator's API groups.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: teardown-operator-guard
rules:
  # To tell this cluster from any other.
  - { apiGroups: [""], resources: [namespaces], resourceNames: [kube-system], verbs: [get] }
  # To wait for the custom resources.
  - { apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions], verbs: [get, list] }
  - { apiGroups: [widgets.example.com], resources: ["*"], verbs: [list, watch] }
  # Only for `dependents: "delete"`.
  - { apiGroups: [widgets.example.com], resources: ["*"], verbs: [delete] }
  # Only for `releaseFinalizers`.
  - { apiGroups: [widgets.example.com], resources: ["*"], verbs: [patch] }

# For an operator: replace gadgets.example.com with its API groups. For a CSI driver or a load balancer controller,
# bind that guard's role too.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: teardown-controller-guard
rules:
  # To tell this cluster from any other.
  - { apiGroups: [""], resources: [namespaces], resourceNames: [kube-system], verbs: [get] }
  # To work out what the controller serves.
  - { apiGroups: [""], resources: [pods, replicationcontrollers], verbs: [list] }
  - { apiGroups: [apps], resources: [deployments, replicasets, statefulsets, daemonsets], verbs: [list] }
  - { apiGroups: [batch], resources: [jobs, cronjobs], verbs: [list] }
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [roles, rolebindings, clusterroles, clusterrolebindings]
    verbs: [list]
  - { apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions], verbs: [get, list] }
  # To wait for the custom resources.
  - { apiGroups: [gadgets.example.com], resources: ["*"], verbs: [list, watch] }
  # Only for `dependents: "delete"`.
  - { apiGroups: [gadgets.example.com], resources: ["*"], verbs: [delete] }

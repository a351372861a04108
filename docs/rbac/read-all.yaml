# It can read Secrets, since Kubernetes has no right to list metadata alone.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: teardown-read-all
rules:
  - { apiGroups: ["*"], resources: ["*"], verbs: [get, list, watch] }

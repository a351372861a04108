apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: buckets.buckets.example.com
spec:
  group: buckets.example.com
  scope: Namespaced
  names:
    kind: Bucket
    plural: buckets
    singular: bucket
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          x-kubernetes-preserve-unknown-fields: true
      subresources:
        status: {}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: buckets
  namespace: kube-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: buckets
rules:
  - apiGroups:
      - buckets.example.com
    resources:
      - buckets
    verbs:
      - get
      - list
      - watch
      - create
      - update
      - patch
      - delete
  - apiGroups:
      - buckets.example.com
    resources:
      - buckets/status
      - buckets/finalizers
    verbs:
      - update
      - patch
  - apiGroups:
      - ""
    resources:
      - events
    verbs:
      - create
      - patch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: buckets
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: buckets
subjects:
  - kind: ServiceAccount
    name: buckets
    namespace: kube-system
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: buckets
  namespace: kube-system
spec:
  selector:
    matchLabels:
      app: buckets
  template:
    metadata:
      labels:
        app: buckets
    spec:
      serviceAccountName: buckets
      containers:
        - name: main
          image: registry.example.com/buckets:1.0
  replicas: 1

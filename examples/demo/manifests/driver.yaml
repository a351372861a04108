apiVersion: storage.k8s.io/v1
kind: CSIDriver
metadata:
  name: disk.example.com
spec:
  attachRequired: true
  volumeLifecycleModes:
    - Persistent
    - Ephemeral
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata:
  name: disk-example-com
provisioner: disk.example.com
reclaimPolicy: Delete
volumeBindingMode: Immediate
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: disk-example-com-controller
  namespace: kube-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: disk-example-com-controller
rules:
  - apiGroups:
      - ""
    resources:
      - persistentvolumes
    verbs:
      - get
      - list
      - watch
      - create
      - patch
      - delete
  - apiGroups:
      - ""
    resources:
      - persistentvolumeclaims
    verbs:
      - get
      - list
      - watch
      - update
  - apiGroups:
      - ""
    resources:
      - events
    verbs:
      - create
      - patch
  - apiGroups:
      - storage.k8s.io
    resources:
      - storageclasses
      - csinodes
    verbs:
      - get
      - list
      - watch
  - apiGroups:
      - storage.k8s.io
    resources:
      - volumeattachments
    verbs:
      - get
      - list
      - watch
      - patch
  - apiGroups:
      - storage.k8s.io
    resources:
      - volumeattachments/status
    verbs:
      - patch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: disk-example-com-controller
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: disk-example-com-controller
subjects:
  - kind: ServiceAccount
    name: disk-example-com-controller
    namespace: kube-system
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: disk-example-com-node
  namespace: kube-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: disk-example-com-node
rules:
  - apiGroups:
      - ""
    resources:
      - nodes
    verbs:
      - get
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: disk-example-com-node
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: disk-example-com-node
subjects:
  - kind: ServiceAccount
    name: disk-example-com-node
    namespace: kube-system
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: disk-example-com-controller
  namespace: kube-system
spec:
  selector:
    matchLabels:
      app: disk-example-com-controller
  template:
    metadata:
      labels:
        app: disk-example-com-controller
    spec:
      serviceAccountName: disk-example-com-controller
      containers:
        - name: plugin
          image: registry.example.com/disk-example-com:1.0
          args:
            - controller
            - "--endpoint=unix:///csi/csi.sock"
          volumeMounts:
            - name: socket-dir
              mountPath: /csi
        - name: csi-provisioner
          image: registry.example.com/sig-storage/csi-provisioner:v5.0.0
          args:
            - "--csi-address=/csi/csi.sock"
          volumeMounts:
            - name: socket-dir
              mountPath: /csi
        - name: csi-attacher
          image: registry.example.com/sig-storage/csi-attacher:v5.0.0
          args:
            - "--csi-address=/csi/csi.sock"
          volumeMounts:
            - name: socket-dir
              mountPath: /csi
      volumes:
        - name: socket-dir
          emptyDir: {}
  replicas: 1
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: disk-example-com-node
  namespace: kube-system
spec:
  selector:
    matchLabels:
      app: disk-example-com-node
  template:
    metadata:
      labels:
        app: disk-example-com-node
    spec:
      serviceAccountName: disk-example-com-node
      containers:
        - name: plugin
          image: registry.example.com/disk-example-com:1.0
          args:
            - node
            - "--endpoint=unix:///csi/csi.sock"
          volumeMounts:
            - name: socket-dir
              mountPath: /csi
            - name: kubelet-dir
              mountPath: /var/lib/kubelet
        - name: node-driver-registrar
          image: registry.example.com/sig-storage/csi-node-driver-registrar:v5.0.0
          args:
            - "--csi-address=/csi/csi.sock"
            - "--kubelet-registration-path=$(SOCKET_PATH)"
          volumeMounts:
            - name: socket-dir
              mountPath: /csi
            - name: registration-dir
              mountPath: /registration
          env:
            - name: SOCKET_PATH
              value: /var/lib/kubelet/plugins/disk.example.com/csi.sock
      volumes:
        - name: kubelet-dir
          hostPath:
            path: /var/lib/kubelet
        - name: socket-dir
          hostPath:
            path: /var/lib/kubelet/plugins/disk.example.com/
        - name: registration-dir
          hostPath:
            path: /var/lib/kubelet/plugins_registry/

apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: db
  namespace: default
spec:
  selector:
    matchLabels:
      app: db
  template:
    metadata:
      labels:
        app: db
    spec:
      containers:
        - name: main
          image: registry.example.com/db:1.0
          volumeMounts:
            - name: data
              mountPath: /mnt/data
  replicas: 2
  serviceName: db
  podManagementPolicy: Parallel
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        storageClassName: disk-example-com
        accessModes:
          - ReadWriteOnce
        resources:
          requests:
            storage: 1Gi
---
apiVersion: buckets.example.com/v1
kind: Bucket
metadata:
  name: uploads
  namespace: default

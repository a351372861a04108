apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: office-hours
  namespace: shop
spec:
  scaleTargetRef:
    name: worker
  minReplicaCount: 1
  triggers:
    - type: cron
      metadata: { timezone: UTC, start: "0 8 * * *", end: "0 18 * * *", desiredReplicas: "3" }
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: worker
  namespace: shop
spec:
  selector:
    matchLabels: { app: worker }
  template:
    metadata:
      labels: { app: worker }
    spec:
      containers:
        - name: worker
          image: nginx:stable

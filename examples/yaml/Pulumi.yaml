name: yaml-example
description: An operator and its guard, in YAML
runtime: yaml
plugins:
  providers:
    - name: kubernetes-teardown
      path: node_modules/.bin

resources:
  keda:
    type: kubernetes-teardown:ManagedSet
    properties:
      files: charts/keda.yaml
      objects:
        - { apiVersion: v1, kind: Namespace, metadata: { name: keda } }

  # A destroy also deletes the custom resources that no stack manages, while KEDA can still finalize them.
  scalers:
    type: kubernetes-teardown:ControllerGuard
    properties:
      controller: ${keda}
      dependents: delete

  office-hours:
    type: kubernetes-teardown:ManagedSet
    properties:
      objects:
        - apiVersion: keda.sh/v1alpha1
          kind: ScaledObject
          metadata: { name: office-hours, namespace: default }
          spec:
            scaleTargetRef: { name: worker }
            triggers:
              - type: cron
                metadata: { timezone: UTC, start: 0 8 * * *, end: 0 18 * * *, desiredReplicas: "3" }
    options:
      dependsOn: ["${scalers}"]

# Replace elbv2.edge.example.com with the group of what the controller generates, such as elbv2.k8s.aws.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: teardown-load-balancer-guard
rules:
  # To tell this cluster from any other.
  - { apiGroups: [""], resources: [namespaces], resourceNames: [kube-system], verbs: [get] }
  # To wait for the balancers.
  - { apiGroups: [""], resources: [services], verbs: [list, watch] }
  - { apiGroups: [networking.k8s.io], resources: [ingresses, ingressclasses], verbs: [list, watch] }
  - { apiGroups: [gateway.networking.k8s.io], resources: [gateways, gatewayclasses], verbs: [list, watch] }
  - { apiGroups: [elbv2.edge.example.com], resources: [targetgroupbindings], verbs: [list, watch] }
  # Only for `dependents: "delete"`.
  - { apiGroups: [""], resources: [services], verbs: [delete] }
  - { apiGroups: [networking.k8s.io], resources: [ingresses], verbs: [delete] }
  - { apiGroups: [gateway.networking.k8s.io], resources: [gateways], verbs: [delete] }
  - { apiGroups: [elbv2.edge.example.com], resources: [targetgroupbindings], verbs: [delete] }

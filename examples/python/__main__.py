import pulumi
import pulumi_kubernetes as k8s
import pulumi_kubernetes_teardown as teardown

driver = k8s.helm.v4.Chart("driver", chart="./charts/aws-ebs-csi-driver", namespace="kube-system")

# `volumes="delete"` is the consent to destroy data. It reaches only the claims that carry this label.
storage = teardown.CsiDriverGuard(
    "storage",
    driver="ebs.csi.aws.com",
    volumes="delete",
    label_selector="app=db",
    opts=pulumi.ResourceOptions(depends_on=[driver]),
)

k8s.yaml.v2.ConfigFile("db", file="db.yaml", opts=pulumi.ResourceOptions(depends_on=[storage]))

import { rule, WRITE } from "../../rig/manifests/basics";
import { deployment } from "../../rig/manifests/workloads";
import { custom } from "../selecting";
import { controller, finalized, ownedBy } from "../worlds";
import { cloudBalancer, node, type Platform } from "./platform";

const MACHINES = { namespace: "openshift-machine-api" };
const OPERATOR = { namespace: "openshift-ingress-operator" };

const machine = (name: string, metadata = {}) =>
  finalized(
    custom(
      "Machine.machine.openshift.io",
      name,
      { ...MACHINES, ...metadata },
      { spec: { providerID: `aws:///i-${name}` } },
    ),
    "machine.machine.openshift.io",
    "machine-api-controllers",
  );
const workers = custom("MachineSet.machine.openshift.io", "workers", MACHINES);

const ingressController = finalized(
  custom("IngressController.operator.openshift.io", "default", OPERATOR),
  "ingresscontroller.operator.openshift.io/finalizer-ingresscontroller",
  "ingress-operator",
);
const router = deployment({ name: "router-default", namespace: "openshift-ingress" });

/** The router's Deployment owns it, although the operator makes it. */
export const routerBalancer = cloudBalancer({ ...router.metadata, ...ownedBy(router) });

export const OPENSHIFT: Platform = {
  name: "OpenShift",
  // Only the annotation ties the control plane's node to its Machine.
  node: node({
    labels: { "node.openshift.io/os_id": "rhcos", "node-role.kubernetes.io/master": "" },
    annotations: { "machine.openshift.io/machine": "openshift-machine-api/master-0" },
  }),
  driver: { name: "ebs.csi.aws.com", namespace: "openshift-cluster-csi-drivers" },
  spared: [
    ...controller("machine-api-controllers", [rule("machine.openshift.io", "*", WRITE)], MACHINES),
    ...controller(
      "ingress-operator",
      [rule(["operator.openshift.io", "ingress.operator.openshift.io"], "*", WRITE), rule("", "services", WRITE)],
      OPERATOR,
    ),
    machine("master-0"),
  ],
  known: [
    workers,
    machine("worker-0", ownedBy(workers)),
    ingressController,
    router,
    finalized(
      custom("DNSRecord.ingress.operator.openshift.io", "default-wildcard", {
        ...OPERATOR,
        ...ownedBy(ingressController),
      }),
      "operator.openshift.io/ingress-dns",
      "ingress-operator",
    ),
    finalized(
      custom("CredentialsRequest.cloudcredential.openshift.io", "openshift-ingress", {
        namespace: "openshift-cloud-credential-operator",
        annotations: { "include.release.openshift.io/self-managed-high-availability": "true" },
      }),
      "cloudcredential.openshift.io/deprovision",
      "cloud-credential-operator",
    ),
  ],
  deleted: [cloudBalancer(), routerBalancer],
};

// What a set learns from the cluster: the addresses of its objects, and what admission rules would deny.
import assert from "node:assert/strict";
import { it } from "node:test";
import { configMap, gateway, gatewayCrds, ingress, manifest, namespace, until, useRig } from "../rig";
import { fails, projectOf, redeclare, succeeds, untilReached, UP } from "./declared";

const rig = useRig();

it("a set's resources have the addresses of its Ingresses and Gateways", async () => {
  const here = { name: "front", namespace: "addresses" };
  await rig.api.apply(gatewayCrds(), namespace("addresses"));
  const balancers = await rig.install(
    rig.loadBalancerController({ name: "edge", namespace: "addresses", gateways: true }),
  );
  const objects = [
    ingress({ ...here, className: balancers.ingressClass }),
    // Without a finalizer that shows a controller at work, the set would wait only seconds for an address.
    gateway({ ...here, className: balancers.gatewayClass, finalizers: ["example.com/balancer"] }),
  ];
  const project = await rig.project({
    data: { objects },
    kubernetesProvider: false,
    program: `
      const teardown = require("pulumi-kubernetes-teardown");
      exports.resources = new teardown.ManagedSet("front", require("./data.json")).resources;`,
  });
  const addresses = [{ type: "Hostname", value: "gateway.balancer.test" }];
  const up = project.pulumi(UP);
  await untilReached(up, () => rig.api.exists(objects[1]));
  await until(async () => (await rig.api.get(objects[0]))?.status.loadBalancer.ingress);
  await rig.api.patch(objects[1], { status: { addresses } }, "status");
  await succeeds(up);
  const { resources } = project.resources().find(({ type }) => type === "pulumi:pulumi:Stack").outputs;
  const statusOf = (wanted) => resources.find(({ kind }) => kind === wanted).status;
  assert.equal(statusOf("Ingress").loadBalancer.ingress[0].hostname, "front.balancer.test");
  assert.deepEqual(statusOf("Gateway").addresses, addresses);
});

it("a preview fails over an admission rule's denial, and only warns if the same update changes that rule", async () => {
  const admission = (kind, spec) => manifest("admissionregistration.k8s.io/v1", kind, { name: "names" }, { spec });
  const resourceRules = [{ apiGroups: [""], apiVersions: ["v1"], operations: ["CREATE"], resources: ["configmaps"] }];
  const rulesAgainst = (name) => [
    admission("ValidatingAdmissionPolicy", {
      matchConstraints: { resourceRules },
      validations: [{ expression: `object.metadata.name != '${name}'` }],
    }),
    admission("ValidatingAdmissionPolicyBinding", { policyName: "names", validationActions: ["Deny"] }),
  ];
  const denied = configMap({ name: "denied", namespace: "default" });
  const project = await projectOf(rig, { rules: { objects: rulesAgainst("denied") } }, { name: "rules" });
  await project.up();
  const rehearsal = "/api/v1/namespaces/default/configmaps?dryRun=All";
  await until(() => rig.api.request("POST", rehearsal, denied).then(() => false, Boolean));

  redeclare(project, { rules: { objects: [...rulesAgainst("denied"), denied] } });
  assert.match(await fails(project.pulumi(["preview"])), /ConfigMap default\/denied: .*ValidatingAdmissionPolicy/);
  redeclare(project, { rules: { objects: [...rulesAgainst("another"), denied] } });
  assert.match(await succeeds(project.pulumi(["preview"])), /would not accept:\s+ConfigMap default\/denied/);
});

it("a preview fails over what the server rejects, even if the set's deletions could not be planned", async () => {
  const proxy = await rig.proxy();
  const declared = (object) => ({ app: { objects: [object], kubeconfig: proxy.kubeconfig } });
  const project = await projectOf(rig, declared(configMap({ name: "old", namespace: "default" })), { name: "plans" });
  await project.up();
  // Only the plan of a deletion reads pods, and expired credentials end the connection.
  proxy.hook = ({ path }) => (path.endsWith("/pods") ? { status: 401 } : undefined);

  redeclare(project, declared(configMap({ name: "new", namespace: "default" })));
  assert.match(await succeeds(project.pulumi(["preview"])), /Not checked against the cluster/);
  redeclare(project, declared(configMap({ name: "new", namespace: "default", finalizers: ["no_domain"] })));
  assert.match(await fails(project.pulumi(["preview"])), /ConfigMap default\/new: .*finalizers/);
});

import assert from "node:assert/strict";
import { test } from "node:test";
import {
  configMap,
  helmChart,
  ingress,
  loadBalancerService,
  namespace,
  service,
  statefulSet,
  toleration,
  useRig,
  type Command,
} from "../rig";
import { webhookFor } from "../support/audit-objects";
import { application, APPLICATIONS, cloudProgram, cloudProject, untilLedgerHas } from "../support/cluster-scene";
import { liftBlock } from "../support/stand-in-cluster";
import { fails, standing, succeeds, untilReached } from "./declared";

const rig = useRig();
const [system, here] = [{ namespace: "kube-system" }, { namespace: "shop" }];
const NODE = "launched";

/** The same install, with its Deployment on the autoscaled node. */
function onLaunchedNode(manifests) {
  const placement = { nodeSelector: { "kubernetes.io/hostname": NODE }, tolerations: [toleration(NODE)] };
  const copy = structuredClone(manifests);
  Object.assign(copy.find(({ kind }) => kind === "Deployment").spec.template.spec, placement);
  return copy;
}

const STACK = `
  const group = (name, dependsOn) => new k8s.yaml.v2.ConfigGroup(name, { objs: data[name] }, { provider, dependsOn });
  const autoscaler = group("autoscaler", [nodes]);
  const driver = new k8s.helm.v3.Release("driver", { chart: "./driver", namespace: "kube-system" }, { provider, dependsOn: [nodes] });
  const operator = group("operator", [autoscaler]);
  group("apps", [driver, operator]);`;

/** Four controllers and their users. The stack installs some of each, and the rest is installed by hand. */
async function scene() {
  const autoscaler = rig.autoscaler({ name: "scaler", ...system, terminateMs: 500 });
  const driver = rig.csiDriver({ name: "disk.example.com", ...system, nodes: [NODE], detachMs: 500 });
  const balancers = rig.loadBalancerController({ name: "balancers", ...system, deleteMs: 2000 });
  const operator = rig.operator({ name: "buckets", ...system, finalizeMs: 2000 });

  // The rig has no pod network, so a second webhook on loopback does what the first would do without its backend.
  const annotations = { "pulumi.com/skipAwait": "true" };
  const hook = service({ name: "buckets", ...system, annotations, spec: { selector: { app: "buckets" } } });
  const webhook = webhookFor("buckets", hook);
  const { clientConfig } = await rig.webhook(() => ({ allowed: operator.running() }));
  const rules = [{ apiGroups: [""], apiVersions: ["v1"], resources: ["configmaps"], operations: ["DELETE"] }];
  webhook.webhooks.push({ ...webhook.webhooks[0], name: "loopback.example.com", clientConfig, rules });

  const data = {
    autoscaler: [...autoscaler.manifests, autoscaler.pool(NODE)],
    operator: [...onLaunchedNode(operator.manifests), hook],
    apps: [
      application("local"),
      configMap({ name: "settings", ...here }),
      statefulSet({ name: "db", ...here, node: NODE, storageClass: driver.storageClass }),
      operator.resource({ name: "uploads", ...here }),
    ],
  };
  const byHand = [
    statefulSet({ name: "queue", ...here, storageClass: driver.storageClass }),
    loadBalancerService({ name: "web", ...here, className: balancers.loadBalancerClass }),
    ingress({ name: "front", ...here, className: balancers.ingressClass }),
    operator.resource({ name: "logs", ...here }),
    webhook,
  ];
  await rig.api.apply(namespace("shop"), onLaunchedNode(balancers.manifests), APPLICATIONS);

  const up = async (guard: string) => {
    const made = await cloudProject(rig, cloudProgram(STACK + guard), {
      data,
      files: helmChart("driver", driver.manifests),
    });
    const { output } = await made.project.up();
    await rig.api.apply(byHand);
    await untilLedgerHas(rig, { machine: 1, mount: 2, "load-balancer": 2, "target-group": 1, external: 2 });
    return { ...made, output };
  };
  return { up, data, autoscaler, operator, users: [...data.apps, ...byHand] };
}

test("one line empties the ledger, after a refusal and a kill, and without it the same destroy leaks", async () => {
  const { up, data, autoscaler, operator, users } = await scene();
  const { project, cloud, output } = await up('new teardown.ClusterGuard("guard", { cluster }, { provider });');
  assert.doesNotMatch(output, /Guard guard .*warning/);
  const untouched = await standing(rig, users);
  const remoteStays = await standing(rig, await rig.api.apply(application("remote", "https://other.example.com")));
  const changes = rig.ledger.history().length;

  const refusal = await fails(project.destroy());
  await untouched();
  assert.equal(rig.ledger.history().length, changes);
  assert.match(refusal, /Nothing was deleted[^]*2 claims hold .*shop\/data-db-0 and 1 more[^]*1 Widget: shop\/logs/);
  const [keeping, command, ...others] = refusal.match(/K8S_TEARDOWN_.* pulumi destroy --.*/g);
  // Pulumi deletes the Widgets' CRD next, so only the disks can be kept.
  assert.match(keeping, /VOLUMES=keep K8S_TEARDOWN_EXTERNAL=buckets.example.com=delete /);
  assert.match(
    refusal.slice(refusal.indexOf("To go on"), refusal.indexOf(keeping)),
    /Leaves 2 PersistentVolumeClaims[^]*2 Widgets/,
  );
  assert.match(command, /VOLUMES=delete K8S_TEARDOWN_EXTERNAL=buckets.example.com=delete /);
  assert.deepEqual(others, []);

  const logs = operator.resource({ name: "logs", ...here });
  /** The operator holds the Widget until then, so that the destroy is killed half way however slow the machine is. */
  const killWhen = async (destroy: Command, condition: () => unknown) => {
    operator.options.forgets = ({ metadata }) => metadata.name === logs.metadata.name;
    await untilReached(destroy, condition);
    destroy.kill();
    await destroy;
    operator.options.forgets = undefined;
  };
  await killWhen(project.shell(command), async () => (await rig.api.get(logs))?.metadata.deletionTimestamp);
  await succeeds(project.pulumi(["cancel", "--yes"]));
  await succeeds(project.shell(command));
  assert.deepEqual(
    [rig.ledger.format(), cloud.refused, [...cloud.existing], project.resources()],
    ["(empty)", [], [], []],
  );
  const later = rig.ledger.history().slice(changes);
  assert.deepEqual(
    later.filter(({ action }) => action === "add"),
    [],
  );
  assert.equal(later.at(-1).owner, autoscaler.name);

  await remoteStays();

  // The control reuses this API server, on which the drain has left its block on creation.
  await liftBlock(rig);
  // No controller runs for the Application, so it would hold this destroy for a reason of its own.
  data.apps.shift();
  const unguarded = (await up("")).project.destroy();
  // The destroy then hangs on the operator's CRD, with no operator left to remove its users' finalizers.
  await killWhen(unguarded, () => !operator.running());
  assert.match(rig.ledger.format(), /Widget shop\/logs/);
});

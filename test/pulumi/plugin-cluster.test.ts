import assert from "node:assert/strict";
import { test } from "node:test";
import { Stack } from "../../provider/stack/stack";
import { loadBalancerService, namespace, statefulSet, until, useRig } from "../rig";
import { untilLedgerHas } from "../support/cluster-scene";
import { balancersIn, untilBackstopIn } from "../support/stand-in-cluster";
import { assertGone, fails, printedCommand, standing, succeeds, UP } from "./declared";
import { pythonProject, workerOf } from "./plugin-support";
import { assertSays, inProject } from "./preview-support";

const rig = useRig();

test("a Python ClusterGuard with the manual's recipes holds the stack, and deletes only if the cluster goes", async () => {
  await rig.api.apply(namespace("shop"));
  const driver = rig.csiDriver({ name: "disk.example.com", namespace: "kube-system" });
  const balancer = await rig.install(rig.loadBalancerController({ name: "lb", namespace: "lb", deleteMs: 500 }));
  const project = await pythonProject(rig, {
    data: { driver: driver.manifests },
    env: { KUBECONFIG: undefined, KUBECONFIG_TEXT: rig.kubeconfig },
    source: `
      # recipe 1

      class Cloud(pulumi.dynamic.ResourceProvider):
          def create(self, props):
              return pulumi.dynamic.CreateResult("id", {})

      class CloudResource(pulumi.dynamic.Resource):
          def __init__(self, name, opts=None):
              super().__init__(Cloud(), name, {}, opts)

      cluster = CloudResource("cluster")
      CloudResource("nodes", ResourceOptions(depends_on=[cluster]))
      kubeconfig = cluster.id.apply(lambda _: pulumi.Output.secret(os.environ["KUBECONFIG_TEXT"]))
      provider = k8s.Provider("provider", kubeconfig=kubeconfig)
      k8s.yaml.v2.ConfigGroup("driver", objs=data["driver"], opts=ResourceOptions(provider=provider))

      # recipe 2
      k8s.core.v1.ConfigMap("later", opts=ResourceOptions(provider=provider))
      teardown.ManagedSet("later-set", objects=[], opts=ResourceOptions(provider=provider))

      # recipe 3
      k8s.core.v1.ConfigMap("through-provider", opts=ResourceOptions(provider=covered))`,
  });
  await succeeds(project.pulumi(["up", "--yes"]));
  assert.ok(!JSON.stringify(project.state()).includes(rig.token));

  const state = Stack.parse(JSON.stringify(project.state()));
  const guard = state.get(workerOf(project, "eks").urn);
  const named = (name) => state.resources.find(({ urn, custom }) => custom && urn.endsWith(`::${name}`));
  const controller = state.resources.find(({ type }) => type === "kubernetes:apps/v1:Deployment");
  for (const held of [named("cluster"), named("nodes"), controller]) assert.ok(state.heldBy(guard).has(held), held.urn);
  for (const name of ["later", "later-set", "covered"]) assert.ok(state.heldBy(named(name)).has(guard), name);

  const users = await rig.api.apply(
    statefulSet({ name: "db", namespace: "shop", storageClass: driver.storageClass, replicas: 1 }),
    loadBalancerService({ name: "web", namespace: "shop", className: balancer.loadBalancerClass }),
  );
  await until(() => driver.entries("mount").length === 1 && balancer.entries("load-balancer").length === 1);
  const untouched = await standing(rig, users);

  await succeeds(project.pulumi(["state", "protect", "--yes", named("cluster").urn]));
  assert.match(await fails(project.destroy()), /cannot finish, because the stack protects cluster/);
  await untouched();

  await succeeds(project.pulumi(["state", "unprotect", "--yes", named("cluster").urn]));
  await succeeds(project.destroy());
  assert.deepEqual([driver.entries(), balancer.entries(), project.resources()], [[], [], []]);
});

test("[main] the manual's backstop keeps the cluster after a failed first update, and a guard goes before shallow nodes", async () => {
  const service = await (await balancersIn(rig))();
  const project = await pythonProject(rig, {
    kubernetesProvider: false,
    env: { KUBECONFIG: undefined, KUBECONFIG_TEXT: rig.kubeconfig },
    source: `
      # recipe 1

      class Cloud(pulumi.dynamic.ResourceProvider):
          def create(self, props):
              import time
              while props.get("fails") and not os.path.exists("fail-now"):
                  time.sleep(0.1)
              if props.get("fails"):
                  raise Exception("no capacity")
              return pulumi.dynamic.CreateResult("id", props)

      class CloudResource(pulumi.dynamic.Resource):
          def __init__(self, name, props, **options):
              super().__init__(Cloud(), name, props, ResourceOptions(**options))

      cluster = CloudResource("main", {"kubeconfig": pulumi.Output.secret(os.environ["KUBECONFIG_TEXT"])})
      CloudResource("nodes", {"fails": "FAIL" in os.environ}, depends_on=[cluster])
      provider = pulumi.ProviderResource("pulumi-python", "unused")
      # recipe 2
      CloudResource("spare-nodes", {}, depends_on=[cluster])`,
  });
  const types = () => project.resources().map(({ type }) => type);
  const update = project.pulumi(UP, { FAIL: "" });
  await untilBackstopIn(project, update);
  project.write({ "fail-now": "" });
  assert.match((await update).output, /no capacity/);
  assert.ok(!types().some((type) => type.endsWith(":ClusterGuard")), "the SDK has sent nothing of the guard itself");

  const untouched = await standing(rig, [service]);
  const refusal = (await project.destroy()).output;
  assert.match(refusal, /has not drained it[^]*k8s-teardown delete --stack dev --cluster main/);
  assert.ok(project.resources().some(({ urn }) => urn.endsWith("::main")));
  await untouched();

  assert.doesNotMatch((await project.up()).output, /would delete|Declare a ClusterGuardBackstop/);
  const plan = await succeeds(inProject(project, "k8s-teardown plan --stack dev"));
  assert.match(plan, /does not depend on spare-nodes/);
  assert.doesNotMatch(plan, /guard is missing/);
  const output = await succeeds(project.destroy());
  assert.match(output, /resource:ClusterGuard eks deleted[^]*spare-nodes deleting/);
  assert.doesNotMatch(output, /spare-nodes deleting[^]*resource:ClusterGuard eks delet/);
  await assertGone(rig, [service]);
});

test("a Python ClusterGuard finds its cluster in a component, warns of unheld nodes, and follows a replacement", async () => {
  const service = await (await balancersIn(rig))();
  const kinds = [{ kind: "Bucket" }, { kind: "Queue" }];
  const store = await rig.install(rig.operator({ name: "store", namespace: "kube-system", kinds }));
  const [bucket, queue] = kinds.map(({ kind }) => store.resource({ kind, name: "uploads", namespace: "default" }));
  await rig.api.apply(bucket, queue);
  await untilLedgerHas(rig, { external: 2 });
  const project = await pythonProject(rig, {
    kubernetesProvider: false,
    env: { KUBECONFIG: undefined, KUBECONFIG_TEXT: rig.kubeconfig, VERSION: "1" },
    source: `
      class Cloud(pulumi.dynamic.ResourceProvider):
          def create(self, props):
              return pulumi.dynamic.CreateResult(props["version"], props)
          def diff(self, id, olds, news):
              replaces = [] if olds["version"] == news["version"] else ["version"]
              return pulumi.dynamic.DiffResult(changes=bool(replaces), replaces=replaces)

      class CloudResource(pulumi.dynamic.Resource):
          def __init__(self, name, props, **options):
              super().__init__(Cloud(), name, {"version": name, **props}, ResourceOptions(**options))

      platform = pulumi.ComponentResource("acme:index:Platform", "platform")
      kubeconfig = pulumi.Output.secret(os.environ["KUBECONFIG_TEXT"])
      main = CloudResource("main", {"version": os.environ["VERSION"], "kubeconfig": kubeconfig}, parent=platform)
      db = CloudResource("db", {}, parent=platform, retain_on_delete=True)
      platform.register_outputs({"kubeconfig": main.kubeconfig})
      CloudResource("nodes", {}, depends_on=[main])
      add_on = CloudResource("add-on", {}, depends_on=[main])
      consent = {"store.example.com": "keep", "Queue.store.example.com": "delete"}
      teardown.ClusterGuard("g", cluster=platform, external_kinds=consent, opts=ResourceOptions(depends_on=[db, add_on]))`,
  });
  assert.match(await succeeds(project.pulumi(["up", "--yes"])), /Guards cluster main at/);
  assert.ok(!JSON.stringify(project.state()).includes(rig.token));
  const { output } = await project.up(["--expect-no-changes"]);
  assertSays(output, /does not depend on nodes/, /Declare a ClusterGuardBackstop too/);

  const [untouched, kept] = [await standing(rig, [service, queue]), await standing(rig, [bucket])];
  const refusal = await fails(project.pulumi(UP, { VERSION: "2" }));
  assert.match(refusal, /main has been replaced[^]*the same API server/);
  await untouched();
  await succeeds(project.shell(printedCommand(refusal, "DESTROY"), { VERSION: "2" }));
  await assertGone(rig, [service, queue]);
  await kept();
});

import assert from "node:assert/strict";
import { describe, it } from "node:test";
import {
  claim,
  configMap,
  crd,
  deployment,
  helmChart,
  job,
  loadBalancerService,
  manifest,
  namespace,
  secret,
  toYaml,
  timedOut,
  useRig,
  type Json,
  type Project,
} from "../rig";
import { assertGone, fails, inventories, standing, succeeds, untilReached, UP } from "./declared";

const rig = useRig();

const REPLACE = { "pulumi-kubernetes-teardown/replace-if-immutable": "true" };
const running = (image: string, more = {}) => ({ containers: [{ name: "main", image, ...more }] });
const containerOf = async (object) => (await rig.api.get(object)).spec.template.spec.containers[0];
const by = (fieldManager: string) => rig.api.as({ fieldManager });

describe("a set in daily use", () => {
  const here = { namespace: "daily" };
  const web = (image, more = {}) => deployment({ name: "web", ...here, replicas: 0, podSpec: running(image), ...more });
  const migrate = (image, annotations?) =>
    job({ name: "migrate", ...here, behaviour: "complete", annotations, podSpec: running(image) });
  const settings = (colour, annotations?) => configMap({ name: "settings", ...here, annotations, data: { colour } });
  const login = (password) => secret({ name: "login", ...here, data: { password } });
  const data = (storageClass) => claim({ name: "data", ...here, annotations: REPLACE, storageClass });
  const definition = (properties) => {
    const object = crd({ group: "daily.example.com", kind: "Gadget" });
    const status = { type: "object", "x-kubernetes-preserve-unknown-fields": true };
    object.spec.versions[0].schema.openAPIV3Schema = {
      type: "object",
      properties: { spec: { type: "object", properties }, status },
    };
    return object;
  };
  const annotations = { "pulumi.com/waitFor": "jsonpath={.status.phase}=Up" };
  const gadget = (spec) => manifest("daily.example.com/v1", "Gadget", { name: "one", ...here, annotations }, { spec });
  const expiring = job({ name: "once", ...here, behaviour: "complete" });
  expiring.spec.ttlSecondsAfterFinished = 0;

  let project: Project;
  let proxy;
  let objects: Record<string, Json>;
  const write = (changes, args = {}) =>
    project.write({ "data.json": JSON.stringify({ objects: Object.values({ ...objects, ...changes }), ...args }) });
  /** Unlike `write`, this changes what later steps start from. */
  const declare = (changes, args = {}) => write(Object.assign(objects, changes), args);
  const applied = () => {
    const writes = proxy.writes().filter(({ path }) => !path.includes("/managed-set-"));
    return [...new Set(writes.map(({ path }) => path.split("/").at(-1)))].sort();
  };

  it("outlasts a busy quota, waits as waitFor says, and exports a balancer's hostname", async () => {
    const balancers = await rig.install(rig.loadBalancerController({ name: "daily-lb", namespace: "daily-lb" }));
    let losses = 0;
    const message = 'Operation cannot be fulfilled on resourcequotas "q": the object has been modified';
    proxy = await rig.proxy({
      hook: ({ method, path, query }) =>
        method === "PATCH" && !query.dryRun && path.endsWith("/settings") && ++losses <= 2
          ? { status: 409, body: { kind: "Status", reason: "Conflict", code: 409, message } }
          : undefined,
    });
    project = await rig.project({
      name: "daily",
      kubernetesProvider: false,
      env: { KUBECONFIG: proxy.kubeconfigPath },
      program: `
        const teardown = require("pulumi-kubernetes-teardown");
        const { resources } = new teardown.ManagedSet("daily", require("./data.json"));
        const statusOf = (kind) => resources.apply((all) => all.find((each) => each.kind === kind).status);
        exports.hostname = statusOf("Service").apply((status) => status.loadBalancer.ingress[0].hostname);
        exports.phase = statusOf("Gadget").phase;`,
    });
    objects = {
      home: namespace("daily"),
      web: web("web:1"),
      migrate: migrate("migrate:1"),
      settings: settings("blue"),
      login: login("first-hunter2"),
      data: data("one"),
      definition: definition({ colour: { type: "string" } }),
      gadget: gadget({}),
      edge: loadBalancerService({ name: "edge", ...here, className: balancers.loadBalancerClass }),
      expiring,
    };
    write({});

    const up = project.pulumi(["up", "--yes"]);
    const isWaiting = async () => (await inventories(rig, "daily"))[0]?.data.conditions?.includes("no such field yet");
    await untilReached(up, isWaiting);
    await rig.api.patch(objects.gadget, { status: { phase: "Up" } }, "status");
    await succeeds(up);
    assert.equal(losses, 3);
    const { outputs } = project.resources().find(({ type }) => type === "pulumi:pulumi:Stack");
    assert.deepEqual(outputs, { hostname: "edge.balancer.test", phase: "Up" });
  });

  it("shows the changed fields and no secret, applies nothing else, and does not rerun an expired Job", async () => {
    await rig.api.gone(expiring);
    declare({ web: web("web:2"), login: login("second-hunter2") });
    proxy.requests.length = 0;
    const preview = await succeeds(project.pulumi(["preview", "--diff"]));
    assert.match(
      preview,
      /~ Deployment daily\/web\s+spec\.template\.spec\.containers\[name="main"\]\.image: "web:1" => "web:2"/,
    );
    assert.match(preview, /~ Secret daily\/login\s+stringData\.password: \[secret\] changed/);
    assert.doesNotMatch(
      preview,
      /hunter2|__provider|__internal|logUrn|digest|fieldManager|landmarks|manifests|restored/,
    );
    assert.deepEqual(applied(), []);

    const { output } = await project.up(["--diff"]);
    assert.doesNotMatch(output + JSON.stringify(project.state()), /hunter2/);
    assert.deepEqual(applied(), ["login", "web"]);
  });

  it("puts back a hand edit after a refresh, and explains the field that an autoscaler has taken", async () => {
    const image = { op: "replace", path: "/spec/template/spec/containers/0/image", value: "web:hotfix" };
    await by("kubectl-set").patch(objects.web, [image]);
    await by("autoscaler").patch(objects.web, { spec: { replicas: 1 } }, "scale");
    proxy.requests.length = 0;
    const { output } = await project.up(["--refresh"]);
    assert.match(output, /Restoring:\s+Deployment daily\/web: \S+\.image was changed by kubectl-set/);
    assert.match(output, /spec\.replicas was changed by autoscaler.*ignoreFields: \["spec\.replicas"\]/);
    assert.deepEqual(applied(), ["web"]);
    assert.equal((await containerOf(objects.web)).image, "web:2");
    assert.equal((await rig.api.get(objects.web)).spec.replicas, 1);
  });

  it("fails a preview over a misspelt field, an immutable change or a claim, but not for want of an answer", async () => {
    write({
      settings: { ...settings("blue"), dta: {} },
      migrate: migrate("migrate:2"),
      data: data("two"),
      web: web("web:3"),
    });
    const output = await fails(project.pulumi(["preview"]));
    assert.match(output, /ConfigMap daily\/settings: .*\.dta: field not declared/);
    assert.match(output, /Job daily\/migrate: spec\.template is immutable.*replace-if-immutable/);
    assert.match(output, /daily\/data: .*PersistentVolumeClaim is never replaced/);
    assert.match(output, /would not accept:\s+Deployment daily\/web: spec\.replicas was changed by autoscaler/);
    assert.doesNotMatch(output, /PodTemplateSpec|ObjectMeta/);

    proxy.hook = () => ({ status: 503 });
    const unchecked = await succeeds(project.pulumi(["preview"])).finally(() => (proxy.hook = undefined));
    assert.match(unchecked, /Not checked against the cluster/);
  });

  it("replaces a Job that opts in, honours ignoreFields and patchForce, and only warns of what a new CRD cures", async () => {
    await by("a-controller").patch(objects.settings, { data: { colour: "theirs" } });
    await by("kubectl-edit").patch(objects.login, { stringData: { password: "edited" } });
    const spared = await standing(rig, [objects.data, objects.web, objects.gadget]);
    const changes = {
      web: web("web:3"),
      migrate: migrate("migrate:2", REPLACE),
      settings: settings("blue", { "pulumi.com/patchForce": "true" }),
      definition: definition({ colour: { type: "string" }, size: { type: "integer" } }),
      gadget: gadget({ size: 2 }),
    };
    declare(changes, { ignoreFields: ["spec.replicas"] });
    const output = await succeeds(project.pulumi(["up", "--yes"]));
    assert.match(output, /To be deleted and created again:\s+Job daily\/migrate/);
    assert.match(output, /would not accept:\s+Gadget daily\/one: .*size/);
    assert.match(output, /To be restored:\s+Secret daily\/login: data\.password was changed by kubectl-edit/);
    assert.deepEqual(
      [(await containerOf(objects.migrate)).image, (await containerOf(objects.web)).image],
      ["migrate:2", "web:3"],
    );
    assert.equal((await rig.api.get(objects.web)).spec.replicas, 1);
    assert.equal((await rig.api.get(objects.settings)).data.colour, "blue");
    assert.equal((await rig.api.get(objects.gadget)).spec.size, 2);
    assert.equal(atob((await rig.api.get(objects.login)).data.password), "second-hunter2");
    await spared();
  });

  it("gives an unschedulable pod's reason at the object's own timeout, and is then destroyed", async () => {
    const annotations = { "pulumi.com/timeoutSeconds": "5" };
    declare({
      nowhere: deployment({ name: "nowhere", ...here, annotations, podSpec: { nodeSelector: { no: "node" } } }),
    });
    await timedOut(
      () => project.pulumi(UP),
      /Not ready after 5s:\s+Deployment daily\/nowhere: .*Unschedulable: 0\/1 nodes/,
    );
    await succeeds(project.destroy());
    await assertGone(rig, Object.values(objects));
  });
});

it("does not adopt what a ConfigGroup or a Release would delete, and needs no adopt once it has", async () => {
  const web = (image, env?) =>
    deployment({ name: "web", namespace: "moved", replicas: 0, podSpec: running(image, { env }) });
  const grouped = [namespace("moved"), web("web:1", [{ name: "DEBUG", value: "1" }])];
  const released = configMap({ name: "released", namespace: "default" });
  const project = await rig.project({
    name: "moved",
    files: { "group.yaml": toYaml(grouped), "release.yaml": toYaml([released]), ...helmChart("chart", [released]) },
  });
  const run = (source, args = UP) => {
    project.setProgram(`
      const k8s = require("@pulumi/kubernetes");
      const teardown = require("pulumi-kubernetes-teardown");
      ${source}`);
    return project.pulumi(args);
  };
  const theirs = (retainOnDelete) => `
    const transforms = [({ props, opts }) => ({ props, opts: { ...opts, retainOnDelete: ${retainOnDelete} } })];
    new k8s.yaml.v2.ConfigGroup("app", { files: ["group.yaml"] }, { transforms });
    new k8s.helm.v3.Release("chart", { chart: "./chart" }, { retainOnDelete: ${retainOnDelete} });`;
  const ours = (adopt) => `new teardown.ManagedSet("app", { files: ["group.yaml", "release.yaml"], adopt: ${adopt} });`;
  await succeeds(run(theirs(false)));
  const spared = await standing(rig, [...grouped, released]);

  for (const args of [["preview"], UP]) {
    const refusal = await fails(run(ours(true), args));
    assert.match(refusal, /Namespace moved is not adopted: Pulumi would delete it[^]*retainOnDelete: true/);
    assert.match(refusal, /ConfigMap default\/released is not adopted: .*Release "chart"/);
  }
  await spared();

  await succeeds(run(theirs(true)));
  await succeeds(run(ours(true), ["up", "--yes"]));
  project.write({ "group.yaml": toYaml([grouped[0], web("web:2")]) });
  await succeeds(run(ours(false)));
  const { image, env } = await containerOf(grouped[1]);
  assert.deepEqual({ image, env }, { image: "web:2", env: undefined });
  await spared();
});

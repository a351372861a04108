import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { test } from "node:test";
import { objectOf, releaseObjects } from "../../../components/controller-guard";
import { provider } from "../../../provider";
import { displayable } from "../../../provider/host/engine-log";

const UNKNOWN = "04da6b54-80e4-46f7-96ec-b56ff0331ba9";

async function problems(type, args, more = {}) {
  const { failures } = await provider.check(
    {},
    { format: 1, type, name: "g", logUrn: "g", args, connection: {}, ...more },
  );
  return failures.map(({ reason }) => reason).join("\n");
}

const REFUSED = [
  ["CsiDriverGuard", {}, /^driver is required$/],
  ["CsiDriverGuard", { driver: "d", namespaces: [] }, /^namespaces must name a namespace/],
  ["CsiDriverGuard", { driver: "d", namespaces: ["shop", "Shop"] }, /^namespaces\[1\] must be a namespace's name/],
  ["CsiDriverGuard", { driver: "d", namespaces: "shop" }, /^namespaces must be a list/],
  ["CsiDriverGuard", { driver: "d", labelSelector: " " }, /^labelSelector must not be empty$/],
  ["CsiDriverGuard", { driver: "d", labelSelector: "a in b" }, /^labelSelector is not valid/],
  ["CsiDriverGuard", { driver: "d", releaseFinalizers: [{ name: "a.io/*" }] }, /^releaseFinalizers\[0\].name .*exact/],
  [
    "CsiDriverGuard",
    { driver: "d", releaseFinalizers: [{ name: "a.io/x", after: 1 }] },
    /\[0\] has an unknown key "after"/,
  ],
  ["OperatorGuard", {}, /at least one of groups, crds and finalizers/],
  ["OperatorGuard", { groups: [] }, /at least one of groups, crds and finalizers/],
  ["OperatorGuard", { finalizers: ["*"] }, /^finalizers\[0\] must not be a bare "\*"/],
  ["OperatorGuard", { groups: ["*.example.com"] }, /^groups\[0\] must be a name/],
  ["OperatorGuard", { crds: ["Widget"] }, /^crds\[0\] must be a name such as certificates/],
  ["LoadBalancerGuard", { ingressClasses: [] }, /leave all three out to mean all/],
  ["ControllerGuard", { controller: [] }, /^controller must hold/],
  ["ControllerGuard", { controller: ["aws:eks/addon:Addon"] }, /^controller\[0\] must be a Chart/],
  [
    "ControllerGuard",
    { controller: [{ kind: "Service", name: "a" }] },
    /namespace is required\n.*kind must be "Deployment"/,
  ],
];

for (const [type, args, expected] of REFUSED) {
  test(`${type} refuses ${JSON.stringify(args)}`, async () => assert.match(await problems(type, args), expected));
}

test("valid and unknown arguments pass, and an unknown one hides no other's problem", async () => {
  assert.equal(await problems("LoadBalancerGuard", {}), "");
  assert.equal(await problems("OperatorGuard", { groups: UNKNOWN, crds: ["a.example.*", UNKNOWN] }), "");
  const controller = ["DAEMONSETS", "deploy", "statefulset.apps", UNKNOWN].map((kind) => ({
    namespace: "a",
    kind,
    name: "a",
  }));
  assert.equal(await problems("ControllerGuard", { controller }, { problems: UNKNOWN }), "");
  assert.equal(
    await problems("CsiDriverGuard", { driver: UNKNOWN, timeoutSeconds: UNKNOWN, volumes: "yes" }),
    'volumes must be "wait", "keep" or "delete"',
  );
});

test("an empty kubeconfig is an error, not the ambient cluster", async () => {
  assert.equal(
    await problems("LoadBalancerGuard", {}, { connection: { kubeconfig: "" } }),
    "kubeconfig must not be empty",
  );
});

test("a Release's objects get its namespace unless they name one", () => {
  assert.deepEqual(releaseObjects({ "Deployment.apps/apps/v1": ["a", "other/b"], "ConfigMap/v1": ["c"] }, "home"), [
    { apiVersion: "apps/v1", kind: "Deployment", namespace: "home", name: "a" },
    { apiVersion: "apps/v1", kind: "Deployment", namespace: "other", name: "b" },
    { apiVersion: "v1", kind: "ConfigMap", namespace: "home", name: "c" },
  ]);
});

test("a chart's custom resource is read from its URN and id", () => {
  const urn = "urn:pulumi:dev::p::kubernetes:helm.sh/v4:Chart$kubernetes:a.io/v1:Widget::chart:w";
  const widget = { apiVersion: "a.io/v1", kind: "Widget", name: "w" };
  assert.deepEqual(objectOf({ urn, id: "shop/w" }), [{ ...widget, namespace: "shop" }]);
  assert.deepEqual(objectOf({ urn, id: "w" }), [widget]);
});

test("text from the cluster cannot colour Pulumi's display", () => {
  assert.doesNotMatch(displayable("a <{%fg 1%}> \u001b[31m"), /<\{%|\p{Cc}/u);
});

test("a program loads nothing of the provider but its stub, and the provider does not load client-node up front", () => {
  const loadedBy = (entry) => {
    const script = `require("${entry}"); console.log(Object.keys(require.cache).join("\\n"))`;
    const files = execFileSync(process.execPath, ["--import", "tsx", "-e", script], { encoding: "utf8" });
    return files.replaceAll(process.cwd(), "").split("\n");
  };
  const heavy = /@kubernetes\/client-node\/(?!dist\/config_types)/;
  const program = loadedBy("./index.ts");
  assert.ok(program.includes("/provider/stack/stub.ts"));
  assert.deepEqual(
    program.filter((file) => heavy.test(file) || /^\/provider\/(cluster|teardown|relations)\/|\/zod\//.test(file)),
    [],
  );
  assert.deepEqual(
    loadedBy("./provider/index.ts").filter((file) => heavy.test(file)),
    [],
  );
});

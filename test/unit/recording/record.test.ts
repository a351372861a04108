import fc from "fast-check";
import assert from "node:assert/strict";
import { test } from "node:test";
import { ClusterError } from "../../../provider/cluster/errors/cluster-error";
import { DEFAULT_POLICY, overridden } from "../../../provider/contract/request";
import { parseRecording, recordingText } from "../../../provider/recording/format";
import { record } from "../../../provider/recording/record";
import { RecordedReader } from "../../../provider/recording/recorded-reader";
import { planTeardown } from "../../../provider/teardown/index";
import { configMap, manifest, namespace } from "../../rig/manifests/basics";
import { service } from "../../rig/manifests/networking";
import { deployment, pod } from "../../rig/manifests/workloads";
import { MemoryCluster } from "../../support/memory-cluster";
import { platforms } from "../../support/planner-platforms";
import { refOf } from "../../support/rounds";

const RUNS = { numRuns: Number(process.env.PROPERTY_RUNS ?? 100), seed: Number(process.env.PROPERTY_SEED ?? 1) };

const recorded = async ({ reader }: MemoryCluster) => recordingText(await record(reader));
const readerOf = (text: string) => new RecordedReader(parseRecording(JSON.parse(text), "file"));

/** Objects with the secret in every place where people put one. */
function holding(secret: string) {
  const here = { namespace: "shop" };
  const encoded = Buffer.from(secret).toString("base64");
  const url = `postgres://admin:${secret}@db.shop.svc:5432/${secret}?password=${secret}`;
  const script = ["sh", "-c", `curl -u admin:${secret} //db:80`];
  const container = {
    name: "main",
    image: "app",
    command: ["app", secret, ...script],
    args: [secret, `--token=${secret}`, "--password", secret, `-p${secret}`, `--db=${url}`, `/run/${secret}`],
    env: ["PASSWORD", "ANYTHING"].flatMap((name) => [secret, url].map((value) => ({ name, value }))),
    livenessProbe: {
      exec: { command: [secret] },
      httpGet: { path: secret, httpHeaders: [{ name: "A", value: secret }] },
    },
    lifecycle: { preStop: { exec: { command: script } } },
  };
  const volumes = [
    { name: "a", csi: { driver: "d", volumeAttributes: { key: secret, source: url } } },
    { name: "b", flexVolume: { driver: "d", options: { key: secret, type: secret } } },
    { name: "c", gitRepo: { repository: url } },
  ];
  const podSpec = { containers: [container], initContainers: [container], ephemeralContainers: [container], volumes };
  const annotations = {
    note: secret,
    "kubernetes.io/change-cause": `kubectl set env PASSWORD=${secret}`,
    "nginx.ingress.kubernetes.io/auth-snippet": `a=true,b=${secret}`,
    "kubectl.kubernetes.io/last-applied-configuration": JSON.stringify({ data: { key: encoded } }),
  };
  const managedFields = [{ manager: "kubectl", fieldsV1: { "f:data": { [`f:${secret}`]: {} } } }];
  const message = `cannot log in with "${secret}" at ${url}: denied`;
  const conditions = [{ type: "Ready", status: "False", reason: "Failed", message }];
  const waiting = { name: "main", state: { waiting: { message } }, lastState: { terminated: { message: secret } } };
  const web = deployment({ name: "web", ...here, podSpec });
  web.spec.template.metadata.annotations = annotations;
  const custom = { password: secret, url, value: secret, type: secret, list: [secret, { token: secret }] };
  return [
    namespace("shop"),
    service({ name: "db", ...here }),
    manifest("v1", "Secret", { name: "a", ...here }, { data: { [secret]: encoded }, stringData: { key: secret } }),
    configMap({ name: "a", ...here, data: { [secret]: secret } }),
    web,
    { ...pod({ name: "web", ...here, podSpec }), status: { message, conditions, containerStatuses: [waiting] } },
    manifest("v1", "Event", { name: "a", ...here }, { type: "Warning", message, involvedObject: { uid: "1" } }),
    manifest("apps/v1", "ControllerRevision", { name: "a", ...here }, { data: web }),
    manifest("storage.k8s.io/v1", "StorageClass", { name: "a" }, { parameters: custom, mountOptions: [url] }),
    manifest(
      "v1",
      "PersistentVolume",
      { name: "a" },
      { spec: { ...volumes[0], mountOptions: [`password=${secret}`] } },
    ),
    manifest("certificates.k8s.io/v1", "CertificateSigningRequest", { name: "a" }, { spec: { request: encoded } }),
    manifest(
      "admissionregistration.k8s.io/v1",
      "ValidatingWebhookConfiguration",
      { name: "a" },
      {
        webhooks: [
          { name: "a.example.com", clientConfig: { url: `https://a.example.com/${secret}`, caBundle: encoded } },
        ],
      },
    ),
    manifest(
      "acme.io/v1",
      "Widget",
      { name: "a", ...here, finalizers: ["acme.io/cleanup"] },
      {
        spec: {
          ...custom,
          pin: Number(secret) || 0,
          users: { [secret]: secret },
          groups: { [secret]: [secret] },
          podSpec,
        },
        data: custom,
        status: { ...custom, type: "A", conditions },
      },
    ),
  ].map((object) => ({ ...object, metadata: { ...object.metadata, annotations, managedFields } }));
}

const secrets = fc.oneof(
  ...[/^[a-z]{12}$/, /^[A-Z][a-zA-Z]{11}$/, /^[1-9]\d{9}$/, /^[a-f\d]{32}$/, /^[\w+/]{24}==$/, /^[!#-[^-~]{16}$/].map(
    (shape) => fc.stringMatching(shape),
  ),
);

test("a recording holds no secret, wherever it was put", async () => {
  await fc.assert(
    fc.asyncProperty(secrets, async (secret) => {
      const text = await recorded(new MemoryCluster(holding(secret)));
      assert.match(text, /"name":"web"[^]*\/\/db\.shop\.svc/);
      const leak = text.split("\n").find((line) => line.includes(secret) || line.includes(btoa(secret)));
      assert.equal(leak, undefined);
    }),
    RUNS,
  );
});

test("a password is left out even if it is the name of an object", async () => {
  const env = [{ name: "DB_PASSWORD", value: "postgres" }];
  const containers = [{ name: "main", image: "db", args: ["--password", "postgres", "--token=postgres"], env }];
  const text = await recorded(new MemoryCluster(namespace("postgres"), pod({ name: "db", podSpec: { containers } })));
  assert.doesNotMatch(
    text.split("\n").find((line) => line.includes("DB_PASSWORD")),
    /postgres/,
  );
});

test("a plan from a recording equals the live plan", async () => {
  const policy = overridden(DEFAULT_POLICY, { dependents: "delete", volumes: "delete" });
  await fc.assert(
    fc.asyncProperty(platforms, fc.nat(), async ({ objects }, index) => {
      const cluster = new MemoryCluster(objects);
      const reader = readerOf(await recorded(cluster));
      const some = { objects: [refOf(objects[index % objects.length])], drainNamespaces: true };
      for (const target of [some, { objects: objects.map(refOf), declared: true }, { wholeCluster: {} }])
        assert.deepEqual(
          await planTeardown(reader, { target, policy }),
          await planTeardown(cluster.reader, { target, policy }),
        );
    }),
    { ...RUNS, numRuns: Math.ceil(RUNS.numRuns / 10) },
  );
});

test("a Service's ports are kept, since they show which Service is the name server", async () => {
  const dns = service({ name: "dns", namespace: "kube-system", spec: { ports: [{ port: 53 }] } });
  assert.match(await recorded(new MemoryCluster(dns)), /"ports":\[\{"port":53\}\]/);
});

test("a kind that could not be listed stays unknown", async () => {
  const cluster = new MemoryCluster(namespace("shop"), configMap({ name: "a", namespace: "shop" }));
  const error = new ClusterError("failed", "cannot list configmaps: https://a.example.com/s3cr3t is down");
  cluster.intercept = (request) => request === "list ConfigMap" && Promise.reject(error);
  const reader = readerOf(await recorded(cluster));
  const kind = (await reader.discover()).kinds.find((one) => one.kind === "ConfigMap");
  await assert.rejects(reader.get(kind, { name: "a", namespace: "shop" }), /https:\/\/a\.example\.com is down/);
});

test("a Service keeps its ports, by which a plan finds the name servers", async () => {
  const dns = service({ name: "dns", namespace: "system", spec: { ports: [{ port: 53 }] } });
  const reader = readerOf(await recorded(new MemoryCluster(dns)));
  const kind = (await reader.discover()).kinds.find((one) => one.kind === "Service");
  const { body } = await reader.get(kind, { name: "dns", namespace: "system" }, { full: true });
  assert.deepEqual(body.spec.ports, [{ port: 53 }]);
});

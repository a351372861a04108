import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { commandLine } from "../cluster/command-line";
import * as kit from "../rig";
import { deployment, namespace, secret, service, statefulSet, until, useRig } from "../rig";
import { diskOf, mounted } from "./commands";

const rig = useRig();
const { cli, json } = commandLine(rig);
const PASSWORD = "c0rrect-h0rse";

// With RECORDING_FILE set, the recording is kept there. That is how the one in test/fixtures was made.
test("a recording of the real controllers gives the live plans and causes, and cannot be deleted from", async () => {
  await rig.install(await rig.real.snapshotController());
  const driver = await rig.install(
    await rig.real.csiDriver({ name: "disk.example.com", namespace: "storage", snapshots: true }),
  );
  const ray = await rig.install(await rig.real.kubeRay());
  const flux = await rig.install(await rig.real.flux());
  const db = statefulSet({ name: "db", namespace: "shop", storageClass: driver.storageClass });
  const app = flux.app({ name: "shop", objects: [db] });
  const cluster = ray.cluster({ name: "main", namespace: "ml", redis: "redis", passwordSecret: "redis" });
  const held = kit.configMap({ name: "held", namespace: "ml", finalizers: ["gone.example.com/cleanup"] });
  await rig.api.apply(
    ["shop", "ml"].map((name) => namespace(name)),
    app.manifests,
    secret({ name: "redis", namespace: "ml", data: { password: PASSWORD } }),
    deployment({ name: "store", namespace: "ml" }),
    service({ name: "redis", namespace: "ml", spec: { selector: { app: "store" } } }),
    cluster,
    held,
  );
  await rig.api.delete(held);
  await app.applied();
  await mounted(rig, (await diskOf(rig, kit.ref("v1", "PersistentVolumeClaim", "data-db-0", "shop"))).id);
  const backup = kit.snapshot({
    name: "backup",
    namespace: "shop",
    claim: "data-db-0",
    snapshotClass: driver.snapshotClass,
  });
  await rig.api.apply(backup);
  await until(async () => (await rig.api.get(backup)).status?.readyToUse);
  await until(async () => (await rig.api.get(cluster)).status?.state === "ready");

  const file = process.env.RECORDING_FILE ?? path.join(rig.dir, "cluster.json");
  const { code, output } = await cli(`record ${file}`);
  assert.equal(code, 0, output);
  assert.match(output, /^Recorded \d+ objects[^]*holds no credentials/);
  const text = fs.readFileSync(file, "utf8");
  for (const hidden of [PASSWORD, btoa(PASSWORD), rig.token]) assert.ok(!text.includes(hidden));

  const offline = { env: { KUBECONFIG: path.join(rig.dir, "absent") } };
  for (const target of ["--whole-cluster", `--csi-driver ${driver.name}`, "ns/ml", "kustomization/shop -n flux-system"])
    assert.deepEqual(await json(`plan ${target} --from ${file}`, offline), await json(`plan ${target}`), target);
  const causesOf = ({ findings }) => findings.map(({ code, objects }) => [code, objects]);
  const why = "why cm/held -n ml";
  const recordedCauses = causesOf(await json(`${why} --from ${file}`, offline));
  assert.deepEqual([recordedCauses.length, recordedCauses], [1, causesOf(await json(why))]);

  const refused = await cli(`delete ns/ml --yes --from ${file}`);
  assert.deepEqual([refused.code, /delete does not take --from/.test(refused.output)], [2, true]);
});

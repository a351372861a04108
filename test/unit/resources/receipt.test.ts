import assert from "node:assert/strict";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { after, test } from "node:test";
import { parseArguments } from "../../../provider/cli/arguments";
import { commandsFor } from "../../../provider/cli/rerun";
import { Receipt } from "../../../provider/resources/receipt";
import { loadBalancerService } from "../../rig/manifests/networking";
import { MemoryCluster } from "../../support/memory-cluster";
import { refOf } from "../../support/rounds";
import { finalized } from "../../support/worlds";

const folder = fs.mkdtempSync(path.join(os.tmpdir(), "receipts-"));
after(() => fs.rmSync(folder, { recursive: true }));

const COMMAND = { name: "k8s-teardown", type: "Command" };
const [quick, slow] = ["quick", "slow"].map((name) => ({
  ...finalized(loadBalancerService({ name, namespace: "shop" }), "service.kubernetes.io/load-balancer-cleanup"),
  status: { loadBalancer: { ingress: [{ hostname: `${name}.example.com` }] } },
}));
const entriesIn = (file) => JSON.parse(fs.readFileSync(file, "utf8")).components;
const addresses = ({ balancers }) => balancers.flatMap((one) => one.addresses);
const summaryOf = (entry) => [entry.result, entry.changed, addresses(entry), addresses(entry.remaining)];

let runs = 0;
async function deleteWithReceipt(cluster: MemoryCluster, file: string, server = "https://a") {
  const receipt = new Receipt({ path: file, run: `run-${++runs}` }, COMMAND, assert.fail);
  receipt.start();
  receipt.start(server);
  const target = { objects: [quick, slow].map(refOf) };
  await receipt.around(() =>
    cluster.tearDown(target, { timeoutSeconds: 30 }, { onEvent: (event) => receipt.observe(event) }),
  );
}

async function timedOut(name: string, watch?: (cluster: MemoryCluster, file: string) => void) {
  const [cluster, file] = [new MemoryCluster(quick, slow), path.join(folder, name)];
  cluster.finalizeAfter(2, quick);
  watch?.(cluster, file);
  await deleteWithReceipt(cluster, file);
  return { cluster, file };
}

test("at every moment of a run, the file says what has gone and what still bills", async () => {
  const seen = [];
  const { file } = await timedOut("killed.json", (cluster, file) => {
    const look = () => seen.push(summaryOf(entriesIn(file)[0]));
    cluster.onDelete(quick, () => (look(), cluster.clock.after(15, look)));
  });
  assert.deepEqual(
    [...seen, summaryOf(entriesIn(file)[0])],
    [
      ["started", true, [], ["quick.example.com", "slow.example.com"]],
      ["started", true, ["quick.example.com"], ["slow.example.com"]],
      ["timeout", true, ["quick.example.com"], ["slow.example.com"]],
    ],
  );
});

test("a resumed run adds to the entry, and the run after a finished one starts afresh", async () => {
  const { cluster, file } = await timedOut("resumed.json");
  cluster.clock.after(5, () => cluster.remove(slow));
  await deleteWithReceipt(cluster, file);
  assert.deepEqual(entriesIn(file).map(summaryOf), [["done", true, ["quick.example.com", "slow.example.com"], []]]);
  await deleteWithReceipt(cluster, file);
  assert.deepEqual(entriesIn(file).map(summaryOf), [["done", false, [], []]]);
});

test("a write leaves the earlier text whole until the new one takes its place, with the same permissions", async () => {
  const { cluster, file } = await timedOut("whole.json");
  fs.chmodSync(file, 0o660);
  const [earlier, reader] = [fs.readFileSync(file, "utf8"), fs.openSync(file, "r")];
  await deleteWithReceipt(cluster, file, "https://b");
  assert.equal(fs.readFileSync(reader, "utf8"), earlier);
  fs.closeSync(reader);
  assert.deepEqual([entriesIn(file).length, fs.statSync(file).mode & 0o777], [2, 0o660]);
  assert.equal(fs.readdirSync(folder).filter((name) => name.startsWith("whole.json")).length, 1);
});

test("a receipt that cannot be replaced, or that is a link, is written where it is", async () => {
  const [link, target] = ["link.json", "target.json"].map((name) => path.join(folder, name));
  fs.symlinkSync(target, link);
  await timedOut("link.json");
  // A name this long leaves no room for that of a copy.
  const { file } = await timedOut("x".repeat(250));
  for (const written of [target, file]) assert.equal(entriesIn(written)[0].result, "timeout");
});

test("a run on another cluster keeps the unfinished entry apart", async () => {
  const { file } = await timedOut("two.json");
  await deleteWithReceipt(new MemoryCluster(), file, "https://b");
  assert.deepEqual(
    entriesIn(file).map(({ cluster, result, gone }) => [cluster, result, gone.length]),
    [
      ["https://a", "timeout", 1],
      ["https://b", "done", 0],
    ],
  );
});

test("a receipt of release 0.2.0 is added to", async () => {
  const file = path.join(folder, "old.json");
  const disks = [{ object: { group: "", kind: "PersistentVolume", name: "pv" }, handle: "vol-1" }];
  const entry = {
    ...{ ...COMMAND, cluster: "https://a", startedAt: "2027-01-01T00:00:00.000Z", result: "timeout", seconds: 600 },
    ...{ changed: true, gone: [disks[0].object], disks, balancers: [], left: [], kept: [], stages: [], findings: [] },
    warnings: [],
  };
  fs.writeFileSync(file, JSON.stringify({ version: 1, kind: "Receipt", run: "earlier", components: [entry] }));
  await deleteWithReceipt(new MemoryCluster(), file);
  assert.deepEqual(
    entriesIn(file).map((one) => [one.result, one.changed, one.disks]),
    [["done", true, disks]],
  );
});

test("the resume command writes to the same receipt", () => {
  const invocation = parseArguments(["delete", "ns/a", "--receipt", "r.json"], ["k8s-teardown"]);
  assert.equal(commandsFor(invocation).rerun(), "k8s-teardown delete ns/a --receipt r.json");
});

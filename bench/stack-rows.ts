// What `plan --stack` costs for a deep stack and for a large state.
import assert from "node:assert/strict";
import { configMap, type Json } from "../test/rig";
import { resource } from "../test/support/stacks";
import { teardownCommand, type Bench, type Measurement } from "./bench";
import { inParallel } from "./raw-client";
import { target, type Row } from "./row";
import { freshNamespace } from "./workload";

const RESOURCES = 5000;
const MEGABYTES = 80;

/** The resources of live ConfigMaps, each of which depends on the one before it. */
async function chainIn(bench: Bench, length: number): Promise<Json[]> {
  const namespace = await freshNamespace(bench);
  const provider = resource("pulumi:providers:kubernetes", "k8s", { inputs: { kubeconfig: bench.user.kubeconfig } });
  const names = Array.from({ length }, (_, n) => `link-${n}`);
  const uids = new Map<string, string>();
  await inParallel(names, async (name) => {
    uids.set(name, (await bench.rig.api.create(configMap({ name, namespace }))).metadata.uid);
  });
  const chain: Json[] = [provider];
  for (const name of names) {
    const outputs = { metadata: { name, namespace, uid: uids.get(name) } };
    const more = { id: `${namespace}/${name}`, provider: `${provider.urn}::k8s`, dependencies: [chain.at(-1).urn] };
    chain.push(resource("kubernetes:core/v1:ConfigMap", name, { ...more, outputs }));
  }
  return chain;
}

/** Pulumi indents an export by four spaces. */
const exportOf = (resources: Json[]) => JSON.stringify({ version: 3, deployment: { resources } }, undefined, 4);

async function planOf(bench: Bench, name: string, resources: Json[]): Promise<Measurement> {
  const command = teardownCommand("plan", "--stack-file", bench.write("stack.json", exportOf(resources)), "-o", "json");
  assert.equal(JSON.parse((await bench.run(command)).stdout).byPulumi.objects.length, resources.length - 1);
  return bench.measureProcess({ name: `plan --stack: ${name}`, ours: true }, command);
}

export const stackRow: Row = async (bench) => {
  const length = Math.round(RESOURCES / bench.settings.shrink);
  const short = await planOf(bench, `a chain of ${length / 10}`, await chainIn(bench, length / 10));
  const chain = await chainIn(bench, length);
  const long = await planOf(bench, `a chain of ${length}`, chain);

  // Many small objects cost far more memory than a few long strings, and managed fields and schemas are made of those.
  const fields = (count: number) =>
    Object.fromEntries(Array.from({ length: count }, (_, n) => [`f:key${n}`, { type: "string" }]));
  const padded = (count: number) =>
    chain.map((each) => ({
      ...each,
      inputs: { ...each.inputs, spec: fields(count) },
      outputs: { ...each.outputs, spec: fields(count) },
    }));
  const bytesPerField = (exportOf(padded(11)).length - exportOf(padded(1)).length) / 10;
  const count = Math.ceil(((MEGABYTES * 1e6) / bench.settings.shrink - exportOf(chain).length) / bytesPerField);
  const large = await planOf(bench, `a state of ${MEGABYTES / bench.settings.shrink} MB`, padded(count));

  const ratio = long.cpuSeconds && long.cpuSeconds / short.cpuSeconds;
  const targets = [
    ...target("`plan --stack`: CPU for a chain of 5,000 over that of 500", ratio, "<=", 12),
    ...target("`plan --stack`: peak MB for a state of 80 MB", large.peakMegabytes, "<=", 500),
  ];
  return { measurements: [short, long, large], targets };
};

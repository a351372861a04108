import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import ts from "typescript";
import { checkout, crd, manifest, until, type ProjectOptions, type Rig } from "../rig";
import type { EntryKind } from "../rig/stand-ins/ledger";

export const APPLICATIONS = crd({ group: "argoproj.io", kind: "Application", version: "v1alpha1" });

/** An Argo CD Application that heals and prunes. No controller runs for it. */
export function application(name: string, server = "https://kubernetes.default.svc") {
  const metadata = { name, namespace: "shop", finalizers: ["resources-finalizer.argocd.argoproj.io"] };
  const spec = { destination: { server }, syncPolicy: { automated: { selfHeal: true } } };
  return manifest("argoproj.io/v1alpha1", "Application", metadata, { spec });
}

/** Waits until the ledger has exactly this many entries of each of these kinds. */
export async function untilLedgerHas(rig: Rig, wanted: Partial<Record<EntryKind, number>>): Promise<void> {
  const has = ([kind, count]) => rig.ledger.entries(undefined, kind).length === count;
  await until(() => Object.entries(wanted).every(has)).catch(() =>
    assert.fail(`The ledger has:\n${rig.ledger.format()}`),
  );
}

/** A program whose first lines declare `network`, `cluster` and `nodes`. `clusterOptions` is source code. */
export const cloudProgram = (body: string, clusterOptions = "{}") => `
  const pulumi = require("@pulumi/pulumi");
  const teardown = require("pulumi-kubernetes-teardown");
  const cloud = require("./cloud");
  const data = require("./data.json");
  const network = new cloud.Network("network");
  const cluster = new cloud.Cluster("cluster", { network: network.id }, ${clusterOptions});
  const nodes = new cloud.NodeGroup("nodes", { cluster: cluster.id });
  const { kubeconfig } = cluster;
  ${/\bk8s\./.test(body) ? 'const k8s = require("@pulumi/kubernetes"), provider = new k8s.Provider("cluster", { kubeconfig });' : ""}
  ${body}`;

/** A project that can use the demo's stand-in cloud, as `./cloud`. */
export async function cloudProject(rig: Rig, program: string, options: ProjectOptions = {}) {
  const cloud = await rig.cloud();
  const source = fs.readFileSync(path.join(checkout, "examples/demo/cloud.ts"), "utf8");
  const compiled = ts.transpile(source, { module: ts.ModuleKind.CommonJS, target: ts.ScriptTarget.ES2022 });
  const project = await rig.project({
    program,
    data: {},
    kubernetesProvider: /\bk8s\./.test(program),
    ...options,
    files: { "cloud.js": compiled, ...options.files },
    env: { ...cloud.env, ...options.env },
  });
  return { project, cloud };
}

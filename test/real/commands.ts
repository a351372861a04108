import assert from "node:assert/strict";
import { commandLine } from "../cluster/command-line";
import { toYaml, until, type Json, type KubeObject, type Rig } from "../rig";

/** Our command and kubectl, side by side. With objects, each gets them as manifests on its standard input. */
export function commands(rig: Rig) {
  const { json, shell } = commandLine(rig);
  const withObjects = (args: string, objects?: KubeObject[]) =>
    [objects ? `${args} -f -` : args, { input: objects && toYaml(objects) }] as const;

  /** Returns the outcome, which must have this result. */
  async function teardown(result: "done" | "refused", args: string, objects?: KubeObject[]): Promise<Json> {
    const outcome = await json(...withObjects(`delete --yes --timeout 90s ${args}`, objects));
    assert.equal(outcome.result, result, JSON.stringify(outcome));
    assert.equal(outcome.exitCode, result === "done" ? 0 : 1);
    if (result === "refused") assert.equal(outcome.changed, false);
    return outcome;
  }

  async function kubectl(args: string, objects?: KubeObject[]): Promise<void> {
    const { code, output } = await shell(...withObjects(`kubectl ${args}`, objects));
    assert.equal(code, 0, output);
  }

  /** The delete is accepted, but does not end. */
  async function kubectlHangs(args: string): Promise<void> {
    const { output } = await shell(`kubectl ${args} --timeout=5s`);
    assert.match(output, /deleted[^]*(timed out|deadline)/);
  }

  /** The first finding of `why`, once it matches: a controller needs a moment to reach the state that holds it. */
  async function why(target: string, pattern: RegExp): Promise<Json> {
    let findings;
    const ask = async () => {
      ({ findings } = await json(`why ${target}`));
      return pattern.test(JSON.stringify(findings[0] ?? {}));
    };
    await until(ask, { timeoutMs: 30_000 }).catch(() => assert.fail(`No ${pattern} in ${JSON.stringify(findings)}`));
    return findings[0];
  }

  return { teardown, kubectl, kubectlHangs, why };
}

/** The ID of the disk behind this claim, once it is bound. */
export async function diskOf(rig: Rig, claim: KubeObject): Promise<{ volume: KubeObject; id: string }> {
  const name = await until(async () => {
    const live = await rig.api.get(claim);
    return live?.status.phase === "Bound" && live.spec.volumeName;
  });
  const volume = (await rig.api.get({ apiVersion: "v1", kind: "PersistentVolume", metadata: { name } }))!;
  return { volume, id: volume.spec.csi.volumeHandle };
}

/** The kinds of the ledger's entries that belong to this disk or snapshot. */
export function heldFor(rig: Rig, id: string): string[] {
  const entries = rig.ledger.entries().filter((entry) => entry.id.split(" ")[0] === id);
  return entries.map(({ kind }) => kind).sort();
}

export function mounted(rig: Rig, id: string): Promise<unknown> {
  return until(() => heldFor(rig, id).includes("mount"), { what: `${id} to be mounted` });
}

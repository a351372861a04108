// Follows what a guard prints when it refuses an update, may not drain its cluster, or cannot connect.
import fc from "fast-check";
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { recordOf } from "../../../../provider/stack/updates/removals";
import { keyOf } from "../../../../provider/stack/urn";
import { blueprints, clusterOf, type Blueprint, type Generated } from "../../../support/generated-clusters";
import { deleteWithContents } from "../../../support/memory-kubectl";
import { Machine } from "../../../support/memory-machine";
import { assertNamed, check, disksGone, offersIn, refusalOf, run } from "../../../support/printed-commands";
import { component, identityOf, resource } from "../../../support/stacks";

const identity = identityOf("Namespace-kube-system");
const root = resource("pulumi:pulumi:Stack", "shop-dev", { custom: false });

/** Ways in which a guard has come to its cluster. `variables` stand before each Pulumi command. */
function routesOn({ kubeconfigs: { main, expired } }: Machine) {
  return fc.constantFrom(
    { variables: "", connection: { kubeconfig: main, context: "c" } },
    { variables: "", connection: { kubeconfig: main, context: "current", cluster: "main" } },
    { variables: `K8S_TEARDOWN_KUBECONFIG=${main} `, connection: { kubeconfig: expired, context: "c" } },
  );
}

/** Follows a `delete`, or else each `delete` that a `plan` prints. Returns the clusters as those leave them. */
async function followOwn(line: string, text: string, blueprint: Blueprint): Promise<Generated[]> {
  const [, target] = /k8s-teardown plan (.*)/.exec(line) ?? [];
  const ways = target ? (await refusalOf(target, clusterOf(blueprint))).ways : [{ text, command: line }];
  const clusters = [];
  for (const way of ways) {
    const cluster = clusterOf(blueprint);
    const { result, message } = await run(way.command, cluster);
    assert.equal(result, "done", message);
    assertNamed(cluster.goneAt.keys(), way.text);
    assert.equal(/- Destroys|destroy data/.test(way.text), disksGone(cluster).length > 0, way.text);
    clusters.push(cluster);
  }
  return clusters;
}

const DROPPED = {
  "Namespace shop": resource("kubernetes:core/v1:Namespace", "shop"),
  "Deployment system/acme": resource("kubernetes:apps/v1:Deployment", "system/acme"),
  "CustomResourceDefinition widgets.acme.io": resource(
    "kubernetes:apiextensions.k8s.io/v1:CustomResourceDefinition",
    "widgets.acme.io",
  ),
};

test("a refused update goes through after each command that it prints, and loses only what it named", async (t) => {
  const machine = new Machine(t);
  const values = fc.tuple(blueprints, routesOn(machine));
  const sorts = [
    "k8s-teardown delete",
    "k8s-teardown plan",
    "VOLUMES=delete",
    "DEPENDENTS=keep",
    "KEEP_MARKERS=ignore",
    "To go ahead unchecked",
  ];
  await check(values, sorts, async ([blueprint, { variables, connection }], followed) => {
    for (const [id, dropped] of Object.entries(DROPPED)) {
      const outputs = { args: { groups: ["acme.io"] }, connection, identity };
      const guard = component("OperatorGuard", "g", outputs, { parent: root.urn, dependencies: [dropped.urn] });
      const viewOf = (...declared) => ({
        ...{ stack: "dev", isPreview: false, isWholeProgram: true, hasAllHeld: true },
        resources: declared.map(({ urn }) => ({ key: keyOf(urn), isCertain: true })),
      });
      const update = (
        line: string,
        cluster: Generated,
        state: object[] | Error = [root, { ...dropped, parent: root.urn }, guard],
      ) => {
        machine.reaches(cluster);
        const olds = { ...guard.outputs, __declared: recordOf(viewOf(dropped, guard)).join(" ") };
        const news = { ...guard.outputs, program: JSON.stringify(viewOf(guard)) };
        return machine.pulumi(line, state).check(olds, news);
      };
      const outage = new Error("the backend is down");
      for (const { text, commands } of offersIn(await update(`${variables}pulumi up`, clusterOf(blueprint), outage))) {
        followed.push(text);
        assert.match(text, /may destroy data/);
        assert.equal(await update(commands[0], clusterOf(blueprint), outage), undefined);
      }
      const message = (await update(`${variables}pulumi up`, clusterOf(blueprint))) ?? "";
      for (const { text, commands } of offersIn(message))
        for (const command of commands) {
          followed.push(command);
          const line = await machine.filledIn(command);
          if (line.startsWith("npx ")) {
            // The objects are out of the way, though the update may still be refused over data.
            for (const cluster of await followOwn(line, text, blueprint))
              assert.doesNotMatch((await update(`${variables}pulumi up`, cluster)) ?? "", /k8s-teardown/, message);
            continue;
          }
          const cluster = clusterOf(blueprint);
          assert.equal(await update(line, cluster), undefined, message);
          deleteWithContents(cluster, id);
          await cluster.clock.sleep(10_000);
          assert.equal(/destroys that data/.test(text), disksGone(cluster).length > 0, message);
          // To drop a namespace is to ask for its contents to go, apart from data.
          const lost = id === "Namespace shop" ? /^PersistentVolumeClaim / : /^(PersistentVolumeClaim|Widget) /;
          for (const gone of cluster.goneAt.keys()) if (lost.test(gone)) assert.ok(message.includes(gone), message);
        }
    }
  });
});

const main = resource("kind:index:Cluster", "main");

/** Each keeps a ClusterGuard from draining by itself. */
const SITUATIONS = {
  dropped: { line: "pulumi up" },
  targeted: { line: `pulumi destroy --target ${main.urn} --target-dependents` },
  replaced: { line: "pulumi up", marks: { delete: true } },
  "failed first update": { line: "pulumi destroy", type: "ClusterGuardBackstop" },
  "unreadable state": { line: "pulumi destroy", isUnreadable: true },
};

test("a cluster is drained by the command that its guard prints, and Pulumi can then go on", async (t) => {
  const machine = new Machine(t);
  const situations = fc.constantFrom(...Object.values(SITUATIONS));
  const sorts = ["--stack dev", "main --volumes keep", "--whole-cluster", "DESTROY=g", "SKIP=g", "--kubeconfig"];
  const values = fc.tuple(blueprints, situations, routesOn(machine));
  await check(values, sorts, async ([blueprint, situation, { variables, connection }], followed) => {
    const { line, type = "ClusterGuard", marks = {}, isUnreadable = false } = situation as Record<string, never>;
    const args = { cluster: main.urn, dependents: "delete" };
    const outputs = { args, connection, identity, boundTo: { urn: main.urn, id: main.id } };
    const guard = component(type, "g", outputs, { dependencies: [main.urn], ...marks });
    const resources = [root, { ...main, ...marks }, guard];
    const deleteGuard = (command: string) =>
      machine.pulumi(command, isUnreadable ? new Error("the backend is down") : resources).delete(guard);

    machine.reaches(clusterOf(blueprint));
    const message = (await deleteGuard(variables + line)) ?? "";
    for (const { text, commands } of offersIn(message)) {
      followed.push(...commands);
      const cluster = machine.reaches(clusterOf(blueprint));
      const command = await machine.filledIn(commands[0]);
      if (command.includes("--whole-cluster")) {
        assert.match(text, /shows the plan, and asks/);
        await followOwn(command.replace("delete", "plan"), text, blueprint);
        continue;
      }
      if (command.startsWith("k8s-teardown")) {
        const { code, output } = await machine.onStack(command, resources);
        assert.equal(code, 0, `${message}\n\n${output}`);
        const keeps = output.match(/K8S_TEARDOWN_\w+=\S*keep/g) ?? [];
        assert.equal(await deleteGuard([...keeps, variables + line].join(" ")), undefined, output);
      } else assert.equal(await deleteGuard(command), undefined, message);
      assertNamed(cluster.goneAt.keys(), text);
      assert.equal(/destroy data/.test(text), disksGone(cluster).length > 0, text);
      if (command.includes("SKIP=")) assert.match(message, /drain it|drained first[^]*leak[^]*SKIP=/);
    }
  });
});

test("a cluster with no guard is drained by each command that the plan of its stack prints", async (t) => {
  const machine = new Machine(t);
  const outputs = { kubeconfig: readFileSync(machine.kubeconfigs.main, "utf8").replace('"current"', '"c"') };
  const resources = [root, { ...main, outputs }];
  await check(blueprints, ["--stack-file", "--volumes keep", "--volumes delete"], async (blueprint, followed) => {
    machine.reaches(clusterOf(blueprint));
    const plan = await machine.onStack("k8s-teardown plan --stack dev", resources);
    for (const { text, commands } of offersIn(plan.output)) {
      followed.push(...commands);
      const cluster = machine.reaches(clusterOf(blueprint));
      const { code, output } = await machine.onStack(commands[0], resources);
      assert.equal(code, 0, `${plan.output}\n\n${output}`);
      assertNamed(cluster.goneAt.keys(), text);
      assert.equal(/destroy data/.test(text), disksGone(cluster).length > 0, text);
    }
  });
});

test("a guard that cannot connect is let go by each command that it prints, with nothing deleted", async (t) => {
  const machine = new Machine(t);
  const troubles = fc.constantFrom(
    { type: "OperatorGuard", server: "expired" },
    { type: "OperatorGuard", server: "away" },
    { type: "OperatorGuard", server: "away", deleteUnreachable: false },
    { type: "ClusterGuard", server: "away", deleteUnreachable: false },
  );
  const sorts = ["KUBECONFIG=PATH", "DELETE_UNREACHABLE=true", "SKIP=g", "--refresh"];
  await check(fc.tuple(blueprints, troubles), sorts, async ([blueprint, { type, server, ...settings }], followed) => {
    const connection = { kubeconfig: machine.kubeconfigs[server], context: "c", ...settings };
    const args = type === "ClusterGuard" ? { cluster: main.urn } : { groups: ["acme.io"], dependents: "keep" };
    const guard = component(type, "g", { args, connection, identity, boundTo: { urn: main.urn, id: main.id } });
    const cluster = machine.reaches(clusterOf(blueprint));
    // A refresh drops the cluster from the state, if its cloud says that it is gone.
    const deleteGuard = (line: string) =>
      machine.pulumi(line, line.includes("--refresh") ? [guard] : [main, guard]).delete(guard);
    for (const { commands } of offersIn(await deleteGuard("pulumi destroy"))) {
      followed.push(...commands);
      assert.equal(await deleteGuard(await machine.filledIn(commands[0])), undefined);
      assert.deepEqual(cluster.writes, []);
    }
  });
});

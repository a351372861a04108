import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { loadBalancerService, namespace, secret, startRig, statefulSet, until, useRig } from "../rig";
import { assertGone, fails, projectOf, standing, succeeds, UP } from "./declared";
import { commandMatching, drainingGuard, driverInUse, guardsOnly, program, stubs } from "./guard-support";
import {
  assertHides,
  assertSays,
  byName,
  inProject,
  namesOf,
  objectsIn,
  previewDestroy,
  receiptIn,
} from "./preview-support";
import { restore } from "./recordings";
import { sixComponents } from "./six-components";

const rig = useRig();

describe("the preview of a destroy, its refusals and its receipt", { concurrency: 2 }, () => {
  test("a stack of release 0.1.0 is previewed with no up and no write, and its destroy does what was shown", async (t) => {
    const own = await startRig();
    t.after(() => own.stop());
    const proxy = await own.proxy();
    const { project, assertDestroyed } = await sixComponents(own, () => proxy.kubeconfig);
    project.write({ "stack.json": (await restore(own, "format-1")).state });
    await succeeds(project.pulumi(["stack", "import", "--file", "stack.json"]));
    const [disk] = own.ledger.entries(undefined, "disk");

    const unanswered = [];
    const isOpenList = ({ query, status }) => query.limit !== undefined && status === undefined;
    proxy.hook = () => void unanswered.push(proxy.requests.filter(isOpenList).length);
    const json = await inProject(project, "k8s-teardown plan --stack dev -o json");
    assert.equal(json.code, 0, json.output);
    const preview = JSON.parse(json.stdout);
    assert.deepEqual([preview.version, preview.kind, preview.refused], [1, "StackPlan", false]);
    const text = await succeeds(
      inProject(project, "pulumi stack export --show-secrets | k8s-teardown plan --stack-file -"),
    );
    assertSays(
      text,
      /stack dev: 6 components/,
      new RegExp(disk.id),
      /Load balancers that would be deleted:\n.*users\/user \(\S+\)/,
    );
    const chart = await succeeds(
      inProject(project, "pulumi stack export > now.json && k8s-teardown plan --stack-file now.json -o mermaid"),
    );
    assertSays(chart, /flowchart TB/, /subgraph c\d\["CsiDriverGuard storage"\]/, /encrypted, so yours is tried/);

    const inPulumi = await succeeds(previewDestroy(project));
    assertSays(
      inPulumi,
      /Plan for CSI driver disk\.example\.com/,
      new RegExp(disk.id),
      /Plan for ManagedSet app: \d+ objects/,
    );
    assert.equal(new Set(inPulumi.match(/Plan for [^:]+/g)).size, 6, inPulumi);
    assert.deepEqual(proxy.writes(), []);
    // Each component has a kubeconfig, and so a scan, of its own. A scan has at most 32 lists open, and a set a few.
    assert.ok(Math.max(...unanswered) <= 40, `${Math.max(...unanswered)} lists were open at once`);

    const output = await succeeds(project.destroy([], { K8S_TEARDOWN_RECEIPT: "receipt.json" }));
    await assertDestroyed();
    const lasting = output.slice(output.indexOf("Diagnostics:"));
    assertSays(
      lasting,
      new RegExp(`Done in .* for CSI driver[^]*Disks and snapshots destroyed:\n.*${disk.id}`),
      /Load balancers deleted:/,
    );
    const receipt = receiptIn(project, "receipt.json");
    assert.deepEqual([receipt.version, receipt.kind, receipt.components.length], [1, "Receipt", 6]);
    for (const { name, plan } of preview.components) {
      const { result, gone, disks, balancers } = byName(receipt.components)[name];
      // The StatefulSet controller may make a revision again under the same name before it sees that its owner is going.
      const names = namesOf(gone).filter(
        (one, at, all) => !(one.startsWith("ControllerRevision ") && one === all[at - 1]),
      );
      assert.deepEqual([result, names, disks], ["done", namesOf(objectsIn(plan)), plan.disks], name);
      assert.deepEqual(new Set(balancers), new Set(plan.balancers), name);
    }
    assertHides([json.output, text, chart, inPulumi, output, JSON.stringify(receipt)].join(), [
      "not-a-real-key",
      own.token,
    ]);
  });

  test("a platform that another stack uses is refused once, for all its guards, with one command", async () => {
    const home = { namespace: "platform" };
    await rig.api.apply(namespace("platform"), namespace("tenant"));
    const driver = rig.csiDriver({ name: "platform.example.com", ...home });
    const balancers = rig.loadBalancerController({ name: "platform-lb", ...home });
    const operator = rig.operator({ name: "platform-op", ...home });
    const balancer = (name, where) => loadBalancerService({ name, ...where, className: balancers.loadBalancerClass });
    const platform = await rig.project({
      env: { KUBECONFIG: undefined, KUBECONFIG_TEXT: rig.kubeconfig },
      data: {
        controllers: [driver, balancers, operator].flatMap(({ manifests }) => manifests),
        own: [balancer("own", home), secret({ name: "own", ...home, data: { key: "hunter2-hunter2" } })],
      },
      program: program(`
        const provider = new k8s.Provider("cluster", { kubeconfig: pulumi.secret(process.env.KUBECONFIG_TEXT) });
        const opts = { provider, dependsOn: [group("controllers", data.controllers, { provider })] };
        const all = { dependents: "delete", volumes: "delete" };
        new teardown.CsiDriverGuard("disks", { driver: "platform.example.com", ...all }, opts).coverStack();
        new teardown.LoadBalancerGuard("edge", { loadBalancerClasses: ["${balancers.loadBalancerClass}"], ...all }, opts).coverStack();
        new teardown.OperatorGuard("widgets", { groups: ["platform-op.example.com"], ...all }, opts).coverStack();
        group("own", data.own, { provider });`),
    });
    await platform.up();
    const there = { namespace: "tenant" };
    const objects = [
      statefulSet({ name: "db", ...there, storageClass: driver.storageClass, replicas: 1 }),
      balancer("web", there),
      operator.resource({ name: "w", ...there }),
    ];
    await (await projectOf(rig, { shop: { objects, inventoryNamespace: "tenant" } }, { name: "tenant" })).up();
    await until(() => driver.entries("mount").length === 1 && operator.entries().length === 1);
    const untouched = await standing(rig, objects);

    const plan = await inProject(platform, "k8s-teardown plan --stack dev");
    assert.equal(plan.code, 1, plan.output);
    const all = /K8S_TEARDOWN_ONLY=(?=\S*disks)(?=\S*edge)(?=\S*widgets)\S+ K8S_TEARDOWN_DEPENDENTS=delete/;
    commandMatching(plan.stdout, all);
    // Pulumi deletes the stack's own balancer before its guard, so that is no refusal.
    assertSays(
      plan.stdout,
      /go with Pulumi's own deletes:\n +Service platform\/own \(/,
      /ManagedSet shop of stack organization\/tenant\/dev/,
    );
    assert.doesNotMatch(plan.stdout.slice(plan.stdout.indexOf("would refuse")), /platform\/own/);

    const refusal = await fails(platform.destroy([], { K8S_TEARDOWN_RECEIPT: "refused.json" }));
    assertSays(
      refusal,
      /Refused to tear down the operator[^]*of stack organization\/tenant\/dev/,
      /Nothing was deleted by widgets\. Pulumi may have deleted other resources\./,
      /2 other components of this stack would refuse too[^]*LoadBalancerGuard edge would refuse[^]*CsiDriverGuard disks would refuse/,
    );
    await untouched();
    const [entry, ...others] = receiptIn(platform, "refused.json").components;
    assert.deepEqual(
      [entry.name, entry.result, entry.changed, entry.findings[0].code, others],
      ["widgets", "refused", false, "managed", []],
    );

    await succeeds(platform.shell(commandMatching(refusal, all), { K8S_TEARDOWN_RECEIPT: "refused.json" }));
    assert.deepEqual(
      [driver, balancers, operator].flatMap((each) => each.entries()),
      [],
    );
    const { components } = receiptIn(platform, "refused.json");
    assert.deepEqual(
      components.map(({ name, result }) => `${name} ${result}`),
      ["widgets done", "edge done", "disks done"],
    );
    assertHides([plan.output, refusal, JSON.stringify([entry, components])].join(), ["hunter2-hunter2", rig.token]);
  });

  test("a guard in an update or a partial destroy says why its policy is suspended, and what each way on does", async () => {
    const { driver, users } = await driverInUse(rig, "removed");
    const project = await guardsOnly(rig, drainingGuard("disks", "removed"));
    assertSays(
      (await project.up()).output,
      /Covers CSI driver removed\.example\.com\. A destroy would now have to delete .*Deployment removed\/app.*with 1 disk\./,
    );
    const [disk] = driver.entries("disk");

    const unwritable = await fails(project.destroy([], { K8S_TEARDOWN_RECEIPT: "absent/receipt.json" }));
    assertSays(unwritable, /The receipt cannot be written to .*: its folder does not exist/);
    const partial = await fails(project.destroy(["--target", stubs(project)[0].urn]));
    assertSays(partial, /the volumes policy "delete" is suspended in a destroy with --target/);
    assertSays(
      await fails(project.destroy(["--exclude-protected"])),
      /is suspended in a destroy with .*--exclude-protected/,
    );
    project.setProgram(program(""));
    const output = await fails(project.pulumi(UP));
    assertSays(
      output,
      /the dependents policy "delete" is suspended in an update/,
      /To remove disks from the stack with no clean-up:\s+- Leaves .*Deployment removed\/app.*\s+- Leaves billing: .*\s+- Nothing cleans up/,
      new RegExp(`To drain first.*\\s+- Destroys 1 disk: .*${disk.id}.*\\s+- Deletes .*Deployment removed/app`),
    );
    assert.doesNotMatch(output, /policy is "wait"/);
    await succeeds(project.shell(commandMatching(output, /^\s*K8S_TEARDOWN_DESTROY=disks pulumi up/)));
    assert.deepEqual(driver.entries(), []);
    await assertGone(rig, users);
  });

  test("with a dead cluster, a refresh still succeeds, and K8S_TEARDOWN_SKIP='*' forgets every component", async () => {
    const proxy = await rig.proxy({});
    const body = `new teardown.LoadBalancerGuard("edge"); ${drainingGuard("disks", "dead")}`;
    const project = await guardsOnly(rig, body, { KUBECONFIG: proxy.kubeconfigPath });
    await project.up();
    await proxy.stop();

    const [plan, refresh] = await Promise.all([
      inProject(project, "k8s-teardown plan --stack dev"),
      succeeds(previewDestroy(project)),
    ]);
    assert.equal(plan.code, 3, plan.output);
    assertSays(refresh, /No preview of the destroy: /);

    await succeeds(project.destroy([], { K8S_TEARDOWN_SKIP: "*", K8S_TEARDOWN_RECEIPT: "receipt.json" }));
    assert.deepEqual(stubs(project), []);
    assert.deepEqual(
      receiptIn(project, "receipt.json").components.map(({ result }) => result),
      ["forgotten", "forgotten"],
    );
  });
});

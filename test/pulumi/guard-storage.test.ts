import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { checkout, helmChart, namespace, statefulSet, timedOut, until, useRig } from "../rig";
import { assertGone, fails, standing, succeeds, untilReached } from "./declared";
import { commandMatching, driverInUse, program, stubs } from "./guard-support";

const rig = useRig();

/** A driver and an app of two replicas, each in a namespace of its own, for a program to declare. */
async function storage(name, options = {}) {
  await rig.api.apply(namespace(name), namespace(`${name}-system`));
  const driver = rig.csiDriver({ name: `${name}.example.com`, namespace: `${name}-system`, ...options });
  const app = statefulSet({ name: "db", namespace: name, storageClass: driver.storageClass, replicas: 2 });
  const mounted = () => until(() => driver.entries("mount").length === 2);
  const claims = () => rig.api.list("v1", "PersistentVolumeClaim", { namespace: name });
  return { driver, app, mounted, claims, data: { driver: driver.manifests, app } };
}

/** Another driver's workload and disk. Returns a check that they are as they were. */
async function bystanders(name) {
  const { driver, users } = await driverInUse(rig, `beside-${name}`);
  const [untouched, ledger] = [await standing(rig, users), driver.entries()];
  return async () => {
    await untouched();
    assert.deepEqual(driver.entries(), ledger);
  };
}

const stack = (guard) =>
  program(`
    const provider = new k8s.Provider("cluster", { kubeconfig: pulumi.secret(process.env.KUBECONFIG_TEXT) });
    const driver = group("driver", data.driver, { provider });
    const guard = ${guard ? `new teardown.CsiDriverGuard("storage", ${JSON.stringify(guard)}, { dependsOn: [driver] })` : "driver"};
    new k8s.apps.v1.StatefulSet("db", data.app, { provider, dependsOn: [guard] });`);

async function deploy({ data, mounted }, source) {
  const project = await rig.project({ data, program: source, env: { KUBECONFIG_TEXT: rig.kubeconfig } });
  await project.up();
  await mounted();
  return project;
}

describe("pulumi destroy of a CSI driver and its app", { concurrency: 3 }, () => {
  test("[main] by default no claim is deleted, and the command that the refusal prints finishes the job", async () => {
    const [shop, spared] = [await storage("shop"), await bystanders("shop")];
    const project = await deploy(shop, stack({ driver: "shop.example.com" }));
    const untouched = await standing(rig, [...(await shop.claims()), ...shop.driver.manifests]);

    const output = await fails(project.destroy(["--stack", "dev", "--continue-on-error"]));
    await untouched();
    assert.ok(shop.driver.running());
    assert.equal(shop.driver.entries("disk").length, 2);
    assert.ok(Number(/CsiDriverGuard storage deleting \((\d+)s\) error/.exec(output)?.[1]) >= 15, output);
    const diagnostics = output.split("Diagnostics:")[1];
    assert.equal(diagnostics.match(/Refused to tear down CSI driver shop.example.com/g).length, 1, output);
    assert.match(diagnostics, /shop\/data-db-0/);

    await succeeds(project.shell(commandMatching(output, /ONLY=storage .*VOLUMES=delete .*--stack=dev/)));
    assert.deepEqual(shop.driver.entries(), []);
    assert.deepEqual(project.resources(), []);
    await spared();
  });

  test("an app that lacks its dependsOn is not deleted by the program's policies, only by the override", async () => {
    const managed = await storage("managed");
    const project = await deploy(
      managed,
      program(`
        const args = { driver: "managed.example.com", dependents: "delete", volumes: "delete" };
        new teardown.CsiDriverGuard("storage", args, { dependsOn: [group("driver", data.driver)] });
        new k8s.apps.v1.StatefulSet("db", data.app);`),
    );
    const untouched = await standing(rig, [managed.app, ...(await managed.claims()), ...managed.driver.manifests]);

    const output = await fails(project.destroy());
    await untouched();
    assert.equal(managed.driver.entries("mount").length, 2);
    assert.match(output, /StatefulSet managed\/db[^]*lacks a dependsOn on storage.*coverStack[^]*another stack/);

    await succeeds(project.shell(commandMatching(output, /ONLY=storage .*DEPENDENTS=delete/)));
    assert.deepEqual(managed.driver.entries(), []);
    assert.deepEqual(project.resources(), []);
  });

  test("[main] with a guard the ledger ends empty, and the state holds no code, path or credential", async () => {
    const [guarded, spared] = [await storage("guarded", { deleteMs: 600_000 }), await bystanders("guarded")];
    const project = await deploy(guarded, stack({ driver: "guarded.example.com", volumes: "delete" }));

    const [{ inputs, outputs }] = stubs(project);
    assert.equal(outputs.format, 1);
    assert.ok(outputs.connection.kubeconfig.ciphertext);
    assert.ok(outputs.__provider.length < 1000);
    for (const path of [checkout, project.dir]) assert.ok(!JSON.stringify([inputs, outputs]).includes(path));
    assert.ok(!JSON.stringify(project.state()).includes(rig.token));

    // The disks stay until the guard has said that it waits for them.
    const destroy = project.destroy();
    await untilReached(destroy, () =>
      /CsiDriverGuard storage deleting.*waiting for PersistentVolume/.test(destroy.output()),
    );
    guarded.driver.options.deleteMs = 1500;
    await succeeds(destroy);
    assert.deepEqual(guarded.driver.entries(), []);
    await assertGone(rig, guarded.driver.manifests);
    assert.deepEqual(project.resources(), []);
    await spared();
  });

  test("[main] the control: without the guard, the same program exits 0 and leaks its disks", async () => {
    const control = await storage("control");
    const project = await deploy(control, stack(undefined));
    await succeeds(project.destroy());
    await assertGone(rig, control.driver.manifests);
    assert.equal(control.driver.entries("disk").length, 2);
  });

  test("coverStack puts a Release between a Chart's guard and the destroy, with no dependsOn", async () => {
    const [{ driver, app, mounted }, spared] = [await storage("helm"), await bystanders("helm")];
    const ambient = await rig.proxy({ hook: () => ({ status: 403 }) });
    const project = await rig.project({
      files: { ...helmChart("driver", driver.manifests), ...helmChart("app", [app]) },
      program: program(`
        const provider = new k8s.Provider("cluster", { kubeconfig: process.env.KUBECONFIG_TEXT });
        const chart = new k8s.helm.v4.Chart("driver", { chart: "./driver", namespace: "helm-system" }, { provider });
        new teardown.CsiDriverGuard("storage", { driver: "helm.example.com", volumes: "delete" }, { dependsOn: [chart] })
          .coverStack();
        new k8s.helm.v3.Release("app", { chart: "./app", namespace: "helm" }, { provider });`),
      env: { KUBECONFIG: ambient.kubeconfigPath, KUBECONFIG_TEXT: rig.kubeconfig },
    });
    await project.up();
    await mounted();
    assert.ok(!JSON.stringify(stubs(project)).includes(rig.token));
    await succeeds(project.pulumi(["preview", "--expect-no-changes"]));

    await succeeds(project.destroy());
    assert.deepEqual(driver.entries(), []);
    await assertGone(rig, driver.manifests);
    assert.deepEqual(ambient.requests, [], "the guard must use the Chart's provider, not the ambient kubeconfig");
    await spared();
  });

  test("a timeout names what is left and why, and the next destroy resumes", async () => {
    const slow = await storage("slow", { detachError: "the cloud is busy" });
    const project = await deploy(slow, stack({ driver: "slow.example.com", volumes: "delete" }));
    const untouched = await standing(rig, slow.driver.manifests);

    await timedOut(
      () => project.destroy([], { K8S_TEARDOWN_TIMEOUT: "10s" }),
      /Timed out after[^]*VolumeAttachment[^]*the cloud is busy/,
    );
    await untouched();

    slow.driver.options.detachError = undefined;
    await succeeds(project.destroy());
    assert.deepEqual(slow.driver.entries(), []);
    assert.deepEqual(project.resources(), []);
  });
});

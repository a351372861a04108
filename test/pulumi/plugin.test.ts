import assert from "node:assert/strict";
import path from "node:path";
import { describe, test } from "node:test";
import { checkout, claim, configMap, helmChart, namespace, secret, toYaml, until, useRig } from "../rig";
import { assertGone, fails, standing, succeeds, untilReached, UP } from "./declared";
import { driverInUse, program } from "./guard-support";
import { linkPlugin, pythonEnv, pythonFiles, pythonProject, withPython, workerOf, yamlProject } from "./plugin-support";

const rig = useRig();

const example = (name) => path.join(checkout, "examples", name);

describe("the plugin, under Pulumi's own language hosts", { concurrency: 2 }, () => {
  test("the Python example drains a CSI driver", async () => {
    const driver = rig.csiDriver({ name: "ebs.csi.aws.com", namespace: "kube-system", detachMs: 500 });
    const files = helmChart("charts/aws-ebs-csi-driver", driver.manifests);
    const project = await pythonProject(rig, { folder: example("python"), files });
    await project.up();
    await until(() => driver.entries("mount").length === 1);
    const bystander = claim({ name: "other", namespace: "default", labels: { app: "db" }, storageClass: "other" });
    const untouched = await standing(rig, await rig.api.apply(bystander));

    await succeeds(project.destroy());
    assert.deepEqual([driver.entries(), project.resources()], [[], []]);
    await untouched();
  });

  test("a Python guard on a chart inherits its provider, keeps secrets, shows progress and stops at one Ctrl-C", async () => {
    let isSlow = true;
    const forgets = ({ metadata }) => isSlow && metadata.name === "slow";
    const operator = rig.operator({ name: "widgets", namespace: "widgets", forgets });
    await rig.api.apply(namespace("widgets"));
    const members = [...operator.manifests, operator.resource({ name: "own", namespace: "widgets" })];
    const [dropped, released] = ["dropped", "released"].map((name) => configMap({ name, namespace: "widgets" }));
    const project = await pythonProject(rig, {
      name: "chart",
      files: { ...helmChart("chart", [...members, dropped]), ...helmChart("release", [released]) },
      env: {
        KUBECONFIG: undefined,
        KUBECONFIG_TEXT: rig.kubeconfig,
        MAPPED: rig.kubeconfigPath,
        PASSWORD: "correct-horse",
      },
      source: `
        provider = k8s.Provider("cluster", kubeconfig=pulumi.Output.secret(os.environ["KUBECONFIG_TEXT"]))
        chart = k8s.helm.v4.Chart("widgets", chart="./chart", opts=ResourceOptions(provider=provider))
        release = k8s.helm.v3.Release("extras", chart="./release", namespace="widgets", opts=ResourceOptions(provider=provider))
        teardown.ControllerGuard("operator", controller=[chart, release], dependents=teardown.Dependents.DELETE)
        home = teardown.Namespace(
            "home",
            metadata={"name": "shop"},
            kubeconfig=os.environ["KUBECONFIG_TEXT"],
            opts=ResourceOptions(custom_timeouts=pulumi.CustomTimeouts(delete="3m")),
        )
        mapped = k8s.Provider("mapped", opts=ResourceOptions(env_var_mappings={"MAPPED": "KUBECONFIG"}))
        teardown.CsiDriverGuard("mapped", driver="unused.example.com", opts=ResourceOptions(provider=mapped))
        password = pulumi.Output.secret(os.environ["PASSWORD"])
        app = teardown.ManagedSet(
            "app",
            namespace=home.metadata.name,
            objects=[{"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "db"}, "stringData": {"my_key": password}}],
            opts=ResourceOptions(provider=provider),
        )
        pulumi.export("names", app.resources.apply(lambda objects: [each.name for each in objects]))`,
    });
    const secrets = [rig.token, "correct-horse", btoa("correct-horse")];
    const assertSecretsKept = (output) => {
      const visible = JSON.stringify(project.state()) + output;
      assert.deepEqual(
        secrets.filter((each) => visible.includes(each)),
        [],
      );
    };

    assertSecretsKept(await succeeds(project.pulumi(["up", "--yes", "--diff"])));
    const db = secret({ name: "db", namespace: "shop" });
    assert.equal(atob((await rig.api.get(db)).data.my_key), "correct-horse");
    assert.deepEqual(project.resources()[0].outputs.names, ["db"]);
    assert.equal(workerOf(project, "home").outputs.args.metadata.name, "shop");
    assert.equal(workerOf(project, "home").outputs.deleteTimeout, "3m");
    const install = () =>
      workerOf(project, "operator").outputs.args.controller.map(({ kind, name }) => `${kind} ${name}`);
    for (const member of ["Deployment widgets", "Widget own", "ConfigMap dropped", "ConfigMap released"])
      assert.ok(install().includes(member), String(install()));

    const updated = await project.up(["--refresh"], { PASSWORD: "battery-staple" });
    secrets.push("battery-staple", btoa("battery-staple"));
    assertSecretsKept(updated.output);
    assert.equal(atob((await rig.api.get(db)).data.my_key), "battery-staple");
    assert.doesNotMatch(updated.output, /ControllerGuard operator updat/);

    await rig.api.apply(operator.resource({ name: "slow", namespace: "default" }));
    await until(() => operator.entries("external").length === 2);
    project.write(
      helmChart(
        "chart",
        members.filter(({ kind }) => kind !== "Deployment"),
      ),
    );
    const stranding = await project.pulumi(["preview"]);
    project.write(helmChart("chart", members));
    await project.up([], { PASSWORD: "battery-staple" });
    assert.ok(!install().includes("ConfigMap dropped") && install().includes("Widget own"), String(install()));

    const destroy = project.destroy();
    await untilReached(destroy, () =>
      /ControllerGuard operator .*waiting for Widget default\/slow.*gone/.test(destroy.output()),
    );
    destroy.kill("SIGINT");
    const stopped = await fails(destroy);
    assert.match(stopped, /Stopped tearing down/);
    assertSecretsKept(stopped);
    assert.ok(operator.running() && workerOf(project, "operator"));

    isSlow = false;
    await succeeds(project.destroy());
    assert.deepEqual([operator.entries(), project.resources()], [[], []]);
    await assertGone(rig, [namespace("shop"), ...operator.crds]);
    assert.notEqual(stranding.code, 0, stranding.output);
    assert.match(stranding.output, /Widget default\/slow/);
  });

  test("a port from Node.js, a rename and an upgrade delete nothing, and a removal is refused", async () => {
    const { driver, users } = await driverInUse(rig, "moving");
    const objects = [configMap({ name: "settings", namespace: "moved" })];
    const args = { driver: "moving.example.com", dependents: "delete", volumes: "delete" };
    const project = await rig.project({
      name: "moving",
      kubernetesProvider: false,
      data: { args, objects },
      env: await pythonEnv(rig),
      program: program(`
        new teardown.CsiDriverGuard("storage-a", data.args);
        const home = new teardown.Namespace("home-a", { metadata: { name: "moved" } });
        new teardown.ManagedSet("app-a", { objects: data.objects }, { dependsOn: [home] });`),
    });
    await project.up();
    const [untouched, ledger] = [await standing(rig, [...users, ...objects, namespace("moved")]), driver.entries()];
    const usersUntouched = await standing(rig, users);
    const ids = () =>
      project
        .resources()
        .flatMap(({ id, outputs }) => (outputs?.logUrn ? id : []))
        .sort();
    const before = ids();

    linkPlugin(await withPython(project));
    const upWith = async (suffix, options) => {
      // Successors are matched by their arguments, even by those that are secret.
      const source = `
        opts = lambda **more: ResourceOptions(${options}**more)
        args = {**data["args"], "driver": pulumi.Output.secret(data["args"]["driver"])}
        teardown.CsiDriverGuard("storage-${suffix}", **args, opts=opts())
        home = teardown.Namespace("home-${suffix}", metadata={"name": "moved"}, opts=opts())
        teardown.ManagedSet("app-${suffix}", objects=data["objects"], opts=opts(depends_on=[home]))`;
      const provider = options.includes("provider")
        ? `\n        provider = teardown.Provider("next", opts=ResourceOptions(version="99.0.0"))`
        : "";
      project.write(pythonFiles("moving", provider + source));
      await project.up();
      await untouched();
      assert.deepEqual(driver.entries(), ledger);
      return workerOf(project, `storage-${suffix}`);
    };

    const ported = await upWith("a", "");
    assert.deepEqual([ported.type, ids()], ["kubernetes-teardown:resource:CsiDriverGuard", before]);
    await upWith("b", 'version="98.0.0", ');
    // The old names are now deleted by another process than the one that creates the new ones.
    assert.notEqual((await upWith("c", "provider=provider, ")).provider, ported.provider);
    assert.equal(ids().length, before.length);

    const removal = `
        teardown.OperatorGuard("kept", groups=["example.com"], opts=ResourceOptions(retain_on_delete=True))`;
    project.write(pythonFiles("moving", removal));
    const refusal = await fails(project.pulumi(UP));
    assert.match(refusal, /This is an update, which never drains[^]*K8S_TEARDOWN_SKIP=storage-c/);
    assert.match(refusal, /has the option retainOnDelete/);
    await usersUntouched();
    assert.deepEqual(driver.entries(), ledger);
  });

  test("the YAML example holds its operator, and a wrong argument is named before any write", async () => {
    const kinds = [{ kind: "ScaledObject", version: "v1alpha1" }];
    const keda = rig.operator({ name: "keda", namespace: "keda", group: "keda.sh", kinds, finalizeMs: 500 });
    const project = await yamlProject(rig, { folder: example("yaml"), files: { "charts/keda.yaml": "kind: [" } });
    linkPlugin(project);
    assert.match(await fails(project.pulumi(["preview"])), /charts\/keda\.yaml/);

    project.write({ "charts/keda.yaml": toYaml(keda.manifests) });
    await succeeds(project.pulumi(["up", "--yes"]));
    await rig.api.apply(keda.resource({ name: "by-hand", namespace: "default" }));
    await until(() => keda.entries("external").length === 2);
    const output = await succeeds(project.destroy());
    assert.match(
      output,
      /ManagedSet office-hours deleted[^]*ControllerGuard scalers deleting[^]*ManagedSetObjects keda deleting/,
    );
    assert.deepEqual([keda.entries(), project.resources()], [[], []]);
    await assertGone(rig, [namespace("keda"), ...keda.crds]);
  });
});

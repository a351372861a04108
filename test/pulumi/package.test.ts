import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { describe, test } from "node:test";
import { checkout, configMap, statefulSet, toYaml, until, useRig } from "../rig";
import { fails, standing, succeeds } from "./declared";
import { installs, LATER_BUILD_MARK, NAME, readJson } from "./package-installs";
import { assertPluginDrains, EXECUTABLE } from "./plugin-support";

const rig = useRig();
const { folder, npm, pnpm, tarball, laterTarball, gitUrl } = installs(rig);
const { version, peerDependencies } = readJson(checkout, "package.json");
const locked = (name) => `${name}@${readJson(checkout, "node_modules", name, "package.json").version}`;

/** The main job as a new project, with no dependency installed yet. */
async function newProject(type: "commonjs" | "module") {
  const driver = rig.csiDriver({ name: `${type}.example.com`, namespace: "kube-system" });
  const app = statefulSet({ name: type, namespace: "default", storageClass: driver.storageClass, replicas: 1 });
  const compilerOptions = { strict: true, skipLibCheck: true, target: "es2022", module: "node16", types: [] };
  const project = await rig.project({
    name: type,
    link: false,
    kubernetesProvider: false,
    files: {
      "package.json": JSON.stringify({ name: "stack", private: true, type, main: "index.js" }),
      "tsconfig.json": JSON.stringify({ compilerOptions, files: ["index.ts"] }),
      "driver.yaml": toYaml(driver.manifests),
      "app.yaml": toYaml([app]),
      "index.ts": `
        import { CsiDriverGuard, ManagedSet, type CsiDriverGuardArgs } from "${NAME}";
        const args: CsiDriverGuardArgs = { driver: "${driver.options.name}", volumes: "delete" };
        // @ts-expect-error: without the package's types, this would compile.
        const wrong: CsiDriverGuardArgs = { ...args, volumes: "remove" };
        const driver = new ManagedSet("driver", { files: "driver.yaml" });
        new CsiDriverGuard("storage", args, { dependsOn: [driver] }).coverStack();
        new ManagedSet("app", { files: "app.yaml" });`,
    },
  });
  const compileAndUp = async () => {
    await succeeds(rig.run(path.join(checkout, "node_modules/.bin/tsc"), [], { cwd: project.dir }));
    await project.up();
    await until(() => driver.entries("mount").length === 1);
  };
  return { project, driver, compileAndUp };
}

/** Through the links that the package manager made. */
function command(dir: string, line: string) {
  const PATH = path.join(dir, "node_modules/.bin") + path.delimiter + rig.env().PATH;
  return succeeds(rig.run("sh", ["-c", line], { cwd: dir, env: { PATH } }));
}

const pluginRefusal = (dir: string) => fails(rig.run(path.join(dir, "node_modules/.bin", EXECUTABLE), []));

describe("the package, as a user installs it", { concurrency: 3 }, () => {
  test("from a git URL with npm, it runs a CommonJS program, the command and the plugin", async () => {
    const { project, driver, compileAndUp } = await newProject("commonjs");
    await npm(project.dir, "install", await gitUrl(), locked("@pulumi/pulumi"));
    await compileAndUp();
    const plan = await command(
      project.dir,
      `k8s-teardown plan --csi-driver ${driver.options.name} --dependents delete --volumes delete`,
    );
    assert.match(plan, /data-commonjs-0/);
    await succeeds(project.destroy());
    assert.deepEqual([driver.entries(), project.resources()], [[], []]);
    await assertPluginDrains(rig, "from-git", project.dir);
  });

  test("from a tarball with pnpm, it runs an ES module program, which a later build destroys from a moved folder, and the plugin", async () => {
    const { project, driver, compileAndUp } = await newProject("module");
    // pnpm wants a decision on the one install script among Pulumi's dependencies. This package has none.
    project.write({ "pnpm-workspace.yaml": "allowBuilds: { protobufjs: false }" });
    const oldestSdk = `@pulumi/pulumi@${peerDependencies["@pulumi/pulumi"].slice(1)}`;
    await pnpm(project.dir, "add", "--prefer-offline", await tarball(), oldestSdk);
    await compileAndUp();
    assert.equal((await command(project.dir, "k8s-teardown --version")).trim(), version);

    await pnpm(project.dir, "remove", NAME);
    project.setProgram("export {};");
    const refusal = await fails(project.pulumi(["up", "--yes", "--skip-preview"]));
    assert.match(refusal, new RegExp(`needs the package ${NAME}.*Reinstall it`));
    assert.equal(driver.entries("mount").length, 1);

    const moved = path.join(folder("moved"), "project");
    fs.renameSync(project.dir, moved);
    await pnpm(moved, "add", "--prefer-offline", await laterTarball());
    const destroy = ["destroy", "--yes", "--skip-preview", "--stack", "dev"];
    await succeeds(rig.run("pulumi", destroy, { cwd: moved, env: project.env }));
    assert.ok(fs.existsSync(path.join(moved, LATER_BUILD_MARK)));
    assert.deepEqual([driver.entries(), project.resources()], [[], []]);

    assert.match(await pluginRefusal(moved), /needs @pulumi\/pulumi 3\.\d+ or later.*found 3\.125/);
    await pnpm(moved, "add", "--prefer-offline", locked("@pulumi/pulumi"));
    await assertPluginDrains(rig, "from-tarball", moved);
  });

  test("from a tarball with npm and no Pulumi, it holds only what users need, and the command deletes", async () => {
    const dir = folder("no-pulumi");
    fs.writeFileSync(path.join(dir, "package.json"), "{}");
    await npm(dir, "install", await tarball());
    assert.equal(fs.existsSync(path.join(dir, "node_modules/@pulumi")), false);
    assert.match(await pluginRefusal(dir), /Run: npm install @pulumi\/pulumi/);

    const installed = path.join(dir, "node_modules", NAME);
    const contents = (inside) => fs.readdirSync(path.join(installed, inside)).filter((name) => name !== "node_modules");
    assert.deepEqual(contents("."), ["LICENSE", "README.md", "dist", "package.json"]);
    assert.deepEqual(contents("dist"), ["chunks", "components", "index.d.ts", "index.js", "provider"]);
    assert.match(fs.readFileSync(path.join(installed, "LICENSE"), "utf8"), /Apache License\s+Version 2\.0/);

    const [target, bystander] = await rig.api.apply(
      ["old", "older"].map((name) => configMap({ name, namespace: "default" })),
    );
    const untouched = await standing(rig, [bystander]);
    await command(dir, "kubectl teardown delete cm/old --yes");
    assert.equal(await rig.api.exists(target), false);
    await untouched();
  });
});

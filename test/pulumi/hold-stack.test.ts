import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { Stack } from "../../provider/stack/stack";
import { configMap, useRig, type Project } from "../rig";
import { succeeds, UP } from "./declared";
import { guardsOnly, program } from "./guard-support";

const rig = useRig();

/** The names of the custom resources that a destroy deletes only after the guard. */
function heldBy(project: Project, guard: string): string[] {
  const stack = Stack.parse(JSON.stringify(project.state()));
  const resource = stack.resources.find(({ urn, custom }) => custom && urn.endsWith(`::${guard}`));
  const held = [...stack.heldBy(resource)].filter(({ custom, type }) => custom && !type.startsWith("pulumi:"));
  return held.map(({ urn }) => urn.split(/[:/]/).at(-1)).sort();
}

describe("holdStack()", { concurrency: 2 }, () => {
  test("does not wait for ever for an earlier resource that waits for the guard, and warns of it", async () => {
    const body = `
      const [late, resolve] = pulumi.deferredOutput();
      new teardown.CsiDriverGuard("waiting", { driver: "waiting.example.com" }, { dependsOn: late });
      const guard = new teardown.CsiDriverGuard("g", { driver: "cycle.example.com" }).holdStack();
      resolve(pulumi.output([guard]));`;
    const project = await guardsOnly(rig, body);
    assert.match((await project.up()).output, /Resource waiting was not ready when this guard collected/);
    assert.deepEqual([heldBy(project, "g"), heldBy(project, "waiting")], [[], ["g"]]);
  });

  test("holds components, remote components and what an apply() makes, and changes nothing in a live stack", async () => {
    const body = (call) => `
      const map = (name, opts) => new k8s.core.v1.ConfigMap(name, {}, opts);
      const first = map("first");
      const outer = new pulumi.ComponentResource("test:index:Outer", "outer");
      map("nested", { parent: new pulumi.ComponentResource("test:index:Inner", "inner", {}, { parent: outer }) });
      group("remote", [data.member]);
      first.id.apply(() => map("applied").id.apply(() => map("twice")));
      const guard = new teardown.CsiDriverGuard("g", { driver: "held.example.com" }, { parent: outer })${call};
      map("later");
      map("user", { parent: outer, dependsOn: [guard] });
      new teardown.LoadBalancerGuard("second", { ingressClasses: ["held"] })${call};`;
    const member = configMap({ name: "member", namespace: "default" });
    const project = await rig.project({ program: program(body("")), data: { member } });
    await project.up();
    assert.deepEqual(heldBy(project, "g"), []);

    project.setProgram(program(body(".holdStack()")));
    const { output } = await project.up(["--expect-no-changes"]);
    assert.doesNotMatch(output, /was not ready/);
    const earlier = ["applied", "first", "member", "nested", "twice"];
    assert.deepEqual(heldBy(project, "g"), earlier);
    assert.deepEqual(heldBy(project, "second"), [...earlier, "g", "later", "user"].sort());
    await succeeds(project.destroy());
  });

  test("works in an inline program, twice in one process", async () => {
    const project = await rig.project({ program: "" });
    const inline = program(`
      const { LocalWorkspace } = require("@pulumi/pulumi/automation");
      const program = (name) => async () => {
        new k8s.core.v1.ConfigMap(name).id.apply(() => new k8s.core.v1.ConfigMap(name + "-applied"));
        new teardown.CsiDriverGuard("g", { driver: "inline.example.com" }).holdStack();
        new k8s.core.v1.ConfigMap("later");
      };
      (async () => {
        for (const name of ["one", "two"]) {
          const stack = await LocalWorkspace.selectStack({ projectName: "test", stackName: "dev", program: program(name) }, { workDir: "." });
          await stack.up();
        }
      })();`);
    project.write({ "inline.js": inline });
    await succeeds(project.shell(`"${process.execPath}" inline.js`));
    assert.deepEqual(heldBy(project, "g"), ["two", "two-applied"]);
  });

  test("is refused once the guard has been registered without it", async () => {
    const body = `const guard = new teardown.CsiDriverGuard("g", { driver: "late.example.com" });
      setImmediate(() => guard.holdStack());`;
    const { code, output } = await (await guardsOnly(rig, body)).pulumi(UP);
    assert.notEqual(code, 0);
    assert.match(output, /Call holdStack\(\) right after the guard's constructor/);
  });
});

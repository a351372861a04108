import assert from "node:assert/strict";
import { describe, it } from "node:test";
import { configMap, crd, manifest, namespace, until, useRig } from "../rig";
import { maps, useSets, web } from "./set-driver";

const rig = useRig({ node: false });
const { newSet } = useSets(rig);

describe("previewing a set", { concurrency: true }, () => {
  it("finds what the server would reject, quotes no secret, writes nothing, and skips what does not exist yet", async () => {
    const proxy = await rig.proxy();
    const set = await newSet("dry", { access: proxy });
    const misspelt = web("dry", "web:1");
    misspelt.spec.replica = 2;
    const labelled = configMap({ name: "labelled", labels: { token: "hunter2!" } });
    const later = [
      namespace("dry-later"),
      ...maps("dry-later", "a"),
      manifest("no.example.com/v1", "Gadget", { name: "a" }),
    ];
    const secretFields = { "ConfigMap//labelled": [["metadata", "labels", "token"]] };
    const { problems, warnings } = await set.preview([misspelt, labelled, ...later], { secretFields });
    assert.equal(problems.length, 2, problems.join());
    assert.match(problems[0], /^ConfigMap dry\/labelled: .*metadata\.labels/);
    assert.match(problems[1], /^Deployment dry\/web: .*\.spec\.replica: field not declared/);
    assert.doesNotMatch(problems.join(), /hunter2/);
    assert.deepEqual([warnings, proxy.writes()], [[], []]);

    for (const status of [403, 500]) {
      proxy.hook = ({ method }) => (method === "PATCH" ? { status } : undefined);
      assert.deepEqual((await set.preview([misspelt])).problems, []);
    }
  });

  it("only warns if the same update may change the kind's CRD or the rule that denies it", async () => {
    const set = await newSet("cured");
    const definition = crd({ group: "cured.example.com", kind: "Gadget" });
    definition.spec.versions[0].schema.openAPIV3Schema = { type: "object" };
    const admission = (kind, spec) => manifest("admissionregistration.k8s.io/v1", kind, { name: "cured" }, { spec });
    const resourceRules = [{ apiGroups: [""], apiVersions: ["v1"], operations: ["CREATE"], resources: ["configmaps"] }];
    const policy = admission("ValidatingAdmissionPolicy", {
      matchConstraints: { resourceRules },
      validations: [{ expression: "object.metadata.name != 'denied'" }],
    });
    const binding = admission("ValidatingAdmissionPolicyBinding", { policyName: "cured", validationActions: ["Deny"] });
    await set.apply([definition, policy, binding]);
    const objects = [
      manifest("cured.example.com/v1", "Gadget", { name: "a" }, { spec: {} }),
      ...maps("cured", "denied"),
    ];
    const kindsIn = async (options?) => {
      const { problems, warnings } = await set.preview(objects, options);
      return [problems, warnings].map((lines) => lines.map((line) => line.split(" ")[0]).join());
    };
    await until(async () => (await kindsIn())[0] === "ConfigMap,Gadget");
    assert.deepEqual(await kindsIn({ changing: [definition] }), ["ConfigMap", "Gadget"]);
    assert.deepEqual(await kindsIn({ changing: [policy] }), ["Gadget", "ConfigMap"]);
    assert.deepEqual(await kindsIn({ changesUnseen: true }), ["", "ConfigMap,Gadget"]);
  });
});

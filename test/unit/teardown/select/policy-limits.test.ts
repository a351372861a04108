// How far keep markers, selectors and releases reach.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { labelSelectorProblem, protectedFinalizerProblem } from "../../../../provider/contract/policy-checks";
import { DEFAULT_POLICY } from "../../../../provider/contract/request";
import { isReleasedByPolicy } from "../../../../provider/teardown/select/deletion-scope";
import { configMap, crd } from "../../../rig/manifests/basics";
import { annotated, labelled } from "../../../support/gitops-objects";
import { CONSENT } from "../../../support/planning";
import { fatesOf, setOf, SHOP } from "../../../support/selecting";
import { widget } from "../../../support/worlds";

describe("a keep marker", () => {
  const note = configMap({ name: "note", ...SHOP });
  const fates = (object) => fatesOf(setOf(object), [object]);

  test("protects as a label too", () => {
    const marked = labelled(note, "kustomize.toolkit.fluxcd.io/prune", "disabled");
    assert.deepEqual(fates(marked), ["refuse ConfigMap shop/note"]);
  });

  test("is one value of its key, and not the key alone", () => {
    const withOptions = (value: string) => fates(annotated(note, "argocd.argoproj.io/sync-options", value));
    assert.deepEqual(withOptions("Replace=true, delete=False"), ["refuse ConfigMap shop/note"]);
    assert.deepEqual(withOptions("Replace=true"), []);
  });
});

describe("a label selector that cannot be parsed", () => {
  test("is rejected, with examples", () => {
    assert.equal(labelSelectorProblem("app=web"), undefined);
    assert.match(labelSelectorProblem("app in (web"), /is not a label selector such as app=web/);
  });

  test("lets nothing be deleted", () => {
    const objects = [crd({ group: "acme.io", kind: "Widget" }), labelled(widget("a"), "app", "web")];
    const fates = fatesOf({ served: { groups: ["acme.io"] } }, objects, { ...CONSENT, labelSelector: "app in (web" });
    assert.deepEqual(fates, ["refuse Widget shop/a"]);
  });
});

describe("a release", () => {
  test("takes no pattern", () => {
    assert.equal(protectedFinalizerProblem("acme.io/cleanup"), undefined);
    assert.match(protectedFinalizerProblem("acme.io/*"), /exact name, not the pattern acme.io\/\*/);
  });

  test("covers only the finalizer that it names", () => {
    const policy = { ...DEFAULT_POLICY, releaseFinalizers: [{ name: "acme.io/cleanup", afterSeconds: 0 }] };
    const covered = ["acme.io/cleanup", "acme.io/backup"].map((name) => isReleasedByPolicy(policy, name));
    assert.deepEqual(covered, [true, false]);
  });
});

import assert from "node:assert/strict";
import { test } from "node:test";
import { parseRelease } from "../../../provider/contract/policy-text";

test("none of Kubernetes' own protections can be named for release", () => {
  for (const name of [
    "kubernetes",
    "orphan",
    "foregroundDeletion",
    "customresourcecleanup.apiextensions.k8s.io",
    "kubernetes.io/pvc-protection",
    "kubernetes.io/pv-protection",
    "kubernetes.io/pv-controller",
    "kubernetes.io/vac-protection",
    "resource.kubernetes.io/delete-protection",
    "networking.k8s.io/service-cidr-finalizer",
    "scheduling.k8s.io/podgroup-protection",
  ]) {
    assert.match(String(parseRelease(name)), /is never released/, name);
  }
});

test("a finalizer under Kubernetes' domain can be released if it protects no other object", () => {
  for (const name of ["service.kubernetes.io/load-balancer-cleanup", "batch.kubernetes.io/job-tracking"]) {
    assert.deepEqual(parseRelease(name), { name, afterSeconds: 60 });
  }
});

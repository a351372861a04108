import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { parseArguments, wantsJson } from "../../../provider/cli/arguments";
import { workloadRefIn, servedOf } from "../../../provider/cli/guard-target";
import { kindsNamed, similarKinds } from "../../../provider/cli/kind-names";
import { commandsFor, commandsForObjects } from "../../../provider/cli/rerun";
import { formatRelease, parseDuration, parseRelease } from "../../../provider/contract/policy-text";
import { kindKey } from "../../../provider/objects/object";

/** `''` stands for an empty argument. */
const words = (line) => line.split(" ").map((word) => (word === "''" ? "" : word));
const parse = (line) => parseArguments(words(line), ["k8s-teardown"]);

describe("targets", () => {
  const named = (...pairs) => ({ type: "named", objects: pairs.map(([kind, name]) => ({ kind, name })) });
  const listed = (kinds, labelSelector, allNamespaces) => ({ type: "listed", kinds, labelSelector, allNamespaces });
  for (const [line, selection] of [
    ["delete ns/shop deploy/web", named(["ns", "shop"], ["deploy", "web"])],
    ["delete deploy a b", named(["deploy", "a"], ["deploy", "b"])],
    ["delete deploy,svc web", named(["deploy", "web"], ["svc", "web"])],
    ["delete pvc --all -A", listed(["pvc"], undefined, true)],
    ["delete deploy,svc -l=app=web", listed(["deploy", "svc"], "app=web", false)],
    ["why pvc", listed(["pvc"], undefined, false)],
    ["plan -f a.yaml -f -", { type: "files", paths: ["a.yaml", "-"] }],
    ["plan --csi-driver disk.example.com", { type: "users" }],
    ["why", { type: "none" }],
  ]) {
    test(`reads "${line}"`, () => assert.deepEqual(parse(line).selection, selection));
  }

  test("adds up the guards' flags, and lets a class narrow the load balancers", () => {
    const served = (line) => JSON.parse(JSON.stringify(servedOf(parse(`plan ${line}`).flags)));
    assert.deepEqual(
      served("--csi-driver a --csi-driver b --api-group c.io --crd d.e.io --finalizer f --load-balancers"),
      {
        drivers: ["a", "b"],
        groups: ["c.io"],
        crds: ["d.e.io"],
        finalizers: ["f"],
        classes: "all",
      },
    );
    const classes = { ingress: ["a"], gateway: [], loadBalancer: [] };
    for (const line of ["--load-balancers --ingress-class a", "--ingress-class a"])
      assert.deepEqual(served(line), { classes });
  });

  test("tells a controller's address from a path", () => {
    assert.deepEqual(workloadRefIn("ds/system/agent"), {
      group: "apps",
      kind: "DaemonSet",
      namespace: "system",
      name: "agent",
    });
    for (const path of ["-", "deploy/prod/app.yaml", "./deploy/a/b", "charts/a/b", "deploy/a", "deploy/a/*"])
      assert.equal(workloadRefIn(path), undefined, path);
  });

  test("takes kubectl's flags before the command, and in each of their spellings", () => {
    for (const line of ["-n shop why", "why -nshop", "why -n=shop", "why --namespace=shop"]) {
      assert.equal(parse(line).flags.namespace, "shop", line);
    }
  });
});

describe("bad usage", () => {
  for (const [line, message] of [
    ["delete", /needs a target/],
    ["delete pvc", /Say which/],
    ["delete pvc -A", /Say which/],
    ["delete pvc ''", /not an object's name/],
    ["delete pvc/", /not KIND\/NAME/],
    ["delete pvc/..", /not an object's name/],
    ["delete pod shop/db-0", /-n for the namespace/],
    ["delete pvc -l ''", /empty selector/],
    ["delete pvc -l ,", /selector/],
    ["delete pvc -l a=b -l c=d", /one value/],
    ["delete pvc --all -l a=b", /cannot be used with/],
    ["delete pvc a --all", /Names do not go with/],
    ["delete pvc a -A", /use -n, not -A/],
    ["delete pvc --all -n ''", /empty/],
    ["delete pvc --all -n a -A", /cannot be used with/],
    ["-n a delete pvc --all -n b", /one value/],
    ["delete pvc --all --context ''", /empty/],
    ["delete --all", /needs a kind/],
    ["delete -f a.yaml -l a=b", /needs a kind/],
    ["delete ns/a --csi-driver b", /one target/],
    ["delete -f a.yaml --load-balancers", /one target.*--load-balancers/],
    ["delete --finalizer *", /bare "\*"/],
    ["delete --api-group ''", /empty/],
    ["delete --controller ''", /empty/],
    ["delete --crd widgets", /such as certificates/],
    ["delete --ingress-class a*", /exact name/],
    ["delete ns/a --volumes yes", /must be "wait", "keep" or "delete"/],
    ["delete ns/a --volume delete", /Did you mean --volumes/],
    ["delete ns/a --dry-run=client", /unknown option.*plan command/],
    ["delete ns/a --force", /unknown option.*why shows/],
    ["delete -f a.yaml b.yaml", /its own -f/],
    ["delete ns/a --timeout 10", /with its unit/],
    ["delete ns/a --timeout 0", /more than zero/],
    ["delete ns/a --release-finalizer kubernetes.io/pvc-protection", /pvc-protection/],
    ["delete ns/a -o mermaid", /for plan only/],
    ["why ns/a --older-than 5m", /no target/],
    ["delte ns/a", /Did you mean delete/],
  ]) {
    test(`refuses "${line}"`, () => assert.throws(() => parse(line), { name: "InputError", message }));
  }

  test("is reported as JSON if that was asked for", () => {
    for (const line of ["x -o json", "-ojson x", "x -o=json", "--output json", "x --output=json"]) {
      assert.ok(wantsJson(words(line)), line);
    }
    assert.ok(!wantsJson(words("why cm json")));
  });
});

describe("printed commands", () => {
  test("a rerun means what the first run meant", () => {
    for (const line of [
      "delete deploy a b -n shop --context prod --kubeconfig k.yaml --timeout 5m --yes",
      "delete deploy,svc -l app=web -A --propagation background --keep-markers ignore -o json",
      "delete -f a.yaml -f b --release-finalizer a.io/x=5s --release-finalizer b.io/y",
      "delete --csi-driver d.io -n shop --dependents keep --volumes delete",
      "delete --controller a.yaml --controller deploy/a/b --csi-driver c.io --csi-driver d.io --api-group e.io",
      "delete --crd a.b.io --finalizer c.io/d --load-balancers --ingress-class e --gateway-class f --load-balancer-class g",
    ]) {
      const again = commandsFor(parse(line)).rerun();
      assert.deepEqual(parse(again.replace("k8s-teardown ", "")), parse(line));
    }
  });

  test("a remedy replaces the flag that it changes, and a plan's command still asks", () => {
    assert.equal(
      commandsFor(parse("plan ns/a --volumes keep -o mermaid")).rerun({ volumes: "delete" }),
      "k8s-teardown delete ns/a --volumes delete",
    );
  });

  test("a release drops a timeout that would end before it is due", () => {
    const remedy = { releaseFinalizers: [{ name: "a.io/x", afterSeconds: 60 }] };
    assert.doesNotMatch(commandsFor(parse("delete ns/a --timeout 30s")).rerun(remedy), /--timeout/);
    assert.match(commandsFor(parse("delete ns/a --timeout 5m")).rerun(remedy), /--timeout 300s/);
  });

  test("why's command names the stuck objects, not all that the user asked about", () => {
    const stuck = [{ group: "a.io", kind: "Widget", namespace: "shop", name: "w" }];
    const remedy = { releaseFinalizers: [{ name: "a.io/x", afterSeconds: 60 }] };
    assert.equal(
      commandsForObjects(parse("why widgets --all -A --context prod"), stuck).rerun(remedy),
      "k8s-teardown delete widget.a.io/w -n shop --context prod --release-finalizer a.io/x",
    );
  });
});

describe("kind names", () => {
  const kind = (group, name, shortNames = []) => {
    const singular = name.toLowerCase();
    return {
      group,
      kind: name,
      version: "v1",
      singular,
      plural: `${singular}s`,
      shortNames,
      namespaced: true,
      verbs: [],
    };
  };
  const kinds = [
    kind("", "Service", ["svc"]),
    kind("apps", "Deployment", ["deploy"]),
    kind("serving.knative.dev", "Service", ["ksvc"]),
    kind("a.example.com", "Gadget", ["widget"]),
    kind("b.example.com", "Widget"),
  ];

  test("resolve as kubectl's do", () => {
    for (const [name, expected] of Object.entries({
      DEPLOY: "Deployment.apps",
      "deploy.apps": "Deployment.apps",
      "Deployment.v1.apps": "Deployment.apps",
      services: "Service",
      "services.v1.": "Service",
      "services.serving": "Service.serving.knative.dev",
      widget: "Widget.b.example.com",
    })) {
      assert.equal(kindKey(kindsNamed(kinds, name)[0]), expected, name);
    }
  });

  test("never fall back to another group", () => assert.deepEqual(kindsNamed(kinds, "services.example.com"), []));

  test("a near miss gets a suggestion, and a far one none", () => {
    assert.deepEqual(similarKinds(kinds, "deplyoment"), ["deployments.apps"]);
    assert.deepEqual(similarKinds(kinds, "zebra"), []);
  });
});

describe("policy values", () => {
  test("a duration needs its unit", () => {
    assert.deepEqual(["0", "90s", "1.5m", "1h30m"].map(parseDuration), [0, 90, 90, 5400]);
    for (const bad of ["", "10", "-3m", "5 minutes", "1ms", "m"]) assert.equal(parseDuration(bad), undefined, bad);
  });

  test("a release is one exact finalizer, and reads back as it was written", () => {
    for (const text of ["a.io/x", "a.io/x=30s", "longhorn.io=0s"])
      assert.equal(formatRelease(parseRelease(text)), text);
    for (const bad of ["", "a.io/*", "a.io/x=", "a.io/x=soon", "a.io/x,b.io/y", "orphan"]) {
      assert.equal(typeof parseRelease(bad), "string", bad);
    }
  });
});

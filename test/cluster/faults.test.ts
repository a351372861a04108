import fc from "fast-check";
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { describe, test } from "node:test";
import { assertSameCluster, identify } from "../../provider/cluster/identity";
import {
  checkout,
  configMap,
  startRig,
  toYaml,
  until,
  useRig,
  type Fault,
  type Hook,
  type ProxiedRequest,
} from "../rig";
import { assertAlive, assertGone, assertResult, named, runEngine } from "./engine";
import { installPlatform, SECRET_VALUE } from "./fault-scenario";

const rig = useRig();
const SEED = Number(process.env.FAULT_SEED ?? 1);

const keyOf = ({ method, path, body }) => `${method} ${path} ${body?.propagationPolicy}`;

/** Hits the first attempt at every write, and the first read of each kind that decides the order. */
function firstAttempts(fault: Fault): Hook {
  const seen = new Set<string>();
  return (request) => {
    const matters =
      request.method !== "GET" || /\/(apis|pods|persistentvolumes|volumeattachments|widgets)$/.test(request.path);
    if (!matters || request.watch || seen.has(keyOf(request))) return undefined;
    seen.add(keyOf(request));
    return fault;
  };
}

/** What holds for every teardown, whatever went wrong on the way. */
function assertWellBehaved(requests: ProxiedRequest[]) {
  const accepted = requests.filter(({ status, body }) => status < 300 && body?.propagationPolicy === "Foreground");
  assert.equal(
    new Set(accepted.map(({ body }) => body.preconditions.uid)).size,
    accepted.length,
    "a repeated Foreground DELETE",
  );
  for (const { method, path, query, body, accept } of requests) {
    if (method === "DELETE") assert.ok(body.preconditions.uid, path);
    if (/\/secrets(\/|$)/.test(path)) assert.match(accept, /^application\/json;as=PartialObjectMetadata[^,]*$/);
    assert.notEqual(query.resourceVersion, "0", path);
  }
}

async function survives(name: string, hook: Hook) {
  const platform = await installPlatform(rig, name);
  const injected = new Map<ProxiedRequest, Fault>();
  const proxy = await rig.proxy({
    async hook(request) {
      const fault = await hook(request);
      if (fault) injected.set(request, fault);
      return fault;
    },
  });
  const outcome = await platform.tearDown(proxy, { countsFailures: true });
  assertResult(outcome, "done");
  await platform.assertGone();
  assert.ok(injected.size > 0, "no fault was injected");
  // What the proxy answered by itself never reached the cluster.
  assertWellBehaved(proxy.requests.filter((request) => typeof injected.get(request) !== "object"));
  for (const value of [SECRET_VALUE, btoa(SECRET_VALUE), rig.token])
    assert.ok(!JSON.stringify(outcome).includes(value));
}

describe("a teardown under faults", { concurrency: 8 }, () => {
  test("outlasts an API server that is restarted", async (t) => {
    const own = await startRig();
    t.after(() => own.stop());
    // No volumes: after an outage, the controller manager takes a minute to look at them again.
    const operator = await own.install(own.operator({ name: "widgets", namespace: "widgets", finalizeMs: Infinity }));
    const [widget, bystander] = await own.api.apply(
      operator.resource({ name: "one", namespace: "default" }),
      configMap({ name: "one", namespace: "default" }),
    );
    await until(() => operator.entries().length === 1);
    const restart = async () => {
      await until(async () => (await own.api.get(widget)).metadata.deletionTimestamp);
      await own.stopApiServer();
      await own.startApiServer();
      operator.options.finalizeMs = 0;
    };
    const target = named(operator.manifests, widget);
    const [outcome] = await Promise.all([runEngine(own, target), restart()]);
    assertResult(outcome, "done");
    assert.deepEqual(operator.entries(), []);
    await assertGone(own, operator.manifests);
    await assertAlive(own, bystander);
  });

  test("gives up, and says why, when the server cuts, ignores or turns away every request", async () => {
    const cases: [Fault, RegExp][] = [
      ["reset", /connection was cut/],
      ["hang", /no answer came in time/],
      [{ status: 503, body: "<html>No healthy upstream</html>" }, /503 Service Unavailable/],
    ];
    const [object] = await rig.api.apply(configMap({ name: "any", namespace: "default" }));
    const attempts = cases.map(async ([fault, message]) => {
      const proxy = await rig.proxy({ hook: () => fault });
      await assert.rejects(runEngine(proxy, named(object), { patienceSeconds: 2 }), {
        failure: "unreachable",
        message,
      });
    });
    await Promise.all(attempts);
    await assertAlive(rig, object);
  });

  test("spares the driver and names the cause while a read or a write keeps failing, then resumes", async () => {
    const platform = await installPlatform(rig, "failing");
    const proxy = await rig.proxy();
    const cases: [string, RegExp, RegExp][] = [
      ["GET", /\/persistentvolumes$/, /list persistentvolumes.*500/],
      ["DELETE", /\/persistentvolumeclaims\//, /delete persistentvolumeclaims.*500/],
    ];
    for (const [method, path, cause] of cases) {
      proxy.hook = (request) =>
        request.method === method && path.test(request.path) ? { status: 500, body: "<html>Oops</html>" } : undefined;
      proxy.requests.length = 0;
      // The client makes six attempts at most, so the run has then gone on after a failure twice.
      const timeoutWhen = () => proxy.requests.filter(({ status }) => status === 500).length > 12;
      const outcome = await platform.tearDown(proxy, { timeoutWhen });
      assert.notEqual(outcome.result, "done");
      assert.match(outcome.message, cause);
      assert.ok(platform.driver.running());
      assert.equal(platform.driver.entries("disk").length, 1);
    }
    assertResult(await platform.tearDown(rig), "done");
    await platform.assertGone();
  });

  test("keeps to its timeout when the server stops answering, or only throttles, half way", async () => {
    const cases: [Fault, RegExp][] = [
      ["hang", /list configmaps in namespace default: no answer came in time/],
      [{ status: 429, headers: { "retry-after": "3600" } }, /list configmaps in namespace default: Too Many Requests/],
    ];
    const attempts = cases.map(async ([fault, cause], n) => {
      const held = configMap({ name: `held-${n}`, namespace: "default", finalizers: ["example.com/held"] });
      await rig.api.apply(held);
      const proxy = await rig.proxy({ hook: () => (proxy.writes()[0]?.status ? fault : undefined) });
      const timeoutWhen = () => proxy.writes()[0]?.status && proxy.requests.at(-1).method === "GET";
      const outcome = await runEngine(proxy, named(held), { timeoutWhen, cutsOff: true });
      assertResult(outcome, "timeout", "request-failed");
      assert.match(outcome.message, cause);
    });
    await Promise.all(attempts);
  });

  test("ends with an empty ledger after kill -9 and a rerun, with the controllers among its targets", async () => {
    const platform = await installPlatform(rig, "killed");
    const file = path.join(rig.dir, "killed.yaml");
    fs.writeFileSync(file, toYaml(platform.objects));
    const proxy = await rig.proxy();
    const args = [path.join(checkout, "dist/provider/cli/main.js"), "delete", "-f", file, "--volumes=delete", "--yes"];
    const start = () => rig.run(process.execPath, args, { env: { KUBECONFIG: proxy.kubeconfigPath } });
    let kills = 0;
    for (const point of fc.sample(fc.noBias(fc.integer({ min: 1, max: 5 })), { seed: SEED, numRuns: 5 })) {
      const command = start();
      let writes = 0;
      // That write still reaches the cluster, and those behind it do not.
      proxy.hook = ({ method }) => {
        if (method !== "GET" && ++writes === point) command.kill("SIGKILL");
        return writes > point ? "reset" : undefined;
      };
      if ((await command).signal !== "SIGKILL") break;
      kills++;
    }
    assert.ok(kills >= 2, `only ${kills} runs were killed`);
    proxy.hook = undefined;
    const { code, output } = await start();
    assert.equal(code, 0, `seed ${SEED}: ${output}`);
    await platform.assertGone();
  });

  test("is not fooled by throttling, a proxy's error pages, resets, or answers that are cut short", async () => {
    const faults: Fault[] = [
      { status: 429, headers: { "retry-after": "1" } },
      { status: 502, body: "<html>Bad Gateway</html>" },
      { status: 404, body: "<html>Not Found</html>" },
      { status: 200, body: '{"kind":"List","metadata":{},"items":[' },
      "reset",
    ];
    const hooks = faults.map(firstAttempts);
    await survives("mangled", (request) =>
      hooks.reduce<Fault>((fault, hook) => fault ?? (hook(request) as Fault), undefined),
    );
  });

  test("[main] does not repeat a write whose answer was lost", async () => {
    await survives("lost", firstAttempts("lose-answer"));
  });

  test("retries a read or a write that never answers", async () => {
    const waiting = new Map<string, Fault>([
      ["GET persistentvolumes", "silent"],
      ["DELETE db", "hang"],
    ]);
    const hook: Hook = ({ method, path, watch }) => {
      const key = `${method} ${watch ? "" : path.split("/").at(-1)}`;
      const fault = waiting.get(key);
      waiting.delete(key);
      return fault;
    };
    await survives("hung", hook);
    assert.equal(waiting.size, 0);
  });

  test("outlasts a spell in which it can neither discover kinds nor tell which cluster this is", async () => {
    const spells = ["/apis", "/api/v1/namespaces/kube-system"].map(async (failing, n) => {
      const objects = await rig.api.apply(configMap({ name: `spell-${n}`, namespace: "default" }));
      let failures = 0;
      const proxy = await rig.proxy({
        hook: ({ path }) => (path === failing && proxy.writes()[0] && ++failures <= 6 ? { status: 502 } : undefined),
      });
      let identity;
      const checkCluster = async (reader) => assertSameCluster(reader, (identity ??= await identify(reader)));
      const options = { checkCluster, skipsBackoff: true, countsFailures: true };
      assertResult(await runEngine(proxy, named(objects), options), "done");
      assert.ok(failures > 6);
      await assertGone(rig, objects);
    });
    await Promise.all(spells);
  });

  test("finishes although every watch is silent", async () => {
    await survives("silent", ({ watch }) => (watch ? "silent" : undefined));
  });

  test("finishes although every watch is dropped or expired", async () => {
    const expired = '{"type":"ERROR","object":{"kind":"Status","metadata":{},"code":410,"reason":"Expired"}}\n';
    const faults: Fault[] = ["reset", { status: 410 }, { status: 200, body: expired }];
    let count = 0;
    await survives("dropped", ({ watch }) => (watch ? faults[count++ % faults.length] : undefined));
  });

  test("notices the end although its open watch was cut", async () => {
    const held = configMap({ name: "cut", namespace: "default", finalizers: ["example.com/held"] });
    await rig.api.apply(held);
    const proxy = await rig.proxy();
    const running = runEngine(proxy, named(held));
    await until(() => proxy.requests.some(({ watch, status }) => watch && status === 200));
    proxy.dropWatches();
    await rig.api.patch(held, { metadata: { finalizers: [] } });
    assertResult(await running, "done");
  });

  test("reads a list again when its continue token expires", async () => {
    const firstPage = firstAttempts({ status: 200, body: { kind: "List", metadata: { continue: "old" }, items: [] } });
    await survives("expired", (request) => {
      if (request.query.continue === "old") return { status: 410 };
      return request.query.limit ? firstPage(request) : undefined;
    });
  });

  test("ends correctly twice when two run at once", async () => {
    const platform = await installPlatform(rig, "twice");
    const run = async () => {
      assertResult(await platform.tearDown(rig), "done");
      await platform.assertGone();
    };
    await Promise.all([run(), run()]);
  });
});

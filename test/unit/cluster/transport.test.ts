import assert from "node:assert/strict";
import { test } from "node:test";
import { HttpClient } from "../../../provider/cluster/http-client";
import { openCluster } from "../../../provider/cluster/index";
import { configMap } from "../../rig/manifests/basics";
import { FakeClock } from "../../support/fake-clock";
import { worldOf } from "../../support/worlds";

const [KIND] = worldOf(configMap({ name: "any", namespace: "shop" })).kinds;
const KUBECONFIG = JSON.stringify({
  clusters: [{ name: "one", cluster: { server: "https://127.0.0.1:1" } }],
  users: [{ name: "one", user: { token: "token" } }],
  contexts: [{ name: "one", context: { cluster: "one", user: "one" } }],
  "current-context": "one",
});

const answer = (status: number, body: object) => ({ status, headers: {}, text: JSON.stringify(body) });
const EMPTY_LIST = answer(200, { kind: "ConfigMapList", metadata: {}, items: [] });
const failure = (code: string) => Promise.reject(Object.assign(new Error(code), { code }));

/** Lists a kind on the fake clock. Each exchange is answered by `server`, and no socket is opened. */
async function list(t, server: (exchange: { clock: FakeClock; path: string; silenceMs: number }) => unknown) {
  const clock = new FakeClock();
  const { mock } = t.mock.method(HttpClient.prototype, "exchange", async ({ path }, _, { silenceMs }) =>
    server({ clock, path, silenceMs }),
  );
  const cluster = await openCluster({ kubeconfig: KUBECONFIG }, { clock });
  const outcome = await cluster.reader.list(KIND).catch((error) => error);
  cluster.close();
  mock.restore();
  return { outcome, seconds: clock.now() / 1000, requests: mock.callCount() };
}

test("a request outlasts a server that is down for 40 seconds, and goes on within five more", async (t) => {
  const { outcome, seconds } = await list(t, ({ clock }) =>
    clock.now() < 40_000 ? failure("ECONNREFUSED") : EMPTY_LIST,
  );
  assert.deepEqual(outcome.objects, []);
  assert.ok(seconds < 45, `${seconds} s`);
});

for (const [what, server] of Object.entries({
  cuts: () => failure("ECONNRESET"),
  ignores: ({ clock, silenceMs }) => clock.sleep(silenceMs).then(() => failure("ETIMEDOUT")),
  "turns away": () => answer(503, {}),
})) {
  test(`a request backs off, and fails within a minute, when the server ${what} every request`, async (t) => {
    const { outcome, seconds, requests } = await list(t, server);
    assert.equal(outcome.failure, "unreachable");
    assert.ok(seconds >= 45 && seconds < 60 && requests < 60, `${requests} requests in ${seconds} s`);
  });
}

test("a request that is throttled is sent again once its Retry-After has passed, and no sooner", async (t) => {
  const throttled = { ...answer(429, {}), headers: { "retry-after": "3" } };
  const { outcome, seconds, requests } = await list(t, ({ clock }) => (clock.now() === 0 ? throttled : EMPTY_LIST));
  assert.deepEqual([outcome.objects, requests, Math.floor(seconds)], [[], 2, 3]);
});

test("requests that fail alike come back apart, and ever more slowly", async (t) => {
  const lastPauses = new Set<number>();
  for (let n = 0; n < 8; n++) {
    const times: number[] = [];
    await list(t, ({ clock }) => (times.push(clock.now()) <= 5 ? answer(429, {}) : EMPTY_LIST));
    assert.ok(times[1] - times[0] <= 150 && times[5] - times[4] >= 1000, times.join());
    lastPauses.add(times[5] - times[4]);
  }
  assert.ok(lastPauses.size > 1);
});

test("a kind behind a dead conversion webhook fails within ten seconds", async (t) => {
  const status = {
    kind: "Status",
    message: "conversion webhook for acme.io/v1, Kind=Thing failed: connection refused",
  };
  const { outcome, seconds } = await list(t, ({ path }) => (path === "/readyz" ? EMPTY_LIST : answer(500, status)));
  assert.equal(outcome.failure, "webhook");
  assert.ok(seconds < 10, `${seconds} s`);
});

import assert from "node:assert/strict";
import { test } from "node:test";
import { poll, retryOnConflict, within } from "../../../provider/cluster/polling";
import { FakeClock } from "../../support/fake-clock";
import { widget, worldOf } from "../../support/worlds";

test("a poll reads at once, ends within two seconds of a change, and makes its last read at its limit", async () => {
  const until = (ms: number, forMs?: number) => {
    const clock = new FakeClock();
    const read = async () => clock.now();
    return poll(read, (now) => now >= ms, { forMs, clock });
  };
  assert.equal(await until(0), 0);
  const late = await until(100_000);
  assert.ok(late >= 100_000 && late <= 102_000, `${late}`);
  assert.equal(await until(Infinity, 3000), 3000);
});

test("a poll whose first read outlasts its limit reads once more, and no more", async () => {
  const clock = new FakeClock();
  const read = async () => {
    const begunAt = clock.now();
    await clock.sleep(5000);
    return begunAt;
  };
  assert.equal(await poll(read, () => false, { forMs: 3000, clock }), 5000);
});

test("work that is given a limit yields its result or its error, and nothing once the limit has passed", async () => {
  const clock = new FakeClock();
  const taking = (ms: number) => clock.sleep(ms).then(() => "answer");
  assert.deepEqual([await within(5000, taking(1000), clock), clock.now()], ["answer", 1000]);
  assert.deepEqual([await within(5000, taking(9000), clock), clock.now()], [undefined, 6000]);
  await assert.rejects(within(5000, Promise.reject(new Error("refused")), clock), /refused/);
  // Node.js would fire so long a timer at once.
  assert.equal(await within(2 ** 40, new Promise((resolve) => setTimeout(resolve, 20, "answer"))), "answer");
});

test("a write that conflicts is repeated on a fresh read, but never on another object of that name", async () => {
  const [object] = worldOf(widget("one")).objects;
  const resultAfter = (fresh) =>
    retryOnConflict(
      object,
      async () => fresh,
      ({ resourceVersion }) => (resourceVersion === "2" ? "accepted" : "conflict"),
    );
  assert.equal(await resultAfter({ ...object, resourceVersion: "2" }), "accepted");
  assert.equal(await resultAfter({ ...object, resourceVersion: "2", uid: "another" }), "gone");
  assert.equal(await resultAfter(object), "conflict");
});

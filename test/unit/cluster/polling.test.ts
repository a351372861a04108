import assert from "node:assert/strict";
import { test } from "node:test";
import { poll, retryOnConflict } from "../../../provider/cluster/polling";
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

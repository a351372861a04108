import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import path from "node:path";
import { test } from "node:test";
import { promisify } from "node:util";

const entry = path.resolve(__dirname, "../../../../components/sdk/later-resources.ts");

/** The test runner tracks promises itself, so each program runs in a process of its own. */
async function run(body: string): Promise<string[]> {
  const script = `
    const pulumi = require("@pulumi/pulumi");
    const { setTimeout: sleep } = require("timers/promises");
    const { transformLaterResources } = require(${JSON.stringify(entry)});
    pulumi.runtime.setMocks({ newResource: () => ({ state: {} }), call: () => ({}) }).then(() => setImmediate(() => {
      const parent = new pulumi.ComponentResource("test:index:Parent", "parent");
      const declare = (name) => new pulumi.ComponentResource("test:index:Child", name, {}, { parent });
      const call = () => transformLaterResources(parent, ({ name }, isAfterCall) => console.log(name, isAfterCall));
      // A promise's callback has an id only while something tracks promises.
      const isTracking = () => Promise.resolve().then(() => require("async_hooks").executionAsyncId() > 0);
      const untracked = async () => { do await sleep(10); while (await isTracking()); };
      ${body}
    }));`;
  const { stdout } = await promisify(execFile)(process.execPath, ["--import", "tsx", "-e", script], {
    timeout: 90_000,
  });
  return stdout.trim().split("\n");
}

test("promises are tracked until all that follows the call has run, and again from the next call on", async () => {
  const lines = await run(`
    const slow = require("fs/promises").readFile(${JSON.stringify(entry)}).then(() => sleep(200));
    slow.then(() => declare("earlier"));
    slow.then(untracked).then(async () => {
      const slower = sleep(200);
      transformLaterResources(parent, ({ name }, isAfterCall) => console.log(name, isAfterCall, "second"));
      await slower;
      declare("last");
    });
    call();
    slow.then(() => declare("later"));`);
  assert.deepEqual(lines, ["earlier false", "later true", "last false", "last true second"]);
});

test("a timer that fires again still comes after the call", async () => {
  const lines = await run(`
    call();
    let count = 0;
    const timer = setInterval(() => ++count === 3 && (declare("third"), clearInterval(timer)), 100);`);
  assert.deepEqual(lines, ["third true"]);
});

test("a function that was already awaiting does not come after a call that follows an await", async () => {
  const lines = await run(`
    sleep(1).then(async () => {
      void (async () => { await sleep(20); declare("earlier"); })();
      call();
      await sleep(100);
      declare("later");
    });`);
  assert.deepEqual(lines.sort(), ["earlier false", "later true"]);
});

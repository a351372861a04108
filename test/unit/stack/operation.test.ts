import fc from "fast-check";
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { test } from "node:test";
import { fromPs, isAlive, isZombie, readProcess, splitWindowsLine } from "../../../provider/host/process-table";
import { findCli } from "../../../provider/host/pulumi-cli";
import { operationOf } from "../../../provider/stack/operation";

const exact = (args, env = {}) => operationOf({ args, joined: false }, env);
const joined = (args) => operationOf({ args: args.join(" ").split(/\s+/).filter(Boolean), joined: true }, {});
const drains = ({ kind, whole }) => kind === "destroy" && whole;

test("a whole destroy is recognised however it is spelled", () => {
  for (const line of [
    "destroy",
    "down -y",
    "dn -yf",
    "destroy -ys dev",
    "destroy -sdev -m up",
    "-C dir destroy",
    "--cwd=up --non-interactive -v 3 destroy",
    "-s dev destroy --refresh --continue-on-error",
    "destroy --exclude-protected=false",
    "destroy --override-env base=other",
    "destroy --yes --skip-preview --exec-kind auto.local --event-log /tmp/x --stack dev --non-interactive",
  ]) {
    assert.ok(drains(exact(line.split(" "))), line);
  }
});

test("a destroy that is narrowed by a flag or a variable is partial", () => {
  for (const line of ["-t urn", "-yt urn", "-turn", "--target=urn", "-x urn", "--exclude urn", "--exclude-protected"]) {
    const { kind, whole } = exact(["destroy", ...line.split(" ")]);
    assert.deepEqual({ kind, whole }, { kind: "destroy", whole: false }, line);
  }
  for (const name of ["TARGET", "EXCLUDE", "EXCLUDE_PROTECTED"]) {
    assert.equal(exact(["destroy"], { [`PULUMI_OPTION_${name}`]: "1" }).whole, false, name);
  }
  assert.ok(drains(exact(["destroy"], { PULUMI_OPTION_EXCLUDE_PROTECTED: "false" })));
});

test("the word destroy as a flag's value does not make a destroy", () => {
  for (const line of ["up -m destroy", "-m destroy up", "-C destroy up", "up -ys destroy", "up destroy"]) {
    assert.equal(exact(line.split(" ")).kind, "up", line);
  }
});

test("whatever cannot be parsed is not a whole destroy", () => {
  // The CLI runs the last two as `up`.
  for (const line of [
    "destroy --only-some",
    "destroy -Z",
    "destroy x",
    "destroy -s",
    "-ym up destroy",
    "-y -s up destroy",
  ]) {
    assert.equal(exact(line.split(" ")).kind, "unknown", line);
  }
  assert.equal(operationOf(undefined, {}).kind, "unknown");
});

test("the stack's name is kept when another flag is unknown", () => {
  for (const line of [
    "destroy --new -s prod",
    "destroy -s prod --new",
    "--new x destroy --stack=prod",
    "up -Z 3 -ys prod",
  ])
    assert.equal(exact(line.split(" ")).stack, "prod", line);
});

test("an update is whole only if no successor can go unseen", () => {
  for (const line of [
    "--refresh --replace urn",
    "--plan p.json",
    "--strict",
    "--show-policy-exceptions",
    "--attach-debugger",
  ]) {
    assert.equal(exact(["up", ...line.split(" ")]).whole, true, line);
  }
  for (const flag of ["--continue-on-error", "--target=urn", "--target-replace=urn", "-xurn", "--only-some"]) {
    assert.equal(exact(["up", flag]).whole, false, flag);
  }
  assert.equal(exact(["up"], { PULUMI_CONTINUE_ON_ERROR: "true" }).whole, false);
});

test("the replayed command keeps what it acts on, and drops values that may be secret", () => {
  assert.deepEqual(
    exact(["-C", "my dir", "dn", "-yfs", "dev", "-c", "token=hunter2", "-t", "urn", "--remove"]).replay,
    ["pulumi", "destroy", "--cwd=my dir", "--yes", "--skip-preview", "--stack=dev", "--target=urn"],
  );
  assert.deepEqual(exact(["up", "--target-replace", "urn"]).replay, ["pulumi", "up", "--target=urn"]);
  assert.deepEqual(exact(["up", "--plan", "p.json"]).replay, ["pulumi", "up", "--plan=p.json"]);
  assert.equal(exact(["up", "--only-some"]).replay, undefined);
});

test("a joined command line allows a message with spaces", () => {
  assert.ok(drains(joined(["destroy", "-m", "clean up the stack", "--yes"])));
});

test("joining a command line never turns another operation into a whole destroy", () => {
  const word = fc.constantFrom("destroy", "up", "-m", "-s", "-y", "a", "");
  const value = fc.array(word, { maxLength: 3 }).map((words) => words.join(" "));
  const valued = fc.tuple(fc.constantFrom("-m", "-C", "--stack", "-t"), value);
  const flags = fc.array(fc.oneof(valued, fc.constant(["--exclude-protected"])), { maxLength: 3 });
  fc.assert(
    fc.property(flags, fc.constantFrom("up", "destroy"), flags, (before, subcommand, after) => {
      const args = [...before.flat(), subcommand, ...after.flat()];
      assert.ok(!drains(joined(args)) || drains(exact(args)));
    }),
    { seed: 1, numRuns: 20_000 },
  );
});

test("a Windows command line is split at unquoted spaces, or not at all", () => {
  assert.deepEqual(splitWindowsLine('"C:\\Program Files\\pulumi.exe" up -m "a destroy"'), [
    "C:\\Program Files\\pulumi.exe",
    "up",
    "-m",
    "a destroy",
  ]);
  assert.deepEqual(splitWindowsLine('pulumi -m "a\\" destroy" up'), ["pulumi"]);
});

test("the CLI is the nearest pulumi ancestor, and never one beyond another Pulumi program", () => {
  const find = (...programs) =>
    findCli(0, (pid) => programs[pid] && { pid, parent: pid + 1, program: programs[pid], args: [], joined: false })
      ?.pid;
  assert.equal(find("/bin/sh", "/opt/bin/pulumi", "pulumi"), 1);
  assert.equal(find("cmd.exe", "C:\\bin\\Pulumi.EXE"), 1);
  assert.equal(find("/bin/sh", "renamed", "pulumi-resource-command", "pulumi"), undefined);
  assert.equal(find("/bin/sh"), undefined);
});

test("a process is read with its parent, and a zombie is gone", { skip: process.platform !== "linux" }, async (t) => {
  // `sleep` never reaps the child that it inherits from the shell.
  const parent = spawn("sh", ["-c", "sleep 60 & echo $!; exec sleep 61"]);
  t.after(() => parent.kill());
  const pid = Number(String(await once(parent.stdout, "data")));
  while (readProcess(pid)?.program !== "sleep" || readProcess(parent.pid)?.program !== "sleep")
    await new Promise(setImmediate);
  const entry = { pid, parent: parent.pid, program: "sleep", args: ["60"] };
  assert.deepEqual(readProcess(pid), { ...entry, joined: false });
  assert.deepEqual(fromPs(pid), { ...entry, joined: true });
  assert.deepEqual([isAlive(pid), isZombie(pid)], [true, false]);

  process.kill(pid, "SIGKILL");
  while (!isZombie(pid)) await new Promise(setImmediate);
  assert.doesNotThrow(() => process.kill(pid, 0));
  assert.equal(isAlive(pid), false);
});

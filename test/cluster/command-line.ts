import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { checkout, configMap, namespace, type Rig } from "../rig";

/** Runs the built command as a user does: by name, from a shell. */
export function commandLine(rig: Rig) {
  let searchPath;
  let terminals = 0;

  function install() {
    const folder = fs.mkdtempSync(path.join(rig.dir, "bin-"));
    const { bin } = JSON.parse(fs.readFileSync(path.join(checkout, "package.json"), "utf8"));
    for (const [name, file] of Object.entries<string>(bin)) {
      fs.chmodSync(path.join(checkout, file), 0o755);
      fs.symlinkSync(path.join(checkout, file), path.join(folder, name));
    }
    return [folder, path.dirname(process.execPath), rig.env().PATH].join(path.delimiter);
  }

  function shell(line: string, { env = {}, input = undefined } = {}) {
    searchPath ??= install();
    return rig.run("sh", ["-c", line], { env: { PATH: searchPath, ...env }, input });
  }

  /** With no terminal. `exec` lets a signal and the exit code be the command's own. */
  function cli(args: string, options?) {
    return shell(`exec k8s-teardown ${args}`, options);
  }

  async function json(args: string, options?) {
    const { code, stdout, output } = await cli(`${args} -o json`, options);
    assert.match(stdout, /^\{/, output);
    return { ...JSON.parse(stdout), exitCode: code };
  }

  /** On a terminal of 80 columns, at which `type` types. */
  function terminal(line: string, env = {}) {
    const keyboard = path.join(rig.dir, `keyboard-${++terminals}`);
    execFileSync("mkfifo", [keyboard]);
    const keys = fs.openSync(keyboard, "r+");
    const script =
      process.platform === "darwin" ? 'script -q /dev/null sh -c "$LINE"' : 'script -qec "$LINE" /dev/null';
    const LINE = `stty cols 80 rows 24; exec ${line}`;
    // Not by `exec`: script would inherit the rig's tether as a child, and wait for it.
    const command = shell(`${script} < "$KEYS"; exit $?`, {
      env: { LINE, KEYS: keyboard, TERM: "xterm-256color", ...env },
    });
    void command.finally(() => fs.closeSync(keys));
    return Object.assign(command, { type: (text) => fs.writeSync(keys, text) });
  }

  /** Runs a printed command as it was printed, agreeing if it asks. */
  async function follow(line: string) {
    const command = line.startsWith("kubectl") ? shell(line) : terminal(line);
    if ("type" in command) (command.type as (text) => void)("y\n");
    const { code, output } = await command;
    assert.equal(code, 0, `${line}\n${output}`);
    return output;
  }

  /** A namespace with a ConfigMap that a finalizer holds until `release`, and a bystander. */
  async function held(home) {
    const object = configMap({ name: "held", namespace: home, finalizers: ["test.example.com/hold"] });
    const bystander = configMap({ name: "bystander", namespace: home });
    await rig.api.apply(namespace(home), object, bystander);
    return { object, bystander, release: () => rig.api.patch(object, { metadata: { finalizers: null } }) };
  }

  return { shell, cli, json, terminal, follow, held };
}

/** The first printed command that matches. */
export function printedCommand(output: string, pattern: RegExp): string {
  const commands = output.match(/(?<=^ {2,})(kubectl|k8s-teardown) .*/gm) ?? [];
  const command = commands.find((each) => pattern.test(each));
  assert.ok(command, `No command matches ${pattern} in:\n${output}`);
  return command;
}

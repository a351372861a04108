import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { describe, test } from "node:test";
import { useRig } from "../rig";
import { startRelay } from "../cluster/tunnels";
import { kubeconfigOf, selfSigned, serve } from "../support/connections";
import { fails, succeeds } from "./declared";
import { guardsOnly, stubNames } from "./guard-support";

const rig = useRig({ node: false });

describe("a destroy", { concurrency: true }, () => {
  test("gives three guards of an unreachable cluster one command, which forgets no cluster that answers", async (t) => {
    const [gateway, impostor] = [await rig.proxy(), await serve(t, () => {}, selfSigned(rig, "impostor"))];
    const address = await startRelay(t, gateway.server);
    const kubeconfig = kubeconfigOf(rig, { cluster: { server: `https://${address.address}` } });
    const guards = `for (const name of ["a", "b", "c"])
      new teardown.LoadBalancerGuard(name, { kubeconfig: process.env.KUBECONFIG_TEXT });`;
    const project = await guardsOnly(rig, guards, { KUBECONFIG_TEXT: kubeconfig });
    await project.up();

    gateway.hook = () => "reset";
    const output = await fails(project.destroy(["--continue-on-error"]));
    const commands = output.match(/(?<=^\s+)(\w+=\S+ )*pulumi destroy.*/gm);
    assert.ok(commands.length >= 3, output);
    assert.equal(new Set(commands).size, 1, output);
    assert.match(commands[0], /^PULUMI_K8S_DELETE_UNREACHABLE=true /);

    address.server = impostor.url;
    assert.match(await fails(project.shell(commands[0])), /does not trust its certificate/);
    assert.deepEqual(stubNames(project), ["a", "b", "c"]);

    address.server = gateway.server;
    await succeeds(project.shell(commands[0]));
    assert.deepEqual(project.resources(), []);
  });

  test("with an expired token says that --run-program does not renew it, and that an up does", async () => {
    const gateway = await rig.proxy();
    const file = path.join(rig.dir, "issued");
    const issue = (token) => {
      gateway.hook = ({ headers }) => {
        if (headers.authorization === `Bearer ${token}`) headers.authorization = `Bearer ${rig.token}`;
      };
      fs.writeFileSync(file, kubeconfigOf(gateway, { user: { token } }));
    };
    const guard = `new teardown.LoadBalancerGuard("g", { kubeconfig: require("fs").readFileSync(process.env.ISSUED, "utf8") });`;
    const project = await guardsOnly(rig, guard, { ISSUED: file });
    issue("first");
    await project.up();
    issue("second");
    assert.match(await fails(project.destroy(["--run-program"])), /even with --run-program.*run `pulumi up` first/);
    await project.up();
    await succeeds(project.destroy());
  });

  test("shows what a credential plugin tells the user", async () => {
    const file = path.join(rig.dir, "message");
    fs.writeFileSync(file, "");
    const credential = JSON.stringify({ kind: "ExecCredential", status: { token: rig.token } });
    const args = ["-c", 'cat "$0" >&2; test ! -s "$0" && echo "$1"', file, credential];
    const user = { exec: { apiVersion: "client.authentication.k8s.io/v1", command: "sh", args } };
    const guard = `new teardown.LoadBalancerGuard("g", { kubeconfig: process.env.KUBECONFIG_TEXT });`;
    const project = await guardsOnly(rig, guard, { KUBECONFIG_TEXT: kubeconfigOf(rig, { user }) });
    await project.up();
    fs.writeFileSync(file, "The SSO session has expired.\n");
    assert.match(await fails(project.destroy()), /The SSO session has expired/);
  });
});

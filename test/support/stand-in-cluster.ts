// A cloud whose resources do what their inputs say, for the tests of a ClusterGuard's cluster.
import fs from "node:fs";
import path from "node:path";
import { untilReached } from "../pulumi/declared";
import { loadBalancerService, until, type Command, type Project, type ProjectOptions, type Rig } from "../rig";

/** A new `version` replaces the resource. Its outputs repeat its inputs. A refresh drops it once the file `gone` exists. */
const PROVIDER = `const fs = require("fs");
  const error = (message) => Object.assign(new Error(message), { stack: "" });
  exports.handler = () => ({
    async create(inputs) {
      if (!inputs.fails) return { id: inputs.name + (inputs.version ?? ""), outs: inputs };
      // A create that fails at once would cancel the others before they begin.
      while (!fs.existsSync("fail-now")) await new Promise((resolve) => setTimeout(resolve, 100));
      throw error("no capacity");
    },
    async diff(id, olds, news) {
      const replaces = olds.version === news.version ? [] : ["version"];
      const changes = replaces.length > 0 || olds.deletionProtection !== news.deletionProtection;
      return { changes, replaces, deleteBeforeReplace: news.deletesFirst };
    },
    update: async (id, olds, news) => ({ outs: news }),
    read: async (id, props) => (fs.existsSync("gone") ? {} : { id, props }),
    delete: async (id) => fs.appendFileSync("deleted", id + " "),
  });`;

/** The body has `cloud(name, inputs, options, kind)`. `at.NAME` gives the inputs `endpoint` and `kubeconfig` of a cluster. */
const standInProgram = (body: string) => `
  const pulumi = require("@pulumi/pulumi");
  const teardown = require("pulumi-kubernetes-teardown");
  const at = require("./data.json");
  const cloud = (name, inputs, options, kind = "Thing") => new pulumi.CustomResource(
    "pulumi-nodejs:dynamic/cloud:" + kind, name, { __provider: ${JSON.stringify(PROVIDER)}, name, ...inputs },
    { additionalSecretOutputs: ["kubeconfig"], ...options });
  ${body}`;

export async function standInProject(
  rig: Rig,
  clusters: Record<string, { server: string; kubeconfig: string }>,
  body: string,
  options: ProjectOptions = {},
) {
  const entries = Object.entries(clusters).map(([name, { server, kubeconfig }]) => [
    name,
    { endpoint: server, kubeconfig },
  ]);
  const data = Object.fromEntries(entries);
  const project = await rig.project({ program: standInProgram(body), data, kubernetesProvider: false, ...options });
  const log = path.join(project.dir, "deleted");
  return Object.assign(project, {
    /** The ids of the cloud's resources that Pulumi has deleted, in order. */
    deleted: () => (fs.existsSync(log) ? fs.readFileSync(log, "utf8").trim().split(" ") : []),
    declare: (source: string) => project.setProgram(standInProgram(source)),
    urnOf: (name: string) => project.resources().find(({ urn }) => urn.endsWith(`::${name}`)).urn,
  });
}

/** Removes the block on creation that an earlier drain has left, and waits until the API server has noticed. */
export async function liftBlock(rig: Rig): Promise<void> {
  await rig.run("kubectl", ["delete", "validatingadmissionpolicybinding,validatingadmissionpolicy", "--all"]);
  const probe = loadBalancerService({ name: "probe", namespace: "default" });
  await until(() =>
    rig.api.request("POST", "/api/v1/namespaces/default/services?dryRun=All", probe).catch(() => false),
  );
}

/** For an update that is still running, whose checkpoint may be half written. */
export function untilBackstopIn(project: Project, update: Command) {
  return untilReached(update, () => {
    try {
      return project.resources().some(({ custom, type }) => custom && type.endsWith("Backstop"));
    } catch {
      return false;
    }
  });
}

/** Installs a controller, and returns a function that makes sure of one load balancer and returns its Service. */
export async function balancersIn(rig: Rig) {
  const controller = await rig.install(rig.loadBalancerController({ name: "balancers", namespace: "kube-system" }));
  const service = loadBalancerService({ name: "web", namespace: "default", className: controller.loadBalancerClass });
  return async () => {
    await liftBlock(rig);
    await rig.api.apply(service);
    await until(() => controller.entries("load-balancer").length === 1);
    return service;
  };
}

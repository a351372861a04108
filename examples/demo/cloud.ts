// Stand-ins for a cloud's resources. `npm run demo` serves their API, which refuses to delete them while they are in use.
import * as pulumi from "@pulumi/pulumi";

async function call(method: string, path: string): Promise<string> {
  const cloud = process.env.DEMO_CLOUD;
  if (!cloud) throw new Error("This program needs its stand-in cloud. Run it with `npm run demo`.");
  const response = await fetch(cloud + path, { method });
  const text = await response.text();
  if (!response.ok) throw Object.assign(new Error(`${path} cannot be deleted. ${text}`), { stack: "" });
  return text;
}

const provider: pulumi.dynamic.ResourceProvider = {
  create: async ({ path }) => ({ id: path, outs: { kubeconfig: await call("PUT", path) } }),
  diff: async () => ({ changes: false }),
  delete: async (path) => void (await call("DELETE", path)),
};

class CloudResource extends pulumi.dynamic.Resource {
  constructor(name: string, args: Record<string, pulumi.Input<string>> = {}, opts?: pulumi.CustomResourceOptions) {
    const type = new.target.name;
    const inputs = { ...args, path: `/${type}/${name}`, kubeconfig: undefined };
    super(provider, name, inputs, { ...opts, additionalSecretOutputs: ["kubeconfig"] }, "cloud", type);
  }
}

export class Network extends CloudResource {}
export class NodeGroup extends CloudResource {}
export class Cluster extends CloudResource {
  declare readonly kubeconfig: pulumi.Output<string>;
}

import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { nameFor, scratchModule, SNAPSHOT_CLIENT } from "../real/programs";
import { install, onPath, step } from "../tool-cache";

/** Each controller's Go module. It holds the chart too, so nothing of theirs is kept in this repository. */
const CONTROLLERS = {
  "aws-load-balancer-controller": {
    module: "sigs.k8s.io/aws-load-balancer-controller/v3@v3.5.0",
    main: "",
    charts: "helm",
  },
  "aws-ebs-csi-driver": { module: "github.com/kubernetes-sigs/aws-ebs-csi-driver@v1.63.0", main: "/cmd" },
  karpenter: { module: "github.com/aws/karpenter-provider-aws@v1.14.1", main: "/cmd/controller" },
  "aws-cloud-controller-manager": {
    module: "k8s.io/cloud-provider-aws@v1.36.2",
    main: "/cmd/aws-cloud-controller-manager",
  },
  "external-dns": { module: "sigs.k8s.io/external-dns@v0.21.0", main: "" },
};

export type ControllerName = keyof typeof CONTROLLERS;

// Karpenter's AWS provider names an untagged commit of this module, and compiles against the release of its own number.
const KARPENTER_CORE = "sigs.k8s.io/karpenter@v1.14.1";
const PYTHON_PACKAGES = ["moto[server]==5.2.7", "awscli"];

/** A folder with the five controllers in `bin`, their charts in `charts`, and the Gateway API's CRDs in `gateway-api`. */
export async function awsPrograms(): Promise<string> {
  const name = nameFor("aws-controllers", JSON.stringify([CONTROLLERS, KARPENTER_CORE, SNAPSHOT_CLIENT]));
  return path.resolve(await install(name, "external-dns", build), "../..");
}

/** The path of a Python that has moto and the AWS CLI. */
export function emulatorPython(): Promise<string> {
  return install(nameFor("aws-emulator", PYTHON_PACKAGES.join()), "python", async (prefix) => {
    if (!onPath("python3")) throw new Error("Install Python 3: the emulated AWS is written in it.");
    await step("python3", ["-m", "venv", prefix]);
    await step(path.join(prefix, "bin/python"), ["-m", "pip", "install", "-q", "--no-compile", ...PYTHON_PACKAGES]);
  });
}

async function build(prefix: string): Promise<void> {
  const { folder, go, compile } = await scratchModule(prefix);
  const mains = Object.values(CONTROLLERS).map(({ module, main }) => module.replace("@", `${main}@`));
  for (const module of [SNAPSHOT_CLIENT, KARPENTER_CORE]) await go("get", module);
  for (const main of mains) await go("get", "-tool", main);
  await compile(mains);
  fs.renameSync(path.join(prefix, "bin/cmd"), path.join(prefix, "bin/aws-ebs-csi-driver"));
  fs.renameSync(path.join(prefix, "bin/controller"), path.join(prefix, "bin/karpenter"));

  async function copy(module: string, from: string, to: string): Promise<void> {
    const root = execFileSync("go", ["-C", folder, "list", "-m", "-f", "{{.Dir}}", module.split("@")[0]!]);
    await step("cp", ["-R", path.join(String(root).trim(), from), path.join(prefix, to)]);
    // Go's module cache is read-only.
    await step("chmod", ["-R", "u+w", path.join(prefix, to)]);
  }
  fs.mkdirSync(path.join(prefix, "charts"));
  for (const [name, { module, charts = "charts" }] of Object.entries<Record<string, string>>(CONTROLLERS)) {
    await copy(module, `${charts}/${name}`, `charts/${name}`);
  }
  await copy(CONTROLLERS.karpenter.module, "pkg/apis/crds", "charts/karpenter/crds");
  await copy("sigs.k8s.io/gateway-api", "config/crd/standard", "gateway-api");
}

import { createHash } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { install, onPath, step } from "../tool-cache";

const CONTROLLERS = [
  "github.com/kubernetes-csi/external-attacher/v4/cmd/csi-attacher@v4.12.0",
  "github.com/kubernetes-csi/external-provisioner/v6/cmd/csi-provisioner@v6.3.0",
  "github.com/ray-project/kuberay/ray-operator@v1.7.0",
  "github.com/kubernetes-csi/external-snapshotter/v8/cmd/csi-snapshotter@v8.6.0",
  "github.com/kubernetes-csi/external-snapshotter/v8/cmd/snapshot-controller@v8.6.0",
  "github.com/fluxcd/kustomize-controller@v1.9.0",
];

// A module's own `replace` lines do not apply when another module builds it, so these two are repeated here.
// Left alone, Go takes a newer snapshot client, whose client-go KubeRay cannot use, and a go-digest without BLAKE3.
export const SNAPSHOT_CLIENT = "github.com/kubernetes-csi/external-snapshotter/client/v8@v8.6.0";
const DIGEST = "github.com/opencontainers/go-digest";
const DIGEST_VERSION = "v1.0.1-0.20220411205349-bde1400a84be";

/** The folder that holds the real controllers and the rig's `csi-plugin`. One Go module builds them all. */
export async function realPrograms(): Promise<string> {
  const plugin = fs.readFileSync(path.join(__dirname, "csi-plugin/main.go"), "utf8");
  const recipe = [...CONTROLLERS, SNAPSHOT_CLIENT, DIGEST_VERSION, plugin].join("\n");
  return path.dirname(await install(nameFor("controllers", recipe), "csi-plugin", (prefix) => build(prefix, plugin)));
}

/** A folder in the tool cache that changes with the recipe. */
export function nameFor(tool: string, recipe: string): string {
  return `${tool}-${createHash("sha256").update(recipe).digest("hex").slice(0, 8)}`;
}

/** Starts an empty Go module under the prefix, from which programs are built into its `bin`. */
export async function scratchModule(prefix: string) {
  if (!onPath("go")) throw new Error("Install Go: the tests build the real controllers from source.");
  console.error("  building the real controllers from source, which takes 5 to 10 minutes on two cores");
  const folder = path.join(prefix, "module");
  fs.mkdirSync(folder, { recursive: true });
  const go = (...args: string[]) => step("go", ["-C", folder, ...args], { CGO_ENABLED: "0", GOGC: "300" });
  await go("mod", "init", "scratch");
  // Without optimization and debug information, the build takes far less time.
  const flags = ["-mod=mod", "-trimpath", "-gcflags=all=-N -l -dwarf=false", "-ldflags=-s -w"];
  const compile = (mains: string[]) =>
    go("build", ...flags, "-o", path.join(prefix, "bin") + path.sep, ...mains.map((main) => main.split("@")[0]!));
  return { folder, go, compile };
}

async function build(prefix: string, plugin: string): Promise<void> {
  const { folder, go, compile } = await scratchModule(prefix);
  await go("get", SNAPSHOT_CLIENT);
  await go("mod", "edit", "-replace", `${DIGEST}=${DIGEST}@${DIGEST_VERSION}`);
  for (const controller of CONTROLLERS) await go("get", "-tool", controller);
  fs.mkdirSync(path.join(folder, "csi-plugin"));
  fs.writeFileSync(path.join(folder, "csi-plugin/main.go"), plugin);
  await compile([...CONTROLLERS, "./csi-plugin"]);
}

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
const SNAPSHOT_CLIENT = "github.com/kubernetes-csi/external-snapshotter/client/v8@v8.6.0";
const DIGEST = "github.com/opencontainers/go-digest";
const DIGEST_VERSION = "v1.0.1-0.20220411205349-bde1400a84be";

/** The folder that holds the real controllers and the rig's `csi-plugin`. One Go module builds them all. */
export async function realPrograms(): Promise<string> {
  const plugin = fs.readFileSync(path.join(__dirname, "csi-plugin/main.go"), "utf8");
  const recipe = [...CONTROLLERS, SNAPSHOT_CLIENT, DIGEST_VERSION, plugin].join("\n");
  const name = `controllers-${createHash("sha256").update(recipe).digest("hex").slice(0, 8)}`;
  return path.dirname(await install(name, "csi-plugin", (prefix) => build(prefix, plugin)));
}

async function build(prefix: string, plugin: string): Promise<void> {
  if (!onPath("go")) throw new Error("Install Go: the tests in test/real build their controllers from source.");
  console.error("  building the real controllers from source, which takes 5 to 10 minutes on two cores");
  const module = path.join(prefix, "module");
  fs.mkdirSync(path.join(module, "csi-plugin"), { recursive: true });
  const go = (...args: string[]) => step("go", ["-C", module, ...args], { CGO_ENABLED: "0", GOGC: "300" });
  await go("mod", "init", "scratch");
  await go("get", SNAPSHOT_CLIENT);
  await go("mod", "edit", "-replace", `${DIGEST}=${DIGEST}@${DIGEST_VERSION}`);
  for (const controller of CONTROLLERS) await go("get", "-tool", controller);
  fs.writeFileSync(path.join(module, "csi-plugin/main.go"), plugin);
  // Without optimization and debug information, the build takes far less time.
  const flags = ["-mod=mod", "-trimpath", "-gcflags=all=-N -l -dwarf=false", "-ldflags=-s -w"];
  const mains = CONTROLLERS.map((controller) => controller.split("@")[0]!);
  await go("build", ...flags, "-o", path.join(prefix, "bin") + path.sep, ...mains, "./csi-plugin");
}

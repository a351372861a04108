import fs from "node:fs";
import path from "node:path";
import { cached, install, onPath, step } from "./tool-cache";

export const checkout = path.resolve(__dirname, "../..");

const KUBERNETES_VERSIONS = ["1.29.4", "1.34.3"];
const PULUMI_VERSIONS = ["3.125.0", "3.277.0"];
const PROVIDER_VERSION = "4.24.1";
const PROVIDER_MODULE = "github.com/pulumi/pulumi-kubernetes/provider/v4";
const PROVIDER_COMMIT = "v4.0.0-20260115033456-f47bc2d6f199";
const PYTHON_SDKS = ["pulumi==3.272.0", "pulumi-kubernetes==4.34.2", "setuptools==80.9.0"];
const YAML_HOST = "github.com/pulumi/pulumi-yaml/cmd/pulumi-language-yaml";
const YAML_VERSION = "1.25.0";
const SERVERS = ["etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler"];

/** The folders that hold the control plane, kubectl and helm, to go first on PATH. None if PATH has them already. */
export async function kubernetesPath(): Promise<string[]> {
  const forced = process.env.RIG_KUBERNETES;
  const version = fullVersion("RIG_KUBERNETES", forced || "1.34", KUBERNETES_VERSIONS);
  const name = `kubernetes-${version}`;
  if (!forced && !cached(name, "kube-apiserver") && SERVERS.every(onPath)) return [];
  const packages = [`kubernetes-server=${version}`, `kubernetes-client=${version}`, "etcd", "kubernetes-helm"];
  return [path.dirname(await install(name, "kube-apiserver", (prefix) => conda(prefix, packages)))];
}

/** The Pulumi CLI's path. */
export async function pulumiCli(preferred = "3.277"): Promise<string> {
  const forced = process.env.RIG_PULUMI;
  const version = fullVersion("RIG_PULUMI", forced || preferred, PULUMI_VERSIONS);
  const name = `pulumi-${version}`;
  const own = !forced && !cached(name, "pulumi") && onPath("pulumi");
  if (own) return fs.realpathSync(own);
  return install(name, "pulumi", async (prefix) => {
    if (version === "3.125.0") return conda(prefix, [`pulumi-core=${version}`]);
    const main = "github.com/pulumi/pulumi/pkg/v3/cmd/pulumi";
    const stamp = `-X github.com/pulumi/pulumi/sdk/v3/go/common/version.Version=v${version}`;
    await goBuild(prefix, "pulumi", { get: ["-tool", `${main}@v${version}`], main, ldflags: stamp });
  });
}

/** The path of Pulumi's Kubernetes provider. */
export async function kubernetesProvider(): Promise<string> {
  const program = "pulumi-resource-kubernetes";
  const name = `pulumi-kubernetes-${PROVIDER_VERSION}`;
  const found = cached(name, program) ?? onPath(program);
  if (found) return found;
  return install(name, program, async (prefix) => {
    // Only an official install has a language host, and it can download the provider.
    if (onPath("pulumi") && onPath("pulumi-language-nodejs")) {
      await step("pulumi", ["plugin", "install", "resource", "kubernetes", PROVIDER_VERSION], { PULUMI_HOME: prefix });
      return fs.renameSync(path.join(prefix, `plugins/resource-kubernetes-v${PROVIDER_VERSION}`), `${prefix}/bin`);
    }
    // The provider's own main package needs generated files that its module lacks.
    const source = `package main
import "${PROVIDER_MODULE}/pkg/provider"
func main() { provider.Serve("kubernetes", "${PROVIDER_VERSION}", []byte("{}"), []byte("{}")) }
`;
    await goBuild(prefix, program, { get: [`${PROVIDER_MODULE}@${PROVIDER_COMMIT}`], main: ".", source });
  });
}

/** The path of Pulumi's Python language host. */
export async function pythonHost(): Promise<string> {
  const program = "pulumi-language-python";
  const name = "pulumi-python-3.125.0";
  const found = cached(name, program) ?? onPath(program);
  return found ?? install(name, program, (prefix) => conda(prefix, ["--no-deps", "pulumi-sdk-python=3.125.0"]));
}

/** The path of a Python that has the SDKs of Pulumi and of its Kubernetes provider. */
export function python(): Promise<string> {
  return install(`python-${PYTHON_SDKS[0]!.replace("==", "-")}`, "python", async (prefix) => {
    if (!onPath("python3")) throw new Error("Install Python 3: the plugin's tests run Python programs.");
    await step("python3", ["-m", "venv", prefix]);
    // Programs import a small part of the Kubernetes SDK, so compiling all of it would be wasted.
    await step(path.join(prefix, "bin/python"), ["-m", "pip", "install", "--quiet", "--no-compile", ...PYTHON_SDKS]);
  });
}

/** The path of Pulumi's YAML language host. */
export async function yamlHost(): Promise<string> {
  const program = path.basename(YAML_HOST);
  const name = `pulumi-yaml-${YAML_VERSION}`;
  const found = cached(name, program) ?? onPath(program);
  if (found) return found;
  const sibling = path.resolve(await kubernetesProvider(), "../../module");
  return install(name, program, (prefix) =>
    goBuild(prefix, program, { get: ["-tool", `${YAML_HOST}@v${YAML_VERSION}`], main: YAML_HOST, sibling }),
  );
}

/** The path of Node.js in this major version. Its folder has npm too. */
export async function nodeJs(major: number): Promise<string> {
  if (parseInt(process.versions.node) === major) return process.execPath;
  return install(`node-${major}`, "node", async (prefix) => {
    // The environment has an openssl too, which stops working once it is moved and so must stay off PATH.
    await conda(path.join(prefix, "env"), [`nodejs=${major}`]);
    fs.mkdirSync(path.join(prefix, "bin"));
    for (const name of ["node", "npm", "npx"]) fs.symlinkSync(`../env/bin/${name}`, path.join(prefix, "bin", name));
  });
}

function fullVersion(variable: string, wanted: string, known: string[]): string {
  const version = known.find((candidate) => `${candidate}.`.startsWith(`${wanted}.`) && wanted.includes("."));
  if (!version) throw new Error(`${variable} is "${wanted}", but must be one of ${known.join(", ")}.`);
  return version;
}

function conda(prefix: string, packages: string[]): Promise<void> {
  if (!onPath("micromamba")) {
    throw new Error(`Install micromamba, or put the programs of these packages on PATH: ${packages.join(" ")}`);
  }
  return step("micromamba", ["create", "-y", "-q", "-p", prefix, "-c", "conda-forge", ...packages]);
}

interface GoBuild {
  get: string[];
  main: string;
  ldflags?: string;
  source?: string;
  /** The module of an earlier build. Keeping its versions lets Go reuse what it compiled then. */
  sibling?: string;
}

async function goBuild(prefix: string, program: string, build: GoBuild): Promise<void> {
  const { get, main, ldflags = "", source, sibling } = build;
  if (!onPath("go")) throw new Error(`Install Go or the official Pulumi CLI: the tests need ${program}.`);
  console.error(`  building ${program} from source, which takes up to 10 minutes on two cores`);
  const module = path.join(prefix, "module");
  fs.mkdirSync(module, { recursive: true });
  if (source) fs.writeFileSync(path.join(module, "main.go"), source);
  const go = (...args: string[]) => step("go", ["-C", module, ...args], { CGO_ENABLED: "0" });
  if (sibling && fs.existsSync(sibling)) {
    for (const file of ["go.mod", "go.sum"]) fs.copyFileSync(path.join(sibling, file), path.join(module, file));
  } else {
    await go("mod", "init", "scratch");
  }
  const before = requirementsOf(module);
  await go("get", ...get);
  const downgrades = [...requirementsOf(module)].flatMap(([name, version]) => {
    const earlier = before.get(name) ?? version;
    return earlier === version ? [] : [`-require=${name}@${earlier}`, `-exclude=${name}@${version}`];
  });
  if (downgrades.length > 0) await go("mod", "edit", ...downgrades);
  await go("build", "-mod=mod", "-ldflags", `-s -w ${ldflags}`, "-o", path.join(prefix, "bin", program), main);
}

function requirementsOf(module: string): Map<string, string> {
  const lines = fs.readFileSync(path.join(module, "go.mod"), "utf8").matchAll(/^(?:\t|require )(\S+) (v\S+)/gm);
  return new Map([...lines].map(([, name, version]) => [name!, version!]));
}

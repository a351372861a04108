import { dump, load } from "js-yaml";
import { createHash } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import type { Json } from "./api";
import { launchers, type Command, type Env, type Result, type Sandbox } from "./sandbox";
import { checkout, kubernetesProvider, pulumiCli } from "./tools";

export interface ProjectOptions {
  name?: string;
  program?: string;
  /** The program is TypeScript, which starts more slowly and is not type-checked. */
  typescript?: boolean;
  /** A project to copy, in place of a program. */
  folder?: string;
  files?: Record<string, string | Buffer>;
  /** The content of `data.json`. */
  data?: Json;
  config?: Record<string, Json>;
  env?: Env;
  /** `false` leaves `node_modules` to the test. By default this package and `@pulumi/*` are the checkout's. */
  link?: boolean;
  /** `false`, together with `cli: "3.125"`, needs no Go build. */
  kubernetesProvider?: boolean;
  cli?: string;
}

const STACK = "dev";

/** A Pulumi project in the sandbox, with its own backend and one stack. */
export class Project {
  readonly dir: string;
  readonly env: Record<string, string>;
  private readonly checkpoint: string;

  static async create(sandbox: Sandbox, options: ProjectOptions): Promise<Project> {
    const cli = await pulumiCli(options.cli);
    const provider = options.kubernetesProvider === false ? undefined : await kubernetesProvider();
    return new Project(sandbox, options, cli, provider);
  }

  private constructor(
    private readonly sandbox: Sandbox,
    private readonly options: ProjectOptions,
    private readonly cli: string,
    provider: string | undefined,
  ) {
    const root = sandbox.path("pulumi");
    const [backend, home] = [path.join(root, "backend"), path.join(root, "home")];
    this.dir = path.join(root, "project");
    this.writeSources();
    if (options.link !== false) linkModules(this.dir);
    installPlugins(home, provider);

    // What `pulumi stack init` would write, without the second or so that it costs.
    const { name } = load(fs.readFileSync(path.join(this.dir, "Pulumi.yaml"), "utf8")) as Json;
    this.checkpoint = path.join(backend, `.pulumi/stacks/${name}/${STACK}.json`);
    writeFile(path.join(backend, ".pulumi/meta.yaml"), "version: 1\n");
    writeFile(this.checkpoint, JSON.stringify({ version: 3, checkpoint: { stack: `organization/${name}/${STACK}` } }));
    const workspace = createHash("sha1").update(path.join(this.dir, "Pulumi.yaml")).digest("hex");
    writeFile(path.join(home, `workspaces/${name}-${workspace}-workspace.json`), JSON.stringify({ stack: STACK }));

    this.env = sandbox.env({
      PATH: path.dirname(cli) + path.delimiter + sandbox.env().PATH,
      PULUMI_BACKEND_URL: `file://${backend}`,
      PULUMI_HOME: home,
      PULUMI_CONFIG_PASSPHRASE: "rig",
      PULUMI_SKIP_UPDATE_CHECK: "true",
      PULUMI_SKIP_CONFIRMATIONS: "true",
      PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION: "true",
      PULUMI_IGNORE_AMBIENT_PLUGINS: "true",
      PULUMI_NODEJS_TRANSPILE_ONLY: "true",
      ...options.env,
    });
  }

  pulumi(args: string[], env?: Env): Command {
    return this.run(this.cli, args, env);
  }

  /** Runs a printed command. There is no terminal, so `PULUMI_SKIP_CONFIRMATIONS` confirms a destroy. */
  shell(line: string, env?: Env): Command {
    return this.run("sh", ["-c", line], env);
  }

  async up(args: string[] = [], env?: Env): Promise<Result> {
    const result = await this.pulumi(["up", "--yes", "--skip-preview", ...args], env);
    if (result.code !== 0) throw new Error(`pulumi up failed:\n${result.output}`);
    return result;
  }

  destroy(args: string[] = [], env?: Env): Command {
    return this.pulumi(["destroy", "--yes", "--skip-preview", ...args], env);
  }

  setProgram(source: string): void {
    this.write({ [this.options.typescript ? "index.ts" : "index.js"]: source });
  }

  write(files: Record<string, string | Buffer>): void {
    for (const [name, content] of Object.entries(files)) writeFile(path.join(this.dir, name), content);
  }

  /** The stack's deployment, as `pulumi stack export` gives it, read without running Pulumi. */
  state(): { version: number; deployment: Json } {
    const { version, checkpoint } = JSON.parse(fs.readFileSync(this.checkpoint, "utf8"));
    return { version, deployment: checkpoint.latest ?? {} };
  }

  resources(): Json[] {
    return this.state().deployment.resources ?? [];
  }

  /** Installs a command as a plugin, such as `language-python`. */
  installPlugin(name: string, version: string, ...command: string[]): void {
    installPlugin(this.env.PULUMI_HOME, name, version, ...command);
  }

  async automation() {
    const { LocalWorkspace, PulumiCommand } = await import("@pulumi/pulumi/automation/index.js");
    const pulumiCommand = await PulumiCommand.get({ root: path.resolve(this.cli, "../..") });
    const workspace = { pulumiCommand, envVars: this.env, pulumiHome: this.env.PULUMI_HOME };
    return LocalWorkspace.selectStack({ stackName: STACK, workDir: this.dir }, workspace);
  }

  private run(program: string, args: string[], env?: Env): Command {
    return this.sandbox.run(program, args, { cwd: this.dir, env: { ...this.env, ...this.options.env, ...env } });
  }

  private writeSources(): void {
    const { name = "test", program, typescript = false, folder, files = {}, data, config } = this.options;
    if (folder) {
      fs.cpSync(folder, this.dir, { recursive: true, filter: (source) => path.basename(source) !== "node_modules" });
    } else {
      this.write({
        "Pulumi.yaml": dump({ name, runtime: { name: "nodejs", options: { typescript } } }),
        "package.json": JSON.stringify({ name, private: true }),
      });
    }
    if (typescript && !folder) {
      const compilerOptions = { target: "es2022", module: "commonjs", moduleResolution: "node", esModuleInterop: true };
      this.write({ "tsconfig.json": JSON.stringify({ compilerOptions }) });
    }
    if (program !== undefined) this.setProgram(program);
    if (data !== undefined) this.write({ "data.json": JSON.stringify(data) });
    if (config) this.write({ [`Pulumi.${STACK}.yaml`]: dump({ config }) });
    this.write(files);
  }
}

function linkModules(project: string): void {
  const modules = path.join(project, "node_modules");
  fs.mkdirSync(modules, { recursive: true });
  fs.symlinkSync(checkout, path.join(modules, "pulumi-kubernetes-teardown"));
  for (const name of ["@pulumi", "@types", "typescript"]) {
    fs.symlinkSync(path.join(checkout, "node_modules", name), path.join(modules, name));
  }
}

/** As plugins rather than on PATH, where each would draw a warning. An official CLI prefers its own launchers. */
function installPlugins(home: string, provider: string | undefined): void {
  const plugin = (name: string, version: string, ...command: string[]) =>
    installPlugin(home, name, version, ...command);
  plugin("language-nodejs", "1.0.0", process.execPath, path.join(launchers, "language-host.mjs"));
  plugin("resource-pulumi-nodejs", "1.0.0", "/bin/sh", path.join(launchers, "pulumi-resource-pulumi-nodejs"));
  if (provider) {
    const sdk = JSON.parse(
      fs.readFileSync(path.join(checkout, "node_modules/@pulumi/kubernetes/package.json"), "utf8"),
    );
    plugin("resource-kubernetes", sdk.version, provider);
  }
}

function installPlugin(home: string, name: string, version: string, ...command: string[]): void {
  const words = [path.join(launchers, "tethered"), ...command].map((word) => `'${word.replaceAll("'", "'\\''")}'`);
  const file = path.join(home, "plugins", `${name}-v${version}`, `pulumi-${name}`);
  writeFile(file, `#!/bin/sh\nexec /bin/sh ${words.join(" ")} "$@"\n`);
  fs.chmodSync(file, 0o755);
}

function writeFile(file: string, content: string | Buffer): void {
  fs.mkdirSync(path.dirname(file), { recursive: true });
  fs.writeFileSync(file, content);
}

import fs from "node:fs";
import path from "node:path";
import { checkout, type Rig } from "../rig";
import { copyCheckout } from "../rig/working-copy";
import { succeeds } from "./declared";

export const NAME = "pulumi-kubernetes-teardown";
export const LATER_BUILD_MARK = "ran-the-later-build";

export const readJson = (...parts: string[]) => JSON.parse(fs.readFileSync(path.join(...parts), "utf8"));

/** The ways in which a user gets the package. */
export function installs(rig: Rig) {
  const folder = (name: string) => fs.mkdtempSync(path.join(rig.dir, `${name}-`));

  /** Package managers need the user's own registry settings and caches, which the rig hides. */
  const run = (cwd: string, program: string, ...args: string[]) =>
    succeeds(rig.run(program, args, { cwd, env: { ...process.env, KUBECONFIG: rig.kubeconfigPath } }));

  const npm = (cwd: string, ...args: string[]) =>
    run(cwd, "npm", ...args, "--prefer-offline", "--no-audit", "--no-fund");
  const pnpm = (cwd: string, ...args: string[]) => run(cwd, path.join(checkout, "node_modules/.bin/pnpm"), ...args);

  async function pack(source: string): Promise<string> {
    const destination = folder("tarball");
    await npm(source, "pack", "--ignore-scripts", "--pack-destination", destination);
    return path.join(destination, fs.readdirSync(destination)[0]);
  }

  /** Packing the checkout itself would rebuild the `dist` that other tests are running. */
  function builtCopy(): string {
    const source = folder("source");
    copyCheckout(source);
    fs.cpSync(path.join(checkout, "dist"), path.join(source, "dist"), { recursive: true });
    return source;
  }

  /** Another version, whose provider leaves a file in the folder in which it runs. */
  function laterTarball(): Promise<string> {
    const source = builtCopy();
    const manifest = { ...readJson(source, "package.json"), version: "99.0.0" };
    fs.writeFileSync(path.join(source, "package.json"), JSON.stringify(manifest));
    const mark = `\nrequire("node:fs").writeFileSync("${LATER_BUILD_MARK}", "");\n`;
    fs.appendFileSync(path.join(source, "dist/provider/index.js"), mark);
    return pack(source);
  }

  async function gitUrl(): Promise<string> {
    const repository = folder("repository");
    copyCheckout(repository);
    const git = (...args: string[]) => succeeds(rig.run("git", args, { cwd: repository }));
    await git("init");
    await git("add", ".");
    await git("-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "-m", "Everything");
    return `git+file://${repository}`;
  }

  return { folder, npm, pnpm, tarball: () => pack(builtCopy()), laterTarball, gitUrl };
}

import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import type { Json, KubeObject } from "../api";
import { accountWithRights, crd, manifest, rule, toYaml, type Metadata } from "../manifests/basics";
import { deployment } from "../manifests/workloads";
import { until } from "../until";
import { Supervisor, type CommandLine, type Host, type Request } from "./supervisor";

const KUSTOMIZE = "kustomize.toolkit.fluxcd.io";
const SOURCE = "source.toolkit.fluxcd.io";
const [name, namespace] = ["kustomize-controller", "flux-system"];

interface FluxApp {
  kustomization: KubeObject;
  /** The GitRepository and the Kustomization. */
  manifests: KubeObject[];
  /** Replaces the repository's content, as a commit does. */
  push(objects: KubeObject[]): void;
  /** Waits until Flux has applied the latest push. */
  applied(): Promise<void>;
}

/** Flux's kustomize-controller. The rig plays source-controller, which needs no pod and adds no finalizer. */
export class Flux extends Supervisor {
  readonly options = { name, namespace };
  readonly manifests = fluxInstall();
  /** The latest push to each repository, by its URL. */
  private readonly commits = new Map<string, { digest: string; archive: Buffer }>();

  constructor(host: Host) {
    super(host, name, { name });
    host.world.add(() => this.publishArtifacts());
  }

  /** A repository with these objects, and a Kustomization that applies and prunes them. `spec` adds to the latter's. */
  app(options: Metadata & { objects: KubeObject[]; spec?: Json }): FluxApp {
    const metadata = { namespace, ...options };
    const url = `https://git.example.com/${metadata.namespace}/${metadata.name}`;
    const place = { name: metadata.name, namespace: metadata.namespace };
    const repository = manifest(`${SOURCE}/v1`, "GitRepository", place, { spec: { url, interval: "1h" } });
    const sourceRef = { kind: repository.kind, name: metadata.name };
    const spec = { interval: "5s", prune: true, sourceRef, ...options.spec };
    const kustomization = manifest(`${KUSTOMIZE}/v1`, "Kustomization", metadata, { spec });
    const push = (objects: KubeObject[]) => void this.commits.set(url, this.pack(objects));
    const applied = async () => {
      let status: Json;
      await until(async () => {
        status = (await this.world.api.get(kustomization))?.status;
        return status?.lastAppliedRevision === `main@${this.commits.get(url)!.digest}`;
      }).catch((cause) => {
        throw new Error(`Flux did not apply ${metadata.name}: ${JSON.stringify(status?.conditions)}`, { cause });
      });
    };
    push(options.objects);
    return { kustomization, manifests: [repository, kustomization], push, applied };
  }

  override answer({ url }: Request): Buffer | undefined {
    return [...this.commits.values()].find(({ digest }) => url.pathname === `/${digest}`)?.archive;
  }

  protected commands(): CommandLine[] {
    const listeners = ["--metrics-addr=127.0.0.1:0", "--health-addr=127.0.0.1:0"];
    return [[name, ...listeners, "--enable-leader-election=false", "--no-remote-bases", "--requeue-dependency=1s"]];
  }

  private pack(objects: KubeObject[]): { digest: string; archive: Buffer } {
    const folder = this.host.sandbox.path("repository");
    fs.mkdirSync(folder);
    fs.writeFileSync(path.join(folder, "objects.yaml"), toYaml(objects));
    const archive = execFileSync("tar", ["-czf", "-", "-C", folder, "objects.yaml"]);
    return { digest: `sha256:${createHash("sha256").update(archive).digest("hex")}`, archive };
  }

  private publishArtifacts(): void {
    const { world } = this;
    for (const repository of world.mirror.list(`${SOURCE}/v1`, "GitRepository")) {
      const digest = this.commits.get(repository.spec.url)?.digest;
      if (!digest || repository.status?.artifact?.digest === digest) continue;
      const url = `${this.host.url}/${digest}`;
      const artifact = { url, digest, path: digest, revision: `main@${digest}`, lastUpdateTime: new Date() };
      const api = world.api.as({ fieldManager: "source-controller" });
      world.work(repository.metadata.uid, () => api.patch(repository, { status: { artifact } }, "status"));
    }
  }
}

/** As in a real install, the rights are wildcards, and the account is also a cluster administrator. */
function fluxInstall(): KubeObject[] {
  const rbac = "rbac.authorization.k8s.io";
  const binding = {
    roleRef: { apiGroup: rbac, kind: "ClusterRole", name: "cluster-admin" },
    subjects: [{ kind: "ServiceAccount", name, namespace }],
  };
  return [
    crd({ group: KUSTOMIZE, kind: "Kustomization" }),
    ...["GitRepository", "OCIRepository", "Bucket"].map((kind) => crd({ group: SOURCE, kind })),
    ...accountWithRights(name, namespace, [rule([KUSTOMIZE, SOURCE], "*", "*")]),
    manifest(`${rbac}/v1`, "ClusterRoleBinding", { name: "cluster-reconciler" }, binding),
    deployment({ name, namespace, account: name, labels: { "app.kubernetes.io/part-of": "flux" } }),
  ];
}

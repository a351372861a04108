import type { Json, KubeObject } from "../api";
import { accountWithRights, crd, manifest, READ, rule, WRITE, type Metadata } from "../manifests/basics";
import { deployment, type Behaviour } from "../manifests/workloads";
import { isServing } from "../stand-ins/controller";
import { Supervisor, type CommandLine, type Host, type Request } from "./supervisor";

const GROUP = "ray.io";
const NODE_TYPE = "ray.io/node-type";
const [name, namespace] = ["kuberay-operator", "ray-system"];
const PLURALS = ["rayclusters", "rayjobs", "rayservices"];

/** `redis` names a Service beside the cluster, and `passwordSecret` a Secret with the key `password`. */
type ClusterOptions = Metadata & { redis?: string; passwordSecret?: string };

/**
 * The KubeRay operator. The rig plays Ray itself. A head pod's keys in Redis and a job that runs are each an `external`
 * entry, which only the clean-up Job and the dashboard's stop call remove.
 */
export class KubeRay extends Supervisor {
  readonly options = { name, namespace };
  readonly manifests = [
    ...["RayCluster", "RayJob", "RayService"].map((kind) => crd({ group: GROUP, kind })),
    ...accountWithRights(name, namespace, [
      rule(GROUP, PLURALS, WRITE),
      rule(
        GROUP,
        PLURALS.flatMap((plural) => [`${plural}/status`, `${plural}/finalizers`]),
        ["update", "patch"],
      ),
      rule("", ["pods", "services", "secrets", "persistentvolumeclaims"], [...WRITE, "deletecollection"]),
      rule("batch", "jobs", WRITE),
      rule("networking.k8s.io", "ingresses", READ),
      rule("discovery.k8s.io", "endpointslices", READ),
      rule(["", "events.k8s.io"], "events", ["create", "patch"]),
    ]),
    deployment({ name, namespace, account: name }),
  ];

  constructor(host: Host) {
    super(host, name, { name });
    host.world.containers.push((pod) => this.runRay(pod));
  }

  cluster(options: ClusterOptions): KubeObject {
    return manifest(`${GROUP}/v1`, "RayCluster", options, { spec: clusterSpec(options) });
  }

  /** A job that never ends, on a cluster of its own. */
  job(options: Metadata): KubeObject {
    const spec = { entrypoint: "python train.py", submissionMode: "HTTPMode", rayClusterSpec: clusterSpec(options) };
    return manifest(`${GROUP}/v1`, "RayJob", options, { spec });
  }

  /** Ray's dashboard, which the operator calls at the head Service's name. */
  override answer({ method, url, body }: Request): Json {
    if (!this.isReachable(url.hostname)) throw new Error(`${url.hostname} has no running pod.`);
    const [id = body.submission_id, action] = url.pathname.split("/").slice(3).filter(Boolean); // /api/jobs/ID/ACTION
    const entry = { kind: "external", owner: name, id, about: `Ray job ${id}` } as const;
    const { ledger } = this.world;
    if (method === "GET") return ledger.has(entry) ? { status: "RUNNING", submission_id: id } : undefined;
    if (action === "stop") ledger.remove(entry);
    else ledger.add(entry);
    return { job_id: id, stopped: action === "stop" };
  }

  protected commands(): CommandLine[] {
    const listeners = ["--metrics-addr=127.0.0.1:0", "--health-probe-bind-address=127.0.0.1:0"];
    return [["ray-operator", ...listeners, "--enable-leader-election=false"]];
  }

  private runRay(pod: KubeObject): Behaviour | undefined {
    const { mirror, ledger } = this.world;
    const { labels, namespace } = pod.metadata;
    const variable = (name: string) => pod.spec.containers[0].env?.find((each: Json) => each.name === name);
    const redis = variable("RAY_REDIS_ADDRESS")?.value;
    if (!labels?.[NODE_TYPE] || !redis || pod.status.phase === "Running") return undefined;
    const secret = variable("REDIS_PASSWORD")?.valueFrom.secretKeyRef.name;
    if (secret && !mirror.get("v1", "Secret", secret, namespace)) return "missing-secret";

    const id = variable("RAY_external_storage_namespace").value;
    const about = `Redis keys of ${namespace}/${labels["ray.io/cluster"]}`;
    const keys = { kind: "external", owner: name, id, about } as const;
    if (labels[NODE_TYPE] !== "redis-cleanup") return void ledger.add(keys);
    if (!this.isReachable(redis)) return "fail";
    ledger.remove(keys);
    return "complete";
  }

  /** Whether the Service at `NAME.NAMESPACE.svc` has a running pod. */
  private isReachable(address: string): boolean {
    const { world } = this;
    const [name, namespace] = address.split(".");
    const service = world.mirror.get("v1", "Service", name!, namespace);
    const selects = ({ metadata }: KubeObject) =>
      metadata.namespace === namespace &&
      Object.entries(service!.spec.selector).every(([key, value]) => metadata.labels?.[key] === value);
    return Boolean(service) && world.mirror.list("v1", "Pod").some((pod) => selects(pod) && isServing(world, pod));
  }
}

function clusterSpec({ namespace, redis, passwordSecret }: ClusterOptions): Json {
  const redisPassword = passwordSecret && { valueFrom: { secretKeyRef: { name: passwordSecret, key: "password" } } };
  const containers = [{ name: "ray-head", image: "registry.example.com/ray:2.50.0" }];
  return {
    headGroupSpec: { rayStartParams: {}, template: { spec: { containers } } },
    gcsFaultToleranceOptions: redis && { redisAddress: `${redis}.${namespace}.svc:6379`, redisPassword },
  };
}

import { isKind } from "../objects/bodies";
import { KIND } from "../objects/kinds";
import type { LiveObject, ObjectRef } from "../objects/object";
import type { GitOpsTool, Profile, Tracking } from "./profile";

const SOURCE = "https://github.com/argoproj/argo-cd/blob/37ee0097cf851bc2dd7665fc081bbce61a7e836e";
const LOCAL_SERVER = /^https:\/\/kubernetes\.default(\.svc(\.cluster\.local)?)?(:443)?\/?$/;
const SKIP_RECONCILE = "argocd.argoproj.io/skip-reconcile";
const CONFIRM = "Delete=confirm";

interface Application {
  spec?: {
    destination?: { server?: string; name?: string; namespace?: string };
    syncPolicy?: { automated?: { enabled?: boolean; selfHeal?: boolean }; syncOptions?: string[] };
  };
  status?: {
    resources?: (Partial<ObjectRef> & { requiresPruning?: boolean })[];
  };
}

function toRef({ group = "", kind = "", namespace, name = "" }: Partial<ObjectRef>): ObjectRef {
  return { group, kind, namespace: namespace || undefined, name };
}

function read(application: LiveObject): Tracking {
  const { spec, status }: Application = application.body ?? {};
  const { server, name, namespace } = spec?.destination ?? {};
  const { automated, syncOptions } = spec?.syncPolicy ?? {};
  const isLocal = server ? LOCAL_SERVER.test(server) : !name || name === "in-cluster";
  const resources = status?.resources ?? [];
  return {
    listed: resources.map(toRef),
    obsolete: resources.filter(({ requiresPruning }) => requiresPruning).map(toRef),
    confirmation: syncOptions?.includes(CONFIRM) ? { key: "spec.syncPolicy.syncOptions", value: CONFIRM } : undefined,
    prunes: application.finalizers.some((finalizer) => finalizer.startsWith("resources-finalizer.")),
    heals: automated?.selfHeal === true && automated.enabled !== false,
    paused: /^(1|t|true)$/i.test(application.annotations[SKIP_RECONCILE] ?? ""),
    createsNamespace: syncOptions?.includes("CreateNamespace=true") ? namespace : undefined,
    remote: isLocal ? undefined : server || name,
  };
}

/** The ID is `APPLICATION:GROUP/KIND:NAMESPACE/NAME`. A copy of it on another object does not count. */
function trackedAs({ annotations, group, kind, name }: LiveObject): string | undefined {
  const [application, ...rest] = annotations["argocd.argoproj.io/tracking-id"]?.split(":") ?? [];
  const id = rest.join(":");
  return id.startsWith(`${group}/${kind}:`) && id.endsWith(`/${name}`) ? application : undefined;
}

function skips(object: LiveObject, application: LiveObject): boolean {
  const { spec }: Application = application.body ?? {};
  const own = object.annotations["argocd.argoproj.io/sync-options"]?.split(",") ?? [];
  // The object's own option comes before the Application's.
  const options = [...own, ...(spec?.syncPolicy?.syncOptions ?? [])].map((option) => option.trim());
  return (
    isKind(object, KIND.crd) ||
    options.find((option) => option.startsWith("Delete=")) === "Delete=false" ||
    object.annotations["helm.sh/resource-policy"]?.trim() === "keep"
  );
}

const application: GitOpsTool = {
  name: "Argo CD",
  kind: "Application.argoproj.io",
  controller: "application-controller",
  finalizesWhilePaused: false,
  read,
  parentNamedBy(object) {
    // An Application outside Argo CD's own namespace is spelled `NAMESPACE_NAME`.
    const instance = trackedAs(object) ?? object.labels["argocd.argoproj.io/instance"];
    const [name, namespace] = instance?.split("_").reverse() ?? [];
    return name === undefined ? undefined : { namespace, name };
  },
  prunesUnlisted: (object) => trackedAs(object) !== undefined && !("argocd.argoproj.io/hook" in object.annotations),
  skips,
  ignores: ({ annotations }) => "argocd.argoproj.io/hook" in annotations,
  waveOf: ({ annotations }) =>
    Number(annotations["argocd.argoproj.io/sync-wave"] ?? annotations["helm.sh/hook-weight"]) || 0,
  patches: {
    pause: { metadata: { annotations: { [SKIP_RECONCILE]: "true" } } },
    resume: { metadata: { annotations: { [SKIP_RECONCILE]: null } } },
    orphan: { metadata: { finalizers: null } },
  },
  sources: [
    `${SOURCE}/controller/appcontroller.go#L1255-L1264`, // What it skips.
    `${SOURCE}/controller/appcontroller.go#L1350-L1409`, // How it prunes.
    `${SOURCE}/controller/appcontroller.go#L2764`, // How it is paused.
    `${SOURCE}/controller/sort_delete.go#L24-L40`, // Waves.
    `${SOURCE}/gitops-engine/pkg/sync/syncwaves/waves.go#L12-L21`, // Which wave an object is in.
    `${SOURCE}/controller/state.go#L1231-L1241`, // When it asks first.
    `${SOURCE}/pkg/apis/application/v1alpha1/types.go#L2252-L2253`, // What has left its source.
    `${SOURCE}/pkg/apis/application/v1alpha1/types.go#L1537-L1542`, // When it syncs by itself.
    `${SOURCE}/util/argo/resource_tracking.go#L233-L235`, // The tracking ID.
  ],
};

export const argoCd: Profile = {
  gitOps: [application],
};

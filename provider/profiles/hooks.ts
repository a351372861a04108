import { HELM } from "./helm";

/** How a tool marks an object that it creates at some event, and not as a part of the install. */
interface HookMarker {
  /** The annotation that lists the events, with commas between them. */
  events: string;
  "pre-delete": string;
  "post-delete": string;
  /** The other events that are no part of an install or an upgrade. */
  notAtInstall: readonly string[];
  /** The annotation with a whole number that orders the hooks, the lowest first. */
  weight: string;
}

/** Argo CD also reads Helm's annotations, but prefers its own, so it comes first. Events are in lower case. */
export const HOOK_MARKERS: readonly HookMarker[] = [
  // https://github.com/argoproj/argo-cd/blob/01ef10ccc7e1b814b7eb157c35fb34297f921bec/controller/hook.go
  {
    events: "argocd.argoproj.io/hook",
    "pre-delete": "predelete",
    "post-delete": "postdelete",
    notAtInstall: ["syncfail"],
    weight: "argocd.argoproj.io/sync-wave",
  },
  // https://github.com/helm/helm/blob/e9b85e4de16ad45805843fb121748018cf89094b/pkg/action/hooks.go
  {
    events: HELM.hook,
    "pre-delete": "pre-delete",
    "post-delete": "post-delete",
    notAtInstall: ["pre-rollback", "post-rollback", "test", "test-success", "test-failure"],
    weight: "helm.sh/hook-weight",
  },
];

/** This tells Argo CD to pass over an object, and charts put it on their Helm hooks. It names no event. */
export const NOT_AN_EVENT = "skip";

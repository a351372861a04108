import type { Notice } from "../contract/notices";
import { nameOf, qualifiedName } from "../objects/object";
import { capitalized, listed } from "../objects/text";
import { elapsed } from "./words";

const MAX_KNOWN_NAMES = 12;
const MAX_KINDS = 8;

/** The sentence that users read, in text and in JSON alike. */
export function noticeText(notice: Notice): string {
  switch (notice.type) {
    case "serves":
      return `The controller serves ${notice.descriptions.join("; ")}.`;
    case "serves-nothing": {
      const why = notice.isInstalled
        ? "no CRD, CSI driver or class is its own"
        : "none of its objects is in the cluster";
      return `Found nothing that the controller serves: ${why}.`;
    }
    case "unguarded-driver": {
      const { workload, driver } = notice;
      const which = driver === undefined ? "some CSI driver" : `CSI driver ${driver}`;
      return `${workload.kind} ${workload.name} seems to be part of ${which}, which is not guarded. Add a CsiDriverGuard.`;
    }
    case "unmatched": {
      const known = notice.known.length > 0 ? `It has: ${listed(notice.known, MAX_KNOWN_NAMES)}` : "It has none";
      return `No ${notice.what} in the cluster matches ${notice.pattern}. ${known}.`;
    }

    case "cycle": {
      const names = notice.objects.map(nameOf).sort().join(", ");
      return `These need each other in a cycle: ${names}. The weakest relation gives way: ${notice.evidence}.`;
    }
    case "stranded":
      return `Namespace ${notice.namespace} is gone, but left ${listed(notice.objects.map(nameOf), 1)} stranded. See k8s-teardown why.`;
    case "ownerless-claims":
      return `${nameOf(notice.statefulSet)} is gone. Claims that may have been its own stay, unless you name them: ${notice.claims.join(", ")}.`;
    case "publisher":
      return `${nameOf(notice.workload)} publishes objects outside the cluster with no finalizer, and is deleted right after them, so their records may stay. Give it time for one more sync with --settle, or with settleSeconds.`;
    case "claims-at-risk":
      return `These claims are at risk: ${listed(notice.claims.map(qualifiedName))}. ${nameOf(notice.controller)} has the right to delete them when it finalizes ${nameOf(notice.object)}.`;
    case "disk-leaks":
      return `${nameOf(notice.volume)} was deleted before its claim and has no provisioner finalizer, so its driver will never delete ${notice.handle ?? "its disk"}. Remove that disk yourself.`;
    case "controller-absent":
      return notice.scaledDown
        ? `${nameOf(notice.scaledDown)} is scaled to 0, so finalizer ${notice.finalizer} stays until it runs again.`
        : `No controller for finalizer ${notice.finalizer} is visible. Unless one runs outside the cluster, the delete will not finish.`;
    case "will-release":
      return `Finalizer ${notice.finalizer} will be released from each object that has been terminating for ${elapsed(notice.afterSeconds)}.`;
    case "hooks-skipped":
      return `These pre-delete hooks are not run: ${listed(notice.hooks.map(nameOf))}. What they clean up may be left, or may hold the delete. To run them, use --hooks run, or hooks: "run" on a ManagedSet.`;
    case "pauses":
      return `These are paused before the first deletion, so that they put nothing back: ${listed(notice.parents.map(nameOf))}.`;
    case "out-of-scope":
      return `Objects outside the given namespaces and labels are ignored: ${notice.count}.`;

    case "not-verified": {
      const { nowhere, partly, namespaces, reason } = notice;
      const parts = [
        ...(nowhere.length > 0 ? [listed(nowhere, MAX_KINDS)] : []),
        ...(partly.length > 0 ? [`outside ${namespaces.join(", ")}, ${listed(partly, MAX_KINDS)}`] : []),
      ];
      return `These were not verified, as they could not be listed: ${parts.join("; and, ")} (${reason}). Children of those kinds are left to Kubernetes.`;
    }
    case "volumes-not-verified":
      return `Disks may be left: this role cannot see whether ${listed(notice.volumes.map(nameOf), MAX_KNOWN_NAMES)} is deleted (${notice.reason}). Have someone with that right check.`;
    case "kind-gone":
      return `The cluster does not serve ${notice.kind}, so its objects count as gone.`;
    case "unreadable":
      return capitalized(notice.listFailure.reason);
    case "forbidden-kinds":
      return `Your role may not list ${notice.kinds.length} kinds across the cluster: ${listed(notice.kinds)}.`;

    case "not-shown":
      return `The cluster has changed, and the plan now deletes what was not shown: ${listed(notice.objects.map(nameOf))}.`;
    case "hook-started":
      return `Running pre-delete hook ${nameOf(notice.hook)}.`;
    case "hooks-not-recorded":
      return `The hooks have succeeded, but that could not be recorded on ${nameOf(notice.object)} (${notice.reason}). If this run does not finish, skip the hooks in the next one.`;
    case "gave-way":
      return `Nothing was moving, so what only a guess held back goes now: ${listed(notice.objects.map(nameOf))}.`;
    case "released":
      return `Released finalizer ${notice.finalizer} from ${nameOf(notice.object)}.${notice.leak ? ` This may have leaked: ${notice.leak}.` : ""}`;
    case "release-out-of-scope":
      return `Finalizer ${notice.finalizer} is not released from ${nameOf(notice.object)}. It is outside ${notice.scope}.`;
    case "release-unsafe":
      return `Finalizer ${notice.finalizer} is not released from ${nameOf(notice.object)}. ${nameOf(notice.casualty)} would go. ${notice.cause}.`;
    case "deleted-unbound":
      return `${nameOf(notice.claim)} was deleted before it had a volume. A disk that was being made for it may be left.`;
    case "children-recreated":
      return `The children of ${nameOf(notice.owner)} kept being recreated, so it was deleted in the background before them.`;
    case "replaced":
      return `${nameOf(notice.object)} is a new object under a target's name, and stays${notice.manager ? `. ${notice.manager} manages it` : ""}.`;
    case "kept":
      return `Kept ${nameOf(notice.object)}: ${notice.reason}.`;
    case "kept-more":
      return `Kept ${notice.count} more objects.`;
    case "access-lost":
      return `Namespace ${notice.namespaces.join(", ")} was drained and deleted, and took this role's access with it. Its final removal was not verified.`;
  }
}

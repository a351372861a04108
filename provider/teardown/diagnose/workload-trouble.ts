import type { Advice, CauseCode } from "../../contract/events";
import { kubectlOn } from "../../contract/verdict";
import { isKind } from "../../objects/bodies";
import { KIND } from "../../objects/kinds";
import { nameOf, type LiveObject } from "../../objects/object";
import type { World } from "../../objects/world";
import { isClosed, stopOf } from "../../relations/running";
import { startFailureOf } from "../../relations/workloads";

/** Why a workload does no work. `state` follows its name. */
export interface Trouble {
  code: CauseCode;
  state: string;
  advice: Advice;
  /** Set if it may need no repair, as when its pod is only starting. A plan does not refuse over that. */
  mayPass?: boolean;
}

/** Puts `stopOf` into words. */
export function troubleOf(world: World, workload: LiveObject): Trouble | undefined {
  const stop = stopOf(world, workload);
  const code = "controller-not-running";
  switch (stop?.type) {
    case undefined:
      return undefined;
    case "scaled-to-zero": {
      const advice = kubectlOn(`Scale ${nameOf(workload)} up again:`, "scale", workload, "--replicas=1");
      return { code: "controller-scaled-down", state: "is scaled to zero", advice };
    }
    case "account-gone": {
      const { account } = stop;
      const kubectl = ["create", "serviceaccount", account.name, "-n", account.namespace ?? "default"] as const;
      const text = "Restore the account, with any annotations that it had, then restart the controller's pods:";
      return { code: "controller-unauthorized", state: `has lost its ${nameOf(account)}`, advice: { text, kubectl } };
    }
    case "being-deleted": {
      const where = isClosed(world, workload.namespace) ? " in another namespace" : "";
      return { code, state: "is being deleted itself", advice: { text: `Install the controller again${where}.` } };
    }
    case "crashing": {
      const reason = startFailureOf(stop.pod)?.reason;
      const advice =
        reason === "CrashLoopBackOff"
          ? kubectlOn("See why the pod crashes, and repair that:", "logs", stop.pod, "--all-containers", "--previous")
          : kubectlOn("See why the pod cannot start, and repair that:", "describe", stop.pod);
      return { code: "controller-crashing", state: `keeps failing to start (${reason})`, advice };
    }
    case "starting":
    case "no-pod": {
      const text = `See why ${nameOf(workload)} does not run, and repair that:`;
      const state = isKind(workload, KIND.pod) ? "is not running" : "has no running pod";
      const advice = kubectlOn(text, "describe", stop.pod ?? workload);
      return { code, state, advice, mayPass: stop.type === "starting" };
    }
  }
}

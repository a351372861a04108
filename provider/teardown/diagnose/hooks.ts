import type { ClusterError } from "../../cluster/errors/cluster-error";
import type { Advice, Finding } from "../../contract/events";
import { findingAbout, type Verdict } from "../../contract/verdict";
import { toRef, type LiveObject, type ObjectRef } from "../../objects/object";
import { capitalized } from "../../objects/text";
import type { World } from "../../objects/world";
import { jobBlocker } from "./cleanup-jobs";
import { EvidenceReader, type EvidenceSource } from "./evidence";
import { failedRequest } from "./refused-writes";

/** Why the teardown stopped at a hook. */
export type HookFailure = { hook: ObjectRef } & (
  | { type: "failed" | "unfinished"; live: LiveObject }
  | { type: "request"; error: ClusterError }
  | { type: "vanished" | "name-taken" | "not-served" | "not-replaced" | "out-of-time" }
);

const SKIP: Advice = {
  text: "To go on without the hooks, which may leave behind what they clean up:",
  remedy: { hooks: "skip" },
};

/** `world` was read after the hook had stopped. */
export async function diagnoseHook(
  reader: EvidenceSource,
  world: World,
  failure: HookFailure,
  event = "pre-delete",
): Promise<Finding> {
  const finding = (
    text: string,
    { code = "hook-failed", cause, advice }: Omit<Verdict, "code"> & Partial<Verdict>,
  ): Finding =>
    findingAbout([failure.hook], `is a ${event} hook, and ${text}`, { code, cause, advice: [...advice, SKIP] });
  switch (failure.type) {
    case "failed":
    case "unfinished": {
      const job = world.byUid(failure.live.uid) ?? failure.live;
      const { root, via } = jobBlocker({ world, now: reader.now(), failures: new Map(), evidence: new Map() }, "", job);
      const last = via.at(-1)?.object ?? job;
      const evidence = await new EvidenceReader(reader, world).about(last);
      const { cause, advice } = root.judge([last], evidence);
      const hasFailed = failure.type === "failed";
      const next = {
        text: hasFailed ? "The next run starts this hook anew." : "The next run waits for this hook again.",
      };
      const found = finding(hasFailed ? "has failed" : "has not finished", {
        cause,
        advice: [...advice.slice(0, 1), next],
      });
      const pods = via.slice(1).map(({ object, text }) => ({ subject: toRef(object), others: 0, text }));
      const notes = evidence.reports.map(({ text }) => text).filter((text) => !cause.includes(text));
      return { ...found, chain: [...found.chain, ...pods], notes };
    }
    case "request": {
      const cause = capitalized(failure.error.message);
      if (failure.error.failure === "forbidden")
        return finding("cannot be started", { ...failedRequest("forbidden"), cause });
      return finding("cannot be started", { ...failedRequest("denied"), code: "hook-failed", cause });
    }
    case "vanished": {
      const advice = [{ text: "Check whether it did its work. The next run starts it anew." }];
      return finding("is gone", { cause: "Something deleted the hook before it was seen to succeed", advice });
    }
    case "name-taken": {
      const advice = [{ text: "Rename the hook, or delete that object." }];
      return finding("cannot be started", {
        cause: "An object that is no part of the target has the hook's name",
        advice,
      });
    }
    case "not-replaced": {
      const advice = [{ text: "See what blocks that object with k8s-teardown why." }];
      return finding("cannot be started", {
        cause: "An earlier object under the hook's name has not gone yet",
        advice,
      });
    }
    case "out-of-time": {
      const advice = [{ text: "Run it again, with a longer timeout." }];
      return finding("is next to run", { code: "in-progress", cause: "Time ran out with nothing stuck", advice });
    }
    case "not-served": {
      const advice = [{ text: "Install its CRD, or correct the hook's manifest." }];
      return finding("cannot be started", { cause: "The cluster does not serve the hook's kind", advice });
    }
  }
}

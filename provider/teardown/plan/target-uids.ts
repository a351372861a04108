import type { Target, TargetRef } from "../../contract/request";
import { sortedByName } from "../../objects/collections";
import { isTerminating, refKey, type LiveObject } from "../../objects/object";
import type { ClaimTemplate } from "../../objects/stored";
import type { World } from "../../objects/world";
import { liveClaimTemplates, templateStem } from "../../relations/storage/claim-templates";
import { keepMarkerOf } from "../../relations/keep-markers";

/** Ties each of the target's names to the object that had it at the first read, so that a replacement survives. */
export class TargetUids {
  /** Those that still exist, in the World's order. */
  live: LiveObject[] = [];
  /** Names that have passed to another object. */
  replaced: LiveObject[] = [];
  private readonly uids = new Map<TargetRef, string | undefined>();
  private readonly created = new Set<string>();
  private readonly templates = new Map<string, ClaimTemplate>();

  constructor(private readonly target: Target) {
    for (const template of target.claimTemplates ?? []) this.templates.set(templateStem(template), template);
  }

  get claimTemplates(): ClaimTemplate[] {
    return [...this.templates.values()];
  }

  /** The teardown itself has created this object under one of the target's names, so it goes with the rest. */
  pin({ uid }: LiveObject): void {
    this.created.add(uid);
  }

  observe(world: World): void {
    const live = new Set<LiveObject>();
    const replaced = new Map<string, LiveObject>();
    for (const ref of this.target.objects ?? []) {
      const object = world.at(ref);
      if (!this.uids.has(ref) && world.listFailureAt(ref) === undefined) {
        const isMeant = object !== undefined && (ref.uid ?? object.uid) === object.uid && this.isLabelled(object);
        this.uids.set(ref, isMeant ? object.uid : undefined);
      }
      if (object !== undefined && this.created.has(object.uid)) this.uids.set(ref, object.uid);
      const uid = this.uids.get(ref);
      if (object === undefined || uid === undefined) continue;
      if (object.uid !== uid) replaced.set(refKey(object), object);
      else if (this.isLabelled(object) || isTerminating(object)) live.add(world.byUid(uid) ?? object);
    }
    this.live = sortedByName(live);
    this.replaced = [...replaced.values()];
    for (const object of this.live.filter((one) => !keepMarkerOf(one))) {
      for (const template of liveClaimTemplates(object)) this.templates.set(templateStem(template), template);
    }
  }

  private isLabelled({ labels }: LiveObject): boolean {
    const { labelled } = this.target;
    return labelled === undefined || labelled.values.includes(labels[labelled.key] ?? "");
  }
}
